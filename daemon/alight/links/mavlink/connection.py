"""Our own vehicle, from its boot to its next: what it says, and what alight must keep asking it for."""

from ...config import Config
from ...records import NEVER, Aircraft, Command, FreeGimbal, Goto, LookDown, SetMode, TakeGimbal
from . import encode, failsafe, gimbal, streams
from .fence import Geofence
from .firmware import ARDUCOPTER, PX4, identify
from .modes import ModeWatch
from .parameters import Parameters
from .requirements import Ability
from .script import Script
from .setup import Setup
from .telemetry import Telemetry
from .triggers import COMPONENT
from .vehicles import is_armed, kind_of
from .wire import Message, mavlink

SILENT = 2.5  # seconds without a heartbeat
ATTITUDE_FRESH = 0.5
MODE_REQUEST_SECONDS = 0.15  # PX4 streams its heartbeat only once a second, but sends one whenever it is asked
RECHECK_BEATS = 20
SETTLED_BEATS = 4  # by when the script would have been heard


def _rates(heartbeat: Message, config: Config) -> dict[int, int]:
    firmware = identify(heartbeat)
    rates = dict(firmware.streams if firmware else streams.RATES)
    if config.has_gimbal:
        rates |= streams.GIMBAL_RATES
    if firmware and any(each.kind == "sim" for each in config.by_role.values()):
        rates[firmware.simulator_state] = streams.SIMULATOR_RATE
    return rates


class Connection:
    def __init__(self, heartbeat: Message, config: Config, telemetry: Telemetry) -> None:
        self._config = config
        self._telemetry = telemetry
        self.system: int = heartbeat.get_srcSystem()
        self._kind = kind_of(heartbeat)
        self.firmware = firmware = None if self._kind else identify(heartbeat)
        self.setup = Setup(self.system, firmware, config) if firmware else None
        self._rates = _rates(heartbeat, config)
        self._streams = streams.StreamKeeper(self._rates)
        self._modes = ModeWatch(heartbeat_lags=firmware is not None and firmware.is_px4)
        self._script = Script()
        self._gimbal_claim = gimbal.GimbalClaim()
        self._failsafe = failsafe.CopterFailsafe()
        self.geofence = Geofence(self.system, config.landing.safe_point)
        self._parameters_changed = True
        self._next_mode_request = NEVER
        self.beats = 0  # ours, since it was last silent
        self.armed = False

    @property
    def values(self) -> Parameters:
        return self.setup.values if self.setup else {}

    @property
    def unsupported(self) -> str | None:
        """Why alight can only watch from this vehicle."""
        if kind := "QuadPlane" if self.setup and self.setup.is_quadplane else self._kind:
            return f"{kind}, not a multicopter"
        return None if self.firmware else "neither ArduCopter nor PX4"

    @property
    def settled(self) -> bool:
        """Whether it has had the time to answer all that was asked."""
        return self.beats >= SETTLED_BEATS and (self.setup is None or self.setup.reader.settled)

    # Listening

    def begin_tick(self) -> None:
        self._modes.forget_passed()

    def take(self, message: Message, now: float) -> list[Message]:
        """A message of the autopilot's. Returns the replies."""
        kind = message.get_type()
        self._streams.take(message, now)
        self._failsafe.take(message, now)
        if kind == "HEARTBEAT":
            firmware = self.firmware
            self._modes.heartbeat(firmware.named(firmware.numbers(message)) if firmware else "unknown", now)
        elif kind == "PARAM_VALUE" and self.setup:
            self._parameters_changed |= self.setup.reader.take(message)
        elif kind == "NAMED_VALUE_FLOAT":
            self._script.take(message, now)
        elif kind == "COMMAND_ACK" and message.target_component in (0, COMPONENT):
            if message.command == mavlink.MAV_CMD_DO_SET_MODE:
                self._modes.acknowledged(message, now)
            elif message.command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
                self._gimbal_claim.acknowledged(message)
        elif kind in ("MISSION_COUNT", "MISSION_ITEM_INT") and message.target_component == COMPONENT:
            return self.geofence.download.take(message)
        return []

    # Asking

    def each_tick(self, now: float) -> list[Message]:
        if self._telemetry.get("HEARTBEAT", now, SILENT) is None:
            return []
        interval = mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
        messages = [encode.command_long(self.system, interval, *each) for each in self._streams.due(now)]
        if self.firmware is PX4 and self.armed and self._config.control and now >= self._next_mode_request:
            self._next_mode_request = now + MODE_REQUEST_SECONDS
            heartbeat = mavlink.MAVLINK_MSG_ID_HEARTBEAT
            messages.append(encode.command_long(self.system, mavlink.MAV_CMD_REQUEST_MESSAGE, heartbeat))
        if self._parameters_changed:
            self._apply_parameters()
        return messages + (self.setup.reader.requests(now) if self.setup else [])

    def _apply_parameters(self) -> None:
        self._parameters_changed = False
        self._telemetry.gimbal_from_body = gimbal.reports_from_body(self._config.on_gimbal, self.values)
        if self.setup and self.firmware:
            self.setup.review()
            self._telemetry.receiver.configure(self.firmware, self.values)

    def each_second(self, now: float) -> list[Message]:
        telemetry = self._telemetry
        heartbeat = telemetry.get("HEARTBEAT", now, SILENT)
        if heartbeat is None:
            self.beats = 0
            self._streams = streams.StreamKeeper(self._rates)
            return []
        arming_changed = is_armed(heartbeat) != self.armed
        again = self.beats % RECHECK_BEATS == 0 or arming_changed
        self.beats += 1
        self.armed = is_armed(heartbeat)
        if self.setup is None or self.firmware is None:
            return []
        if arming_changed and self.armed:
            self._script.forgive()
        if again:
            self.setup.reader.refresh()
        messages = self.geofence.update(self.firmware, self.setup.values, telemetry, now, again)
        self.setup.note({battery.id for battery in telemetry.batteries.all(now)}, self.geofence.on)
        if self._gimbal_claim.is_due(telemetry.gimbal_reports.holder(now)) and (to := self._recipient(now)):
            messages.append(encode.take_gimbal(to))
        return messages

    # Commanding

    def _recipient(self, now: float) -> encode.Recipient | None:
        if self.firmware is None or self.setup is None or self.unsupported:
            return None
        gimbal_id = self._config.gimbal_id or 0
        return encode.Recipient(self.system, self.firmware, self.values, gimbal_id, self._telemetry.receiver_lost(now))

    def encode(self, command: Command, aircraft: Aircraft, now: float) -> list[Message]:
        """The messages must then be sent. Raises `encode.OutOfRange`."""
        to = self._recipient(now)
        if to is None or (isinstance(command, encode.GIMBAL) and not self._config.has_gimbal):
            return []
        messages = encode.encode(command, to, aircraft, self._telemetry.get("ATTITUDE", now, ATTITUDE_FRESH))
        match command:
            case Goto():
                return self._script.beat(self.system, now) + messages
            case SetMode():
                self._modes.asked(to.firmware.named(encode.mode_numbers(command, to, aircraft)), now)
            case TakeGimbal() | LookDown() | FreeGimbal():
                self._gimbal_claim.asked(wanted=not isinstance(command, FreeGimbal))
        return messages

    # What it all comes to

    def _failsafes(self, heartbeat: Message, now: float) -> int:
        if self.firmware is not ARDUCOPTER:
            return int(heartbeat.system_status in failsafe.ALARMED)  # which on PX4 no warning raises
        telemetry = self._telemetry
        lost = telemetry.receiver_lost(now), telemetry.position_lost(now)
        return self._failsafe.flying(heartbeat, failsafe.causes(telemetry.batteries.all(now), *lost, self.values), now)

    def _can(self, ability: Ability, now: float) -> bool:
        if self.setup is None or self.firmware is None or self.unsupported or not self.setup.allows(ability):
            return False
        if self.firmware.is_px4:
            return ability is Ability.HOLD
        return ability is Ability.STEER or self._script.guards(now)

    def aircraft(self, now: float) -> Aircraft | None:
        telemetry = self._telemetry
        heartbeat = telemetry.get("HEARTBEAT", now, SILENT)
        if heartbeat is None:
            return None
        channels = telemetry.channels(now)
        failsafes = self._failsafes(heartbeat, now)
        for_payloads = failsafe.unguarded(telemetry.batteries.all(now), self.values)
        holder = telemetry.gimbal_reports.holder(now)
        return Aircraft(
            flying=is_armed(heartbeat) and not telemetry.on_ground(now),
            mode=self._modes.mode,
            passed_modes=tuple(self._modes.passed),
            position=telemetry.position(now),
            velocity=telemetry.velocity,
            origin=telemetry.origin,
            epoch=telemetry.epoch,
            frame_shift=telemetry.frame_shift,
            beam_length=telemetry.beam_length(now),
            failsafe=failsafes,
            keeping_safe=self.firmware is not None and self.firmware.in_safety_mode(heartbeat),
            warning=heartbeat.system_status in failsafe.ALARMED and not failsafes,
            battery_seconds=telemetry.batteries.seconds(now, for_payloads),
            sticks=telemetry.sticks(channels, now),
            mode_switch=telemetry.receiver.mode_switch(channels),
            mode_age=now - self._modes.at,
            silence=now - telemetry.heard,
            refusals=self._modes.refusals,
            can_hold=self._can(Ability.HOLD, now),
            can_steer=self._can(Ability.STEER, now),
            ceiling=self.geofence.ceiling,
            safe_point=self.geofence.safe_point,
            channels=channels,
            gimbal_rival=holder if holder not in (0, 256 * self.system + COMPONENT) else None,
        )

    def problems(self, now: float) -> list[str]:
        if self.setup is None or self.firmware is None or self.unsupported or not self.settled:
            return []
        found = self.setup.problems()
        if self.firmware is ARDUCOPTER and (self._config.gimbal_id or 0) > gimbal.MOST_MOUNTS:
            found.append("set camera.gimbal_id to 1 or 2")
        if "ground" not in self._config.by_role:
            return found
        if not self.firmware.is_px4 and (script := self._script.problem(now)):
            found.append(script)
        if (switch := self._config.mavlink.switch) and self._telemetry.receiver.flies_by(switch):
            found.append("set mavlink.switch to a free RC channel")
        return found

    def notes(self) -> list[str]:
        return self.setup.notes() if self.setup and self.settled and not self.unsupported else []
