"""The gimbal that carries alight's camera, among whatever others the aircraft has."""

import math
from collections import deque

from ...config import Camera
from . import attitudes
from .attitudes import Attitudes, compose, quaternion
from .parameters import Parameters
from .wire import Message, mavlink

SERVO = 1  # ArduPilot's MNTn_TYPE. It reports its servos' angles from the body, flagged as from the horizon
MOST_MOUNTS = 2  # that ArduPilot has
MANAGER_FRESH = 1.5  # seconds
YAW_LOCK = 16
YAW_FROM_NOSE = 32
YAW_FROM_NORTH = 64


def mount_name(gimbal_id: int | None) -> str:
    """What ArduPilot's parameters for this gimbal begin with."""
    return "MNT2" if gimbal_id == 2 else "MNT1"


def is_servo(values: Parameters, gimbal_id: int | None) -> bool:
    return values.get(f"{mount_name(gimbal_id)}_TYPE") == SERVO


def reports_from_body(camera: Camera | None, values: Parameters) -> bool:
    if camera is None:
        return False
    return is_servo(values, camera.gimbal_id) if camera.gimbal_from_body is None else camera.gimbal_from_body


class GimbalReports:
    """Without an id, ours is the autopilot's first gimbal, which is the one that its commands go to by default."""

    def __init__(self, gimbal_id: int | None = None) -> None:
        self._id = gimbal_id
        self.source: tuple[int, int] | None = None  # the component that reports ours, and the id that it gives it
        # The same reports read in both ways, each as attitudes with yaw from north
        self.if_from_horizon: Attitudes = deque(maxlen=attitudes.KEPT)
        self.if_from_body: Attitudes = deque(maxlen=attitudes.KEPT)
        self._manager: tuple[float, Message] | None = None

    def take_attitude(self, message: Message, body: Message, now: float) -> None:
        source = message.get_srcComponent(), message.gimbal_device_id
        if self._id not in (None, message.gimbal_device_id or source[0]) or (self.source and source > self.source):
            return
        if source != self.source:
            self.source = source
            self.if_from_horizon.clear()
            self.if_from_body.clear()
        turn = tuple(message.q)
        if not 0.5 < math.hypot(*turn) < math.inf:
            return
        flags = message.flags
        from_north = flags & YAW_FROM_NORTH or (flags & YAW_LOCK and not flags & YAW_FROM_NOSE)
        from_nose = compose(quaternion(0, 0, -body.yaw), turn) if from_north else turn
        attitudes.add(self.if_from_horizon, now, compose(quaternion(0, 0, body.yaw), from_nose))
        attitudes.add(self.if_from_body, now, compose(quaternion(body.roll, body.pitch, body.yaw), from_nose))

    def take_manager(self, message: Message, now: float) -> None:
        first = self._manager is None or message.gimbal_device_id <= self._manager[1].gimbal_device_id
        if first and self._id in (None, message.gimbal_device_id):
            self._manager = now, message

    def holder(self, now: float) -> int | None:
        """256 x system + component of whoever controls it, 0 for nobody, or None if the manager does not say."""
        if self._manager is None or now - self._manager[0] > MANAGER_FRESH:
            return None
        manager = self._manager[1]
        return int(256 * manager.primary_control_sysid + manager.primary_control_compid)


class GimbalClaim:
    """A request for the gimbal can be lost or turned down. It is made again, unless someone else has the gimbal."""

    def __init__(self) -> None:
        self._wanted = False
        self._granted = False

    def asked(self, wanted: bool) -> None:
        self._wanted = wanted
        self._granted = False

    def acknowledged(self, ack: Message) -> None:
        self._granted = ack.result == mavlink.MAV_RESULT_ACCEPTED

    def is_due(self, holder: int | None) -> bool:
        return self._wanted and not self._granted and not holder
