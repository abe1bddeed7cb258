"""Where ArduCopter and PX4 differ: modes, parameters, and what each can be trusted to do."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .receiver import CHANNELS
from .wire import Message, mavlink

Parameters = Mapping[str, float]
MULTIROTORS = {2, 3, 4, 13, 14, 15, 29, 35, 43}  # MAV_TYPE; helicopters and coaxials count
USUAL_STICK_CHANNELS = 1, 2, 3, 4


@dataclass(frozen=True)
class Rule:
    name: str
    wanted: str  # as told to the pilot
    holds: Callable[[int], bool]
    needed_to: str = ""  # "hold" or "steer"; otherwise it is only advice


def _equals(name: str, value: int, needed_to: str = "") -> Rule:
    return Rule(name, str(value), lambda found: found == value, needed_to)


def _has_bits(name: str, bits: int) -> Rule:
    return Rule(name, "bit " + "+".join(str(n) for n in range(16) if bits >> n & 1), lambda found: found & bits == bits)


@dataclass(frozen=True)
class Firmware:
    name: str
    modes: Mapping[str, tuple[int, ...]]  # by what alight needs them for, as DO_SET_MODE takes them
    manual: tuple[int, ...]  # modes in which the throttle stick sets thrust
    rules: tuple[Rule, ...]
    mode_channel: str
    stick_map: tuple[str, ...]  # the parameters that give the channels of roll, pitch, throttle and yaw
    fence: tuple[str, ...]
    streams: Mapping[int, int]  # message id: rate

    @property
    def is_px4(self) -> bool:
        return self.name == "PX4"

    @property
    def parameters(self) -> tuple[str, ...]:
        return *(rule.name for rule in self.rules), self.mode_channel, *self.stick_map, *self.fence

    def stick_channels(self, values: Parameters) -> tuple[int, ...]:
        """Of roll, pitch, throttle and yaw."""
        channels = tuple(int(values.get(name, 0)) for name in self.stick_map)
        return channels if all(1 <= each <= CHANNELS for each in channels) else USUAL_STICK_CHANNELS

    def mode(self, custom: int) -> str:
        """The name that the policies know a heartbeat's mode by."""
        found = (custom >> 16 & 255, custom >> 24) if self.is_px4 else (custom,)
        if found[0] in self.manual:
            return "manual"
        return next((name for name in ("guided", "land", "hover") if self.modes[name] == found), str(found))

    def value(self, message: Message) -> float:
        """PX4 puts an integer's bytes into the float field."""
        if self.is_px4 and message.param_type != mavlink.MAV_PARAM_TYPE_REAL32:
            return float(struct.unpack("<i", struct.pack("<f", message.param_value))[0])
        return float(message.param_value)

    def wrong(self, values: Parameters) -> list[Rule]:
        return [rule for rule in self.rules if rule.name not in values or not rule.holds(int(values[rule.name]))]

    def limits(self, values: Parameters) -> tuple[bool, float | None, float | None]:
        """Whether drawn fences apply, and the fence's radius around home and height above it."""
        if self.is_px4:
            on = values.get("GF_ACTION", 0) != 0
            return (
                on,
                values.get("GF_MAX_HOR_DIST") or None if on else None,
                values.get("GF_MAX_VER_DIST") or None if on else None,
            )
        kinds = int(values.get("FENCE_TYPE", 0)) if values.get("FENCE_ENABLE") else 0
        return (
            bool(kinds & 4),
            values.get("FENCE_RADIUS") if kinds & 2 else None,
            values.get("FENCE_ALT_MAX") if kinds & 1 else None,
        )


STREAMS = {
    mavlink.MAVLINK_MSG_ID_HEARTBEAT: 10,
    mavlink.MAVLINK_MSG_ID_ATTITUDE: 20,
    mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 10,
    mavlink.MAVLINK_MSG_ID_RC_CHANNELS: 10,
    mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR: 5,
    mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 4,
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 2,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: 2,
    mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: 2,
    mavlink.MAVLINK_MSG_ID_HOME_POSITION: 1,
}

ARDUCOPTER = Firmware(
    name="ArduCopter",
    modes={"guided": (4,), "land": (9,), "position": (5,), "altitude": (2,), "hover": (17,)},
    manual=(0, 1),
    rules=(
        _equals("SCR_ENABLE", 1),
        _equals("PLND_ENABLED", 1, "steer"),
        _equals("PLND_TYPE", 1, "steer"),
        _equals("PLND_STRICT", 0, "steer"),
        _equals("PLND_EST_TYPE", 0),
        _equals("LAND_REPOSITION", 1),
        _has_bits("FS_OPTIONS", 0b1100),
    ),
    mode_channel="FLTMODE_CH",
    stick_map=("RCMAP_ROLL", "RCMAP_PITCH", "RCMAP_THROTTLE", "RCMAP_YAW"),
    fence=("FENCE_ENABLE", "FENCE_TYPE", "FENCE_RADIUS", "FENCE_ALT_MAX"),
    streams={**STREAMS, mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT: 2},
)

PX4 = Firmware(
    name="PX4",
    modes={"guided": (6, 0), "land": (4, 6), "position": (3, 0), "altitude": (2, 0), "hover": (4, 3)},
    manual=(1, 5, 7),
    rules=(
        _equals("COM_OBL_RC_ACT", 4, "hold"),
        _has_bits("COM_RC_OVERRIDE", 0b11),
        _has_bits("COM_RCL_EXCEPT", 0b100),
    ),
    mode_channel="RC_MAP_FLTMODE",
    stick_map=("RC_MAP_ROLL", "RC_MAP_PITCH", "RC_MAP_THROTTLE", "RC_MAP_YAW"),
    fence=("GF_ACTION", "GF_MAX_HOR_DIST", "GF_MAX_VER_DIST"),
    streams={**STREAMS, mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: 2},
)


def identify(heartbeat: Message) -> Firmware | None:
    """None for an aircraft that alight can watch from, but not land."""
    known = {mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA: ARDUCOPTER, mavlink.MAV_AUTOPILOT_PX4: PX4}
    return known.get(heartbeat.autopilot) if heartbeat.type in MULTIROTORS else None
