"""One autopilot, as component 191 of its system sees it."""

import logging
import math
from collections import deque

from ...config import Config
from ...geometry.plane import route_in_fence
from ...geometry.poses import sample
from ...records import FENCE_MARGIN, THROTTLE, Aircraft, Answer, Command, Mention, Point, Request, Say, Truth, Zone
from . import encode
from .fence import FenceReader
from .firmware import STREAMS, USUAL_STICK_CHANNELS, Firmware, identify
from .receiver import CHANNELS
from .telemetry import Telemetry
from .triggers import COMPONENT, CommandTrigger, SwitchTrigger
from .wire import Message, Wire, is_autopilot, mavlink

log = logging.getLogger(__name__)
SILENT = 2.5  # seconds without a heartbeat
SCRIPT_NAME = "ALIGHT"  # autopilots/alight.lua says this twice a second
SCRIPT_SILENT = 3.0  # seconds
RECHECK_BEATS = 20
SIMULATOR_STATE = {
    "SIM_STATE": mavlink.MAVLINK_MSG_ID_SIM_STATE,
    "HIL_STATE_QUATERNION": mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION,
}
FAILSAFE = (mavlink.MAV_STATE_CRITICAL, mavlink.MAV_STATE_EMERGENCY)


class Autopilot:
    def __init__(self, wire: Wire, config: Config) -> None:
        self._wire = wire
        self._config = config
        self.telemetry = Telemetry()
        self._cameras = config.by_role.values()
        self._gimbal = config.has_gimbal
        self.system: int | None = None
        self.firmware: Firmware | None = None
        self.requests: deque[tuple[Request, Message | None]] = deque(maxlen=8)
        self.beats = 0  # ours, since it was last silent or rebooted
        self.fence: tuple[Zone, ...] = ()
        self._ceiling: float | None = None
        self._safe_point: Point | None = None
        self.parameters: dict[str, float] = {}
        self._unmet = {"hold", "steer"}
        self._fence = FenceReader(0)
        self._command = CommandTrigger()
        self._switch = SwitchTrigger()
        self._next_beat = -math.inf
        self._script_at = -math.inf
        self._refusals = self._reboots = 0
        self.armed = False

    def _send(self, *messages: Message) -> None:
        for message in messages:
            self._wire.send(message, self.system or 1, COMPONENT)

    def poll(self, now: float) -> None:
        for message in self._wire.receive():
            self._take(message, now)
        if now >= self._next_beat:
            self._next_beat = now + 1
            self._beat(now)

    def _take(self, message: Message, now: float) -> None:
        kind = message.get_type()
        if (
            self.system is None
            and is_autopilot(message)
            and self._config.mavlink.system in (None, message.get_srcSystem())
        ):
            self.system = message.get_srcSystem()
            self.firmware = identify(message)
            self._next_beat = now
            self._fence = FenceReader(message.get_srcSystem())
        if kind in ("COMMAND_LONG", "COMMAND_INT") and (message.target_system, message.target_component) == (
            self.system,
            COMPONENT,
        ):
            outcome = self._command.read(message, now)
            if isinstance(outcome, str):
                self.requests.append(("land" if outcome == "land" else "cancel", message))
            else:
                self._send(outcome)
        if message.get_srcSystem() != self.system or (
            message.get_srcComponent() != 1 and kind != "GIMBAL_DEVICE_ATTITUDE_STATUS"
        ):
            return
        self.telemetry.take(message, now)
        if kind == "PARAM_VALUE" and self.firmware and message.param_id in self.firmware.parameters:
            if math.isfinite(value := self.firmware.value(message)):
                self.parameters[message.param_id] = value
                self._unmet = {rule.needed_to for rule in self.firmware.wrong(self.parameters)}
        elif kind == "NAMED_VALUE_FLOAT" and message.name == SCRIPT_NAME:
            self._script_at = now
        elif kind == "COMMAND_ACK" and message.command == mavlink.MAV_CMD_DO_SET_MODE:
            self._refusals += message.result != mavlink.MAV_RESULT_ACCEPTED
        elif kind in ("MISSION_COUNT", "MISSION_ITEM_INT") and message.target_component == COMPONENT:
            self._send(*self._fence.take(message))

    def _beat(self, now: float) -> None:
        """Once a second: our heartbeat, and asking for whatever is missing."""
        kinds = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID
        self._send(
            mavlink.MAVLink_heartbeat_message(*kinds, 0, 0, mavlink.MAV_STATE_ACTIVE, 3), *self._command.progress()
        )
        heartbeat = self.telemetry.get("HEARTBEAT", now, SILENT)
        if heartbeat is None or self.system is None or self.telemetry.reboots != self._reboots:
            self.beats = 0
            self._reboots = self.telemetry.reboots
            return
        armed = bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        again = self.beats % RECHECK_BEATS == 0 or armed != self.armed
        self.beats += 1
        self.armed = armed
        # A ground station can reset the rates, and a request can be lost.
        if again or self.beats == 3 or self.telemetry.get("LOCAL_POSITION_NED", now) is None:
            self._request_streams(self.system)
        if self.firmware:
            for name in self.firmware.parameters:
                if again or (name not in self.parameters and self.beats < 10):
                    self._send(mavlink.MAVLink_param_request_read_message(self.system, 1, name.encode(), -1))
            self._read_fence(self.firmware, now, again)

    def _request_streams(self, system: int) -> None:
        streams = dict(self.firmware.streams if self.firmware else STREAMS)
        if self._gimbal:
            streams[mavlink.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS] = 25
            streams[mavlink.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS] = 5
        if any(each.kind == "sim" for each in self._cameras):
            streams |= dict.fromkeys(SIMULATOR_STATE.values(), 25)
        self._send(
            *(
                encode.command_long(system, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, kind, 1e6 / rate)
                for kind, rate in streams.items()
            )
        )

    def _read_fence(self, firmware: Firmware, now: float, again: bool) -> None:
        drawn, radius, height = firmware.limits(self.parameters)
        if again:
            self._fence.refresh()
        self._send(*(self._fence.request() if drawn else ()))
        if origin := self.telemetry.origin:
            home = self.telemetry.get("HOME_POSITION", now, math.inf)
            centre, floor = (
                (origin.local(home.latitude / 1e7, home.longitude / 1e7), origin.alt - home.altitude / 1000)
                if home
                else ((0.0, 0.0), 0.0)
            )
            self.fence = (
                *(self._fence.zones(origin) if drawn else ()),
                *([Zone(True, (centre,), radius)] if radius else ()),
            )
            self._ceiling = floor - height + FENCE_MARGIN if height else None
            if place := self._config.landing.safe_point:
                point = origin.local(place.lat, place.lon)
                here = self.telemetry.position(now)
                self._safe_point = point if here and route_in_fence(self.fence, here[:2], point) else None

    def _script_runs(self, now: float) -> bool:
        return now - self._script_at < SCRIPT_SILENT

    def aircraft(self, now: float) -> Aircraft | None:
        telemetry = self.telemetry
        firmware = self.firmware
        heartbeat = telemetry.get("HEARTBEAT", now, SILENT)
        if heartbeat is None:
            return None
        flying = bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED) and not telemetry.on_ground(now)
        stick_channels = firmware.stick_channels(self.parameters) if firmware else USUAL_STICK_CHANNELS
        channels = telemetry.channels(now, stick_channels[THROTTLE]) or [None] * CHANNELS
        switch = self._config.mavlink.switch
        if switch and (request := self._switch.read(channels[switch - 1], flying, now)):
            self.requests.append((request, None))
        sticks = tuple(value for number in stick_channels if (value := channels[number - 1]))
        mode_channel = int(self.parameters.get(firmware.mode_channel, 0)) if firmware else 0
        critical = telemetry.battery_critical(now)
        manager = telemetry.get("GIMBAL_MANAGER_STATUS", now)
        holder = 256 * manager.primary_control_sysid + manager.primary_control_compid if manager else 0
        return Aircraft(
            flying=flying,
            mode=firmware.mode(heartbeat.custom_mode) if firmware else "unknown",
            position=telemetry.position(now),
            velocity=telemetry.velocity,
            origin=telemetry.origin,
            epoch=telemetry.epoch,
            frame_shift=telemetry.frame_shift,
            beam_length=telemetry.beam_length(now),
            failsafe=(heartbeat.system_status in FAILSAFE or critical) + critical,
            battery_seconds=telemetry.battery_seconds(now),
            sticks=sticks if len(sticks) == len(stick_channels) else None,
            mode_switch=channels[mode_channel - 1] if 0 < mode_channel <= CHANNELS else None,
            mode_age=now - telemetry.newest["HEARTBEAT"][0],
            silence=now - telemetry.heard,
            refusals=self._refusals,
            can_hold=firmware is not None
            and ("hold" not in self._unmet if firmware.is_px4 else self._script_runs(now)),
            can_steer=firmware is not None and not firmware.is_px4 and "steer" not in self._unmet,
            ceiling=self._ceiling,
            safe_point=self._safe_point,
            channels=tuple(channels) if any(channels) else (),
            gimbal_rival=holder if holder not in (0, 256 * (self.system or 0) + COMPONENT) else None,
        )

    def simulated(self, now: float) -> bool:
        return any(self.telemetry.get(kind, now) for kind in SIMULATOR_STATE)

    def simulator_state(self, now: float) -> Truth | None:
        for kind in SIMULATOR_STATE:
            if message := self.telemetry.get(kind, now):
                when = self.telemetry.newest[kind][0]
                turn = sample(self.telemetry.gimbal, when)
                return Truth(
                    when, message.to_dict(), self.telemetry.origin, None if turn is None else (*turn.tolist(),)
                )
        return None

    def problems(self, now: float) -> list[str]:
        """What is set up wrong. alight names parameters, and never changes them."""
        if self.firmware is None or self.beats < 4:
            return []
        found = [f"set {rule.name} to {rule.wanted}" for rule in self.firmware.wrong(self.parameters)]
        return (
            found
            if self.firmware.is_px4 or self._script_runs(now)
            else [*found, "alight.lua is not running: no aborts"]
        )

    def send(self, command: Command, aircraft: Aircraft, now: float) -> bool:
        """Returns whether it left."""
        messages = []
        attitude = self.telemetry.get("ATTITUDE", now, 0.5)
        if isinstance(command, Say | Mention):
            messages = [encode.status_text(command)]
        elif self.system and self.firmware and (self._gimbal or not isinstance(command, encode.GIMBAL)):
            try:
                messages = encode.encode(command, self.system, self.firmware, aircraft, attitude)
            except encode.OutOfRange as error:
                log.error("not sent, as out of range: %s", error)
        self._send(*messages)
        return bool(messages)

    def answer(self, command: Message, answer: Answer) -> None:
        self._send(self._command.answer(command, answer))

    def finish(self, landed: bool) -> None:
        self._send(*self._command.finish(landed))
