"""A ground station's MAVLink log: each message behind 8 bytes of microseconds."""

import contextlib
import math
import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..config import Camera
from ..errors import UserError
from ..geometry.poses import from_quaternion, sample
from ..geometry.shots import Shot, on_earth
from ..links.mavlink.gimbal import reports_from_body
from ..links.mavlink.parameters import Parameters
from ..links.mavlink.telemetry import Telemetry
from ..links.mavlink.vehicles import Vehicles, is_armed
from ..links.mavlink.wire import Message, is_autopilot, mavlink

TURNS = {mavlink.MAVLINK_MSG_ID_ATTITUDE, mavlink.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS}
FACTS = {mavlink.MAVLINK_MSG_ID_HEARTBEAT, mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT}
PARAMETERS = {mavlink.MAVLINK_MSG_ID_PARAM_VALUE}
Timed = tuple[float, Message]
STAMP = 8  # bytes
VERSION_1 = 0xFE
VERSION_2 = 0xFD
MOST_NOISE = 1 << 16  # bytes


def _messages(data: mmap.mmap, wanted: set[int]) -> Iterator[Timed]:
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
        if (int.from_bytes(head[7:10], "little") if new else head[5]) in wanted:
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


def _our_system(path: Path, messages: list[Timed], configured: int | None) -> int | None:
    """A ground station logs every vehicle on its link."""
    vehicles = Vehicles(configured)
    for time, message in messages:
        if message.get_type() == "HEARTBEAT":
            vehicles.take(message, time)
    placed = {each.get_srcSystem() for _, each in messages if each.get_type() == "GLOBAL_POSITION_INT"}
    systems = [system for system in vehicles.candidates if system in placed]
    flown = {each.get_srcSystem() for _, each in messages if is_autopilot(each) and is_armed(each)}
    systems = [system for system in systems if system in flown] or systems
    if len(systems) > 1:
        listed = ", ".join(map(str, systems))
        raise UserError(f"{path}: it holds systems {listed}; name the camera's with --set mavlink.system=N")
    return next(iter(systems), None)


def _turns(messages: Iterable[Timed], camera: Camera, values: Parameters) -> list[tuple[float, ...]]:
    """The attitudes of whatever carries the camera."""
    telemetry = Telemetry(camera.gimbal_id)
    telemetry.gimbal_from_body = reports_from_body(camera, values)
    source = None
    turns = list[tuple[float, ...]]()
    for time, message in messages:
        telemetry.take(message, time)
        if camera.gimbal and telemetry.gimbal_reports.source != source:  # what came before was another gimbal's
            source = telemetry.gimbal_reports.source
            turns.clear()
        series = telemetry.gimbal if camera.gimbal else telemetry.attitudes
        if series and [series[-1]] != turns[-1:]:
            turns.append(series[-1])
    return sorted(turns)


def _shots(path: Path, data: mmap.mmap, camera: Camera, configured: int | None) -> list[tuple[float, Shot | None]]:
    facts = list(_messages(data, FACTS | PARAMETERS))
    system = _our_system(path, facts, configured)
    if system is None:
        return []
    start, _ = next(_messages(data, FACTS | TURNS))
    ours = [
        (time - start, each) for time, each in facts if (each.get_srcSystem(), each.get_srcComponent()) == (system, 1)
    ]
    values = {each.param_id: each.param_value for _, each in ours if each.get_type() == "PARAM_VALUE"}
    turning = ((time - start, each) for time, each in _messages(data, TURNS) if each.get_srcSystem() == system)
    turns = _turns(turning, camera, values)
    places = (row for row in ours if row[1].get_type() == "GLOBAL_POSITION_INT")
    return sorted(((time, _shot(each, sample(turns, time), camera)) for time, each in places), key=lambda row: row[0])


def read(path: Path, camera: Camera, system: int | None = None) -> list[tuple[float, Shot | None]]:
    """Seconds from the log's start, and the shot then. The camera is as the config mounts it."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            rows = _shots(path, data, camera, system)
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', 'the file is empty')}") from error
    if not any(shot for _, shot in rows):
        carrier = "gimbal" if camera.gimbal else "aircraft"
        raise UserError(f"{path}: no MAVLink autopilot in it gives both a position and the {carrier}'s attitude")
    return rows
