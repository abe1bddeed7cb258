"""A stand-in for ArduCopter that speaks MAVLink, and copies what its simulator was seen to do.

tests/test_sitl.py runs the real one, and tests/test_flights.py runs the same cases against this.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..links.mavlink.triggers import COMPONENT
from ..links.mavlink.wire import Message, Wire, mavlink
from ..records import Origin
from . import earth, rotations
from .body import Body, limit
from .copter_telemetry import TELEMETRY
from .gimbal import Gimbal

ALT_HOLD = 2
AUTO = 3
GUIDED = 4
LOITER = 5
LAND = 9
BRAKE = 17
HOME = Origin(47.3977, 8.5456, 488.0)
SYSTEM = 1
PARAMETERS = {
    "SCR_ENABLE": 1.0, "PLND_ENABLED": 1.0, "PLND_TYPE": 1.0, "PLND_STRICT": 0.0, "PLND_EST_TYPE": 0.0,
    "PLND_XY_DIST_MAX": 2.5, "PLND_LAG": 0.02, "PLND_OPTIONS": 0.0, "PLND_YAW_ALIGN": 0.0,
    "PLND_CAM_POS_X": 0.0, "PLND_CAM_POS_Y": 0.0, "PLND_LAND_OFS_X": 0.0, "PLND_LAND_OFS_Y": 0.0,
    "LAND_REPOSITION": 1.0, "LAND_SPEED": 50.0, "FLTMODE_GCSBLOCK": 0.0, "GUID_OPTIONS": 0.0, "PRX1_TYPE": 2.0,
    "FS_OPTIONS": 28.0, "FS_THR_ENABLE": 3.0, "FS_THR_VALUE": 975.0, "FS_GCS_ENABLE": 0.0,
    "BATT_FS_LOW_ACT": 0.0, "BATT_FS_CRT_ACT": 1.0, "MNT1_TYPE": 8.0, "MNT1_PITCH_MIN": -90.0,
    "FENCE_ENABLE": 0.0, "FENCE_TYPE": 7.0, "FENCE_ACTION": 1.0, "FENCE_OPTIONS": 0.0,
    "FENCE_RADIUS": 300.0, "FENCE_ALT_MAX": 100.0, "FENCE_ALT_MIN": -10.0,
    "FLTMODE_CH": 5.0, "RCMAP_ROLL": 1.0, "RCMAP_PITCH": 2.0, "RCMAP_THROTTLE": 3.0, "RCMAP_YAW": 4.0,
    **{
        f"RC{channel}_{part}": value
        for channel in range(1, 17)
        for part, value in {"MIN": 1000.0, "TRIM": 1500.0, "MAX": 2000.0, "REVERSED": 0.0}.items()
    },
}  # fmt: skip
SCRIPT_SILENCE = 1.5
TARGET_SILENCE = 2.0
FAILSAFE_PAUSE = 4.0
SWITCH_DEBOUNCE = 0.2
SWITCH_MODES = LOITER, ALT_HOLD  # with the mode switch low and high
SLOW_BELOW = 10.0  # metres, under which LAND sinks at LAND_SPEED
FAST_SINK = 1.5  # m/s


class Copter:
    def __init__(self, body: Body, wire: Wire) -> None:
        self.body: Body = body
        self._wire = wire
        self.origin = HOME
        self.time = 0.0
        self.mode = LOITER
        self.armed = True
        self.parameters = dict(PARAMETERS)
        self.channels: list[int] = [1500] * 4 + [1000] * 14
        self.cruise = 0j  # the velocity in AUTO
        self.battery = 80.0
        self.failsafe = False
        self.rangefinder = False
        self.reports_truth = True
        self.gimbal: Gimbal = Gimbal()
        self.falsify: Callable[[Message], None] = lambda message: None  # may change each message as it leaves
        self._target = body.estimate
        self._heard = self._steered = self._failed = self._touched = -math.inf
        self._switch = self.channels[4]
        self._switch_moved = math.inf
        self._nudged = False
        self._periods = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 1.0}  # it sends nothing else until asked
        self._due: dict[int, float] = {}

    def send(self, message: Message, system: int = SYSTEM, component: int = 1) -> None:
        self.falsify(message)
        self._wire.send(message, system, component)

    def trigger(self, land: bool = True) -> None:
        """Pass on a ground station's command to alight."""
        self.send(
            mavlink.MAVLink_command_long_message(SYSTEM, COMPONENT, mavlink.MAV_CMD_USER_1, 0, land, *[0] * 6), 255, 190
        )

    def set_mode(self, mode: int) -> None:
        if mode != self.mode:
            place, down = self.body.estimate
            self._heard = -math.inf if self.mode == GUIDED else self._heard
            self.mode = mode
            self._target = (place + self.body.velocity * 0.7, down)
            self._nudged = False
            self._due[mavlink.MAVLINK_MSG_ID_HEARTBEAT] = 0.0

    def reset_estimator(self, jump: complex) -> None:
        """The estimate jumps. ArduCopter moves its own target with it, so the aircraft stays where it is."""
        self.body.place_shift += jump
        self._target = self._target[0] + jump, self._target[1]

    def drain_battery(self) -> None:
        """The critical battery failsafe. It fires once, and any later change of mode cancels its landing."""
        self.battery = 5.0
        self.failsafe = True
        self._failed = self.time
        self.set_mode(LAND)

    def advance(self, dt: float) -> None:
        self.time += dt
        for message in self._wire.receive():
            if getattr(message, "target_component", 1) in (0, 1):
                for reply in self._handle(message):
                    self.send(reply)
        self._watch_pilot()
        if self.parameters["SCR_ENABLE"]:
            self._script()
        self.body.advance(dt, *self._speeds())
        self.gimbal.advance(dt)
        self.battery = max(self.battery - dt / 12, 0)
        if self.body.height > 0 or self.mode != LAND:  # a touchdown in GUIDED never disarms
            self._touched = self.time
        self.armed &= self.time - self._touched < 1
        for kind, period in self._periods.items():
            if self.time >= self._due.get(kind, 0) and kind in TELEMETRY:
                self._due[kind] = max(self._due.get(kind, 0) + period, self.time)
                if message := TELEMETRY[kind](self):
                    self.send(message)

    def _watch_pilot(self) -> None:
        if self.channels[4] != self._switch:
            self._switch = self.channels[4]
            self._switch_moved = self.time
        if self.time - self._switch_moved >= SWITCH_DEBOUNCE:
            self._switch_moved = math.inf
            self.set_mode(SWITCH_MODES[self._switch > 1500])
        self._nudged |= self.channels[:2] != [1500, 1500]

    def _script(self) -> None:
        """autopilots/alight.lua"""
        if self.time >= self._due.get(-1, 0):
            self._due[-1] = self.time + 0.5
            watching = self._heard > -math.inf
            self.send(mavlink.MAVLink_named_value_float_message(int(self.time * 1000), b"ALIGHT", 2 + watching))
        if SCRIPT_SILENCE < self.time - self._heard < math.inf:
            self._heard = -math.inf
            if self.mode == GUIDED:
                self.set_mode(LAND)

    def _speeds(self) -> tuple[complex, float]:
        place, down = self.body.estimate
        if self.mode == AUTO:
            return self.cruise, 0.0
        offset = self._target[0] - place
        if self.mode != LAND:
            return limit(offset * 0.9, 10), min(max(self._target[1] - down, -2.5), 1.5)
        chasing = self.time - self._steered < TARGET_SILENCE and abs(offset) > 2.5
        height = self.body.height if self.rangefinder else -down
        paused = chasing or self.time - self._failed < FAILSAFE_PAUSE
        sink = FAST_SINK if height > SLOW_BELOW else self.parameters["LAND_SPEED"] / 100
        return limit(offset * 0.7, 3), 0.0 if paused else sink

    def _handle(self, message: Message) -> Iterator[Message]:
        kind = message.get_type()
        if kind == "PARAM_SET" and message.param_id == "ALIGHT_BEAT":
            self._heard = self.time
        elif kind == "SET_POSITION_TARGET_LOCAL_NED" and self.mode == GUIDED:
            self._target = complex(message.x, message.y), message.z
        elif kind == "LANDING_TARGET" and self.mode == LAND and self.parameters["PLND_ENABLED"] and not self._nudged:
            turn = rotations.from_angles(*self.body.estimated_attitude)
            sensor = rotations.from_angles(0, 0, math.radians(self.parameters["PLND_YAW_ALIGN"] / 100))
            north, east, _ = turn @ sensor @ np.array([message.x, message.y, message.z])
            self._target = (self.body.estimate[0] + complex(north, east), 0.0)
            self._steered = self.time
        elif kind == "GIMBAL_MANAGER_SET_ATTITUDE":
            self.gimbal.target = rotations.pointing(rotations.from_quaternion(message.q))
        elif kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
            yield mavlink.MAVLink_param_value_message(
                message.param_id.encode(), self.parameters[message.param_id], 9, 0, 0
            )
        elif kind == "MISSION_REQUEST_LIST":
            yield mavlink.MAVLink_mission_count_message(SYSTEM, COMPONENT, 0, message.mission_type)
        elif kind in ("COMMAND_LONG", "COMMAND_INT"):
            result = mavlink.MAV_RESULT_ACCEPTED if self._obey(message) else mavlink.MAV_RESULT_UNSUPPORTED
            yield mavlink.MAVLink_command_ack_message(message.command, result)

    def _obey(self, order: Message) -> bool:
        if order.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            self._periods[int(order.param1)] = order.param2 / 1e6
        elif order.command == mavlink.MAV_CMD_DO_SET_MODE:
            self.set_mode(int(order.param2))
        elif order.command == mavlink.MAV_CMD_DO_REPOSITION:
            self.set_mode(GUIDED)
            self._target = earth.to_metres(HOME, order.x / 1e7, order.y / 1e7), HOME.alt - order.z
        elif order.command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW:
            self.gimbal.target = order.param1, order.param2
        elif order.command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
            self.gimbal.configure(
                int(order.param1), int(order.param2), (order.get_srcSystem(), order.get_srcComponent())
            )
        else:
            return False
        return True
