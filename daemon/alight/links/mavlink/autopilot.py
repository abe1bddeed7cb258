"""alight as component 191 of its own vehicle, on a link that others may share."""

import itertools
import logging
import math
from collections import deque

from ...config import Config
from ...geometry.poses import sample
from ...records import Aircraft, Answer, Command, Mention, Request, Say, Truth, Zone
from . import encode, gimbal, parameters
from .connection import Connection
from .firmware import Firmware, identify
from .telemetry import Telemetry
from .triggers import COMMANDS, COMPONENT, CommandTrigger, SwitchTrigger, is_for_us
from .vehicles import Vehicles
from .wire import Message, Wire, is_autopilot, mavlink

log = logging.getLogger(__name__)
SIMULATOR_STATE = "SIM_STATE", "HIL_STATE_QUATERNION"
WHICH_AIRCRAFT = "set mavlink.system to this aircraft's id"


class Autopilot:
    def __init__(self, wire: Wire, config: Config) -> None:
        self._wire = wire
        self._config = config
        self.telemetry = Telemetry(config.gimbal_id)
        self.requests: deque[tuple[Request, Message | None]] = deque(maxlen=8)
        self._vehicles = Vehicles(config.mavlink.system)
        self._connection: Connection | None = None
        self._identity: tuple[int, ...] = ()
        self._command = CommandTrigger()
        self._switch = SwitchTrigger()
        self._next_beat = -math.inf
        self._text_numbers = itertools.cycle(range(1, 256))

    @property
    def system(self) -> int | None:
        return self._connection.system if self._connection else None

    @property
    def firmware(self) -> Firmware | None:
        """None for a vehicle that alight can watch from, but not land."""
        return self._connection.firmware if self._connection and not self._connection.unsupported else None

    @property
    def refusal(self) -> str | None:
        """Why alight must not command whatever is on this link."""
        if self._connection is None:
            return "no autopilot"
        return WHICH_AIRCRAFT if self._vehicles.in_doubt else self._connection.unsupported

    @property
    def parameters(self) -> parameters.Parameters:
        return self._connection.values if self._connection else {}

    @property
    def fence(self) -> tuple[Zone, ...]:
        return self._connection.geofence.zones if self._connection else ()

    @property
    def beats(self) -> int:
        """Ours, since it was last silent or rebooted."""
        return self._connection.beats if self._connection else 0

    @property
    def armed(self) -> bool:
        return self._connection is not None and self._connection.armed

    @property
    def settled(self) -> bool:
        return self._connection is not None and self._connection.settled

    def _send(self, *messages: Message) -> None:
        for message in messages:
            self._wire.send(message, self.system or self._config.mavlink.system or 1, COMPONENT)

    def poll(self, now: float) -> None:
        if self._connection:
            self._connection.begin_tick()
        for message in self._wire.receive():
            self._take(message, now)
        if now >= self._next_beat:
            self._next_beat = now + 1
            self._beat(now)
        if self._connection:
            self._send(*self._connection.each_tick(now))

    def _take(self, message: Message, now: float) -> None:
        self._vehicles.take(message, now)
        if is_autopilot(message) and message.get_srcSystem() == self._vehicles.ours:
            self._connect(message, now)
        connection = self._connection
        if connection is None:
            return
        if message.get_type() in COMMANDS and is_for_us(message, connection.system):
            outcome = self._command.read(message, now)
            if isinstance(outcome, str):
                self.requests.append(("land" if outcome == "land" else "cancel", message))
            else:
                self._send(outcome)
        if message.get_srcSystem() == connection.system:
            self.telemetry.take(message, now)
            if message.get_srcComponent() == 1:
                self._send(*connection.take(message, now))

    def _connect(self, heartbeat: Message, now: float) -> None:
        """Start afresh with another vehicle, or with one that has rebooted."""
        system = heartbeat.get_srcSystem()
        identity = system, heartbeat.type, heartbeat.autopilot, self.telemetry.reboots
        if identity == self._identity:
            return
        if self.system not in (None, system):
            self.telemetry.forget()
            self._switch = SwitchTrigger()
        self._identity = identity
        self._connection = Connection(heartbeat, self._config, self.telemetry)
        self._next_beat = now

    def _beat(self, now: float) -> None:
        """Once a second: our heartbeat, and asking for whatever is missing."""
        kinds = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID
        self._send(mavlink.MAVLink_heartbeat_message(*kinds, 0, 0, mavlink.MAV_STATE_ACTIVE, 3))
        self._send(*self._command.progress())
        for heartbeat in self._vehicles.to_probe(now):
            if firmware := identify(heartbeat):
                self._send(parameters.request(heartbeat.get_srcSystem(), firmware.mode_channel))
        if self._connection:
            self._send(*self._connection.each_second(now))

    def aircraft(self, now: float) -> Aircraft | None:
        aircraft = self._connection.aircraft(now) if self._connection else None
        if aircraft and (switch := self._config.mavlink.switch):
            value = aircraft.channels[switch - 1] if aircraft.channels else None
            if request := self._switch.read(value, aircraft.flying, now):
                self.requests.append((request, None))
        return aircraft

    def simulated(self, now: float) -> bool:
        return any(self.telemetry.get(kind, now) for kind in SIMULATOR_STATE)

    def simulator_state(self, now: float) -> Truth | None:
        # Where a simulated gimbal points is the simulator's matter, whatever the config believes.
        reports = self.telemetry.gimbal_reports
        is_servo = gimbal.is_servo(self.parameters, self._config.gimbal_id)
        for kind in SIMULATOR_STATE:
            if message := self.telemetry.get(kind, now):
                when = self.telemetry.newest[kind][0]
                turn = sample(reports.if_from_body if is_servo else reports.if_from_horizon, when)
                pointing = None if turn is None else (*turn.tolist(),)
                return Truth(when, message.to_dict(), self.telemetry.origin, pointing)
        return None

    def problems(self, now: float) -> list[str]:
        """What is set up wrong."""
        found = self._connection.problems(now) if self._connection else []
        return [*found, WHICH_AIRCRAFT] if self.settled and len(self._vehicles.rivals) > 1 else found

    def notes(self) -> list[str]:
        return self._connection.notes() if self._connection else []

    def send(self, command: Command, aircraft: Aircraft, now: float) -> bool:
        """Returns whether it left."""
        messages = []
        if isinstance(command, Say | Mention):
            messages = encode.status_text(command, next(self._text_numbers))
        elif self._connection and not self.refusal:
            try:
                messages = self._connection.encode(command, aircraft, now)
            except encode.OutOfRange as error:
                log.error("not sent, as out of range: %s", error)
        self._send(*messages)
        return bool(messages)

    def answer(self, command: Message, answer: Answer) -> None:
        self._send(*self._command.answer(command, answer))

    def finish(self, landed: bool) -> None:
        self._send(*self._command.finish(landed))
