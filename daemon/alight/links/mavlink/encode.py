"""Commands as MAVLink messages. Each is checked here, as it leaves."""

import math
from dataclasses import dataclass

from ...records import (
    Aim,
    Aircraft,
    Command,
    FreeGimbal,
    Goto,
    LookDown,
    Mention,
    Ranges,
    Relocate,
    Say,
    SetMode,
    Sound,
    SteerTo,
    TakeGimbal,
    Vector,
)
from .attitudes import quaternion
from .firmware import Firmware
from .parameters import Parameters
from .wire import Message, mavlink

POSITION_ONLY = 0x0DF8
REACH = {Goto: 15.0, SteerTo: 200.0, Relocate: 2000.0}  # metres from the aircraft
TUNE = b"MFT200L8O5CGCGCGCGCGCGCGCG"
TEXT_BYTES = 50
MOST_TEXT_BYTES = 149
SECTOR = 5  # degrees
RANGES = (20, 4000)  # centimetres
UNKNOWN_RANGE = 65535
GIMBAL = LookDown, TakeGimbal, Aim, FreeGimbal
TO_HORIZON = mavlink.GIMBAL_MANAGER_FLAGS_ROLL_LOCK | mavlink.GIMBAL_MANAGER_FLAGS_PITCH_LOCK
UNCHANGED = -1  # these two stand in place of the ids of whoever controls the gimbal
RELEASE = -3
HAND_BACKS = "pilot", "altitude", "hover"
LANDING_RC_ACTIONS = 3, 7  # of FS_THR_ENABLE; the others return
STEERING_PARAMETERS = "PLND_YAW_ALIGN", "PLND_CAM_POS_X", "PLND_CAM_POS_Y", "PLND_LAND_OFS_X", "PLND_LAND_OFS_Y"


@dataclass(frozen=True)
class Recipient:
    system: int
    firmware: Firmware
    parameters: Parameters
    gimbal_id: int = 0  # 0 is the autopilot's first
    receiver_lost: bool = False


class OutOfRange(Exception):
    pass


def command_long(system: int, command: int, *params: float) -> Message:
    return mavlink.MAVLink_command_long_message(system, 1, command, 0, *params, *[0] * (7 - len(params)))


def status_text(say: Say | Mention, number: int) -> list[Message]:
    """A long text goes in chunks, which a ground station joins by their number."""
    if isinstance(say, Mention):
        text = f"{say.what} at {say.position.lat:.6f},{say.position.lon:.6f}"
        severity = mavlink.MAV_SEVERITY_INFO
    else:
        text = say.text
        severity = mavlink.MAV_SEVERITY_WARNING if say.urgent else mavlink.MAV_SEVERITY_NOTICE
    whole = f"alight: {text}".encode("ascii", "replace")[:MOST_TEXT_BYTES]
    if len(whole) <= TEXT_BYTES:
        return [mavlink.MAVLink_statustext_message(severity, whole)]
    starts = range(0, len(whole) + 1, TEXT_BYTES)  # the last chunk is known by being short
    return [
        mavlink.MAVLink_statustext_message(severity, whole[start : start + TEXT_BYTES], number, chunk)
        for chunk, start in enumerate(starts)
    ]


def _checked(command: Goto | SteerTo | Relocate, aircraft: Aircraft) -> Vector:
    """The way from the aircraft to the command's position."""
    # Written so that NaN fails too.
    if aircraft.position is None or not math.dist(command.position, aircraft.position) <= REACH[type(command)]:
        raise OutOfRange(f"{command} with the aircraft at {aircraft.position}")
    north, east, down = (a - b for a, b in zip(command.position, aircraft.position, strict=True))
    return north, east, down


def _to_body(offset: Vector, attitude: Message) -> Vector:
    x, y, z = offset
    for angle, axis in ((attitude.yaw, "z"), (attitude.pitch, "y"), (attitude.roll, "x")):
        c = math.cos(angle)
        s = math.sin(angle)
        x, y, z = {
            "z": (c * x + s * y, c * y - s * x, z),
            "y": (c * x - s * z, y, c * z + s * x),
            "x": (x, c * y + s * z, c * z - s * y),
        }[axis]
    return x, y, z


def _to_sensor(offset: Vector, values: Parameters) -> Vector:
    """ArduCopter corrects each target for how a landing sensor is mounted. This undoes that beforehand."""
    align, camera_x, camera_y, shift_x, shift_y = (values.get(name, 0.0) for name in STEERING_PARAMETERS)
    x = offset[0] - camera_x - shift_x / 100
    y = offset[1] - camera_y - shift_y / 100
    c = math.cos(math.radians(align / 100))
    s = math.sin(math.radians(align / 100))
    return c * x + s * y, c * y - s * x, offset[2]


def mode_numbers(command: SetMode, to: Recipient, aircraft: Aircraft) -> tuple[int, ...]:
    modes = to.firmware.modes
    action = to.parameters.get("FS_THR_ENABLE", 0)
    if command.mode in HAND_BACKS and to.receiver_lost and action:
        # ArduCopter held its RC failsafe back while it was in GUIDED, and will not start it now.
        return modes["land" if action in LANDING_RC_ACTIONS else "return"]
    return modes[_pilot_mode(aircraft) if command.mode == "pilot" else command.mode]


def _pilot_mode(aircraft: Aircraft) -> str:
    """With no receiver a stick mode would read the throttle as closed, so the aircraft just hovers."""
    if aircraft.sticks is None and aircraft.position:
        return "hover"
    return "position" if aircraft.position else "altitude"


def _gimbal_control(to: Recipient, *ids: int) -> Message:
    params = *ids, UNCHANGED, UNCHANGED, 0, 0, to.gimbal_id
    return command_long(to.system, mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, *params)


def take_gimbal(to: Recipient) -> Message:
    return _gimbal_control(to, to.system, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)


def _obstacle_distance(spans: tuple[Vector, ...]) -> Message:
    """Every other sector is unknown, never clear."""
    sectors = [UNKNOWN_RANGE] * (360 // SECTOR)
    for left, right, metres in spans:
        if not (-180 <= left <= right <= 180 and 0 < metres < math.inf):
            raise OutOfRange(f"an obstacle from {left} to {right} degrees, at {metres} m")
        for index in range(round(left / SECTOR), round(right / SECTOR) + 1) if 100 * metres < RANGES[1] else ():
            sectors[index] = min(sectors[index], max(round(100 * metres), RANGES[0] + 1))
    kind = mavlink.MAV_DISTANCE_SENSOR_UNKNOWN
    frame = mavlink.MAV_FRAME_BODY_FRD
    return mavlink.MAVLink_obstacle_distance_message(0, kind, sectors, SECTOR, *RANGES, 0, 0, frame)


def encode(command: Command, to: Recipient, aircraft: Aircraft, attitude: Message | None) -> list[Message]:
    system = to.system
    match command:
        case Goto(position):
            _checked(command, aircraft)
            frame = mavlink.MAV_FRAME_LOCAL_NED
            return [
                mavlink.MAVLink_set_position_target_local_ned_message(
                    0, system, 1, frame, POSITION_ONLY, *position, *[0] * 8
                )
            ]
        case SteerTo() if attitude:
            offset = _to_sensor(_to_body(_checked(command, aircraft), attitude), to.parameters)
            frame = mavlink.MAV_FRAME_BODY_FRD
            kind = mavlink.LANDING_TARGET_TYPE_VISION_OTHER
            return [
                mavlink.MAVLink_landing_target_message(
                    0, 0, frame, 0, 0, math.hypot(*offset), 0, 0, *offset, [1, 0, 0, 0], kind, 1
                )
            ]
        case Relocate(position) if aircraft.origin:
            _checked(command, aircraft)
            place = aircraft.origin.locate(*position)
            # The usual speed, a change of mode, and (NaN, as MAVLink defines it) no change of heading.
            params = -1, 1, 0, math.nan, round(place.lat * 1e7), round(place.lon * 1e7), place.alt
            return [
                mavlink.MAVLink_command_int_message(
                    system, 1, mavlink.MAV_FRAME_GLOBAL, mavlink.MAV_CMD_DO_REPOSITION, 0, 0, *params
                )
            ]
        case SetMode():
            numbers = mode_numbers(command, to, aircraft)
            return [
                command_long(system, mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *numbers)
            ]
        case TakeGimbal():
            return [take_gimbal(to)]
        case FreeGimbal():
            return [_gimbal_control(to, RELEASE, RELEASE)]
        case LookDown():
            down = -90, 0, math.nan, math.nan, TO_HORIZON, 0, to.gimbal_id
            return [take_gimbal(to), command_long(system, mavlink.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW, *down)]
        case Aim(pitch, yaw):
            if not (abs(pitch) <= 90 and abs(yaw) <= 180):
                raise OutOfRange(str(command))
            # Straight up or down, a quaternion no longer tells yaw from roll. NaN rates leave only the angles.
            turn = quaternion(0, math.radians(min(max(pitch, -89.5), 89.5)), math.radians(yaw))
            return [
                mavlink.MAVLink_gimbal_manager_set_attitude_message(
                    system, 1, TO_HORIZON, to.gimbal_id, turn, *[math.nan] * 3
                )
            ]
        case Ranges(spans):
            return [_obstacle_distance(spans)]
        case Sound():
            return [mavlink.MAVLink_play_tune_message(system, 1, TUNE, b"")]
    return []
