"""The messages that the stand-in autopilot can be asked to stream."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..links.mavlink.wire import Message, mavlink
from .earth import to_degrees
from .rotations import to_quaternion

if TYPE_CHECKING:
    from .copter import Copter

SERVO_MOUNT = 1
RANGE_CM = 20, 4000
DOWN = mavlink.MAV_SENSOR_ROTATION_PITCH_270


def _ms(copter: Copter) -> int:
    return round(copter.time * 1000)


def _heartbeat(copter: Copter) -> Message:
    flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * copter.armed
    status = mavlink.MAV_STATE_CRITICAL if copter.failsafe else mavlink.MAV_STATE_ACTIVE
    return mavlink.MAVLink_heartbeat_message(
        mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, flags, copter.mode, status, 3
    )


def _local_position(copter: Copter) -> Message:
    body = copter.body
    place, down = copter.body.estimate
    return mavlink.MAVLink_local_position_ned_message(
        _ms(copter), place.real, place.imag, down, body.velocity.real, body.velocity.imag, body.sink
    )


def _global_position(copter: Copter) -> Message:
    place, down = copter.body.estimate
    lat, lon = to_degrees(copter.origin, place)
    heights = round((copter.origin.alt - down) * 1000), round(-down * 1000)
    return mavlink.MAVLink_global_position_int_message(
        _ms(copter), round(lat * 1e7), round(lon * 1e7), *heights, 0, 0, 0, 65535
    )


def _distance(copter: Copter) -> Message | None:
    roll, pitch, _ = copter.body.attitude
    beam = round(100 * copter.body.height / (math.cos(roll) * math.cos(pitch)))
    return (
        mavlink.MAVLink_distance_sensor_message(_ms(copter), *RANGE_CM, beam, 0, 0, DOWN, 0)
        if copter.rangefinder
        else None
    )


def _system_status(_: Copter) -> Message:
    return mavlink.MAVLink_sys_status_message(*[mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER] * 3, *[0] * 10)


def _battery(copter: Copter) -> Message:
    charge = mavlink.MAV_BATTERY_CHARGE_STATE_CRITICAL if copter.failsafe else mavlink.MAV_BATTERY_CHARGE_STATE_OK
    return mavlink.MAVLink_battery_status_message(0, 0, 0, 0, [65535] * 10, -1, -1, -1, int(copter.battery), 0, charge)


def _landed_state(copter: Copter) -> Message:
    state = mavlink.MAV_LANDED_STATE_IN_AIR if copter.armed else mavlink.MAV_LANDED_STATE_ON_GROUND
    return mavlink.MAVLink_extended_sys_state_message(0, state)


def _truth(copter: Copter) -> Message | None:
    body = copter.body
    lat, lon = to_degrees(copter.origin, body.place)
    pose = *to_quaternion(*body.attitude), *body.attitude, *[0] * 6, lat, lon, copter.origin.alt - body.down
    return (
        mavlink.MAVLink_sim_state_message(*pose, *[0] * 5, round(lat * 1e7), round(lon * 1e7))
        if copter.reports_truth
        else None
    )


def _gimbal_attitude(copter: Copter) -> Message:
    roll = 0.0
    pitch = math.radians(copter.gimbal.pitch)
    yaw = math.radians(copter.gimbal.yaw)
    if copter.parameters.get("MNT1_TYPE") == SERVO_MOUNT:  # it reports its servos' angles, which take up the lean
        lean = complex(*copter.body.attitude[:2]) * cmath.rect(1, -yaw)
        roll -= lean.real
        pitch -= lean.imag
    turn = to_quaternion(roll, pitch, yaw)
    from_the_nose = 32
    return mavlink.MAVLink_gimbal_device_attitude_status_message(0, 0, _ms(copter), from_the_nose, turn, 0, 0, 0, 0)


TELEMETRY: dict[int, Callable[[Copter], Message | None]] = {
    mavlink.MAVLINK_MSG_ID_HEARTBEAT: _heartbeat,
    mavlink.MAVLINK_MSG_ID_ATTITUDE: lambda copter: mavlink.MAVLink_attitude_message(
        _ms(copter), *copter.body.estimated_attitude, 0, 0, 0
    ),
    mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: _local_position,
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: _global_position,
    mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR: _distance,
    mavlink.MAVLINK_MSG_ID_RC_CHANNELS: lambda copter: mavlink.MAVLink_rc_channels_message(
        _ms(copter), 18, *copter.channels, 255
    ),
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: _system_status,
    mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: _battery,
    mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: _landed_state,
    mavlink.MAVLINK_MSG_ID_SIM_STATE: _truth,
    mavlink.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: _gimbal_attitude,
    mavlink.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS: lambda copter: mavlink.MAVLink_gimbal_manager_status_message(
        _ms(copter), 0, 1, *copter.gimbal.holder, 0, 0
    ),
}
