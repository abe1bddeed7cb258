"""Where ArduCopter and PX4 differ in their modes, telemetry and the names of their parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

from .streams import RATES
from .wire import Message, mavlink


@dataclass(frozen=True)
class Firmware:
    name: str
    modes: Mapping[str, tuple[int, ...]]  # by what alight needs them for, as DO_SET_MODE takes them
    manual: tuple[int, ...]  # modes in which the throttle stick sets thrust
    safety_modes: tuple[tuple[int, ...], ...]  # those that failsafes and fences choose
    mode_channel: str
    stick_map: tuple[str, ...]  # the parameters that give the channels of roll, pitch, throttle and yaw
    streams: Mapping[int, int]  # message id: rate
    simulator_state: int  # the id of the message in which its simulator tells the truth

    @property
    def is_px4(self) -> bool:
        return self.name == "PX4"

    def numbers(self, heartbeat: Message) -> tuple[int, ...]:
        custom = heartbeat.custom_mode
        return (custom >> 16 & 255, custom >> 24) if self.is_px4 else (custom,)

    def in_safety_mode(self, heartbeat: Message) -> bool:
        return self.numbers(heartbeat) in self.safety_modes

    def named(self, numbers: tuple[int, ...]) -> str:
        """The name that the policies know a mode by."""
        if numbers[0] in self.manual:
            return "manual"
        return next((name for name in ("guided", "land", "hover") if self.modes[name] == numbers), str(numbers))


ARDUCOPTER = Firmware(
    name="ArduCopter",
    modes={"guided": (4,), "land": (9,), "position": (5,), "altitude": (2,), "hover": (17,), "return": (6,)},
    manual=(0, 1),
    safety_modes=((6,), (9,), (17,), (19,), (21,), (27,)),  # RTL, LAND, BRAKE, AVOID_ADSB, SMART_RTL, AUTO_RTL
    mode_channel="FLTMODE_CH",
    stick_map=("RCMAP_ROLL", "RCMAP_PITCH", "RCMAP_THROTTLE", "RCMAP_YAW"),
    streams={mavlink.MAVLINK_MSG_ID_HEARTBEAT: 10, **RATES, mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT: 2},
    simulator_state=mavlink.MAVLINK_MSG_ID_SIM_STATE,
)

PX4 = Firmware(
    name="PX4",
    modes={"guided": (6, 0), "land": (4, 6), "position": (3, 0), "altitude": (2, 0), "hover": (4, 3)},
    manual=(1, 5, 7),
    safety_modes=((4, 2), (4, 5), (4, 6), (4, 9)),  # Takeoff, Return, Land, Precision Land
    mode_channel="RC_MAP_FLTMODE",
    stick_map=("RC_MAP_ROLL", "RC_MAP_PITCH", "RC_MAP_THROTTLE", "RC_MAP_YAW"),
    streams={**RATES, mavlink.MAVLINK_MSG_ID_MANUAL_CONTROL: 10, mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: 2},
    simulator_state=mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION,
)


def identify(heartbeat: Message) -> Firmware | None:
    """By its maker alone, so a plane's ArduPilot gives ArduCopter too."""
    return {mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA: ARDUCOPTER, mavlink.MAV_AUTOPILOT_PX4: PX4}.get(heartbeat.autopilot)
