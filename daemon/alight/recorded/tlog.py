"""A ground station's MAVLink log: each message behind 8 bytes of microseconds."""

import contextlib
import math
import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..config import Camera
from ..errors import UserError
from ..geometry.poses import from_quaternion, sample
from ..geometry.shots import Shot, on_earth
from ..links.mavlink.telemetry import Telemetry
from ..links.mavlink.wire import Message, is_autopilot, mavlink

NAMES = "HEARTBEAT", "ATTITUDE", "GLOBAL_POSITION_INT", "GIMBAL_DEVICE_ATTITUDE_STATUS"
WANTED = {getattr(mavlink, f"MAVLINK_MSG_ID_{name}") for name in NAMES}
STAMP = 8  # bytes
VERSION_1 = 0xFE
VERSION_2 = 0xFD
MOST_NOISE = 1 << 16  # bytes


def _messages(data: mmap.mmap) -> Iterator[tuple[float, Message]]:
    codec = mavlink.MAVLink(None)
    at = 0
    noise = 0
    while at + STAMP + 8 <= len(data) and noise < MOST_NOISE:
        head = data[at + STAMP : at + STAMP + 10]
        if head[0] not in (VERSION_1, VERSION_2) or data[at]:  # a time's first byte is 0 until the year 4253
            at += 1
            noise += 1
            continue
        new = head[0] == VERSION_2
        end = at + STAMP + head[1] + (12 + 13 * (head[2] & 1) if new else 8)
        if (int.from_bytes(head[7:10], "little") if new else head[5]) in WANTED:
            with contextlib.suppress(mavlink.MAVError):
                yield (
                    int.from_bytes(data[at : at + STAMP], "big") / 1e6,
                    codec.decode(bytearray(data[at + STAMP : end])),
                )
                noise = 0
        at = end


def _shot(message: Message, turn: Array | None, camera: Camera) -> Shot | None:
    if turn is None or not on_earth(message.lat / 1e7, message.lon / 1e7):
        return None
    axes = from_quaternion(turn)
    pitch = math.degrees(math.atan2(-axes[2, 0], math.hypot(*axes[:2, 0])))
    roll, yaw = np.degrees([math.atan2(axes[2, 1], axes[2, 2]), math.atan2(axes[1, 0], axes[0, 0])]).tolist()
    if abs(pitch) > 89.9:  # roll and yaw are then one angle
        roll = 0.0
        yaw = math.degrees(math.atan2(-axes[0, 1], axes[1, 1]))
    return Shot(message.lat / 1e7, message.lon / 1e7, message.relative_alt / 1000, (roll, pitch), yaw, camera.turned)


def read(path: Path, camera: Camera) -> list[tuple[float, Shot | None]]:
    """Seconds from the log's start, and the shot then. The camera is as the config mounts it."""
    telemetry = Telemetry()
    system = None
    start = None
    places = []
    turns = list[tuple[float, ...]]()
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for time, message in _messages(data):
                start = start or time
                system = system or (message.get_srcSystem() if is_autopilot(message) else None)
                if message.get_srcSystem() != system:
                    continue
                if message.get_type() == "GLOBAL_POSITION_INT":
                    places.append((time - start, message))
                    continue
                telemetry.take(message, time - start)
                if (series := telemetry.gimbal if camera.gimbal else telemetry.attitudes) and [series[-1]] != turns[
                    -1:
                ]:
                    turns.append(series[-1])
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', 'the file is empty')}") from error
    turns.sort()
    rows = sorted(((time, _shot(each, sample(turns, time), camera)) for time, each in places), key=lambda row: row[0])
    if not any(shot for _, shot in rows):
        carrier = "gimbal" if camera.gimbal else "aircraft"
        raise UserError(f"{path}: no MAVLink autopilot in it gives both a position and the {carrier}'s attitude")
    return rows
