"""The simulator in real time: the `sim` camera, and the stand-in autopilot on a UDP port."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec
import numpy as np

from ..arrays import Array
from ..cameras.frame import Frame
from ..config import Camera, Config, Mavlink
from ..geometry.view import View
from ..links.mavlink.wire import Port
from ..links.shm import Slot
from ..records import Origin, Truth
from . import course, sky
from .body import Body
from .copter import Copter
from .earth import to_metres
from .pinhole import Pinhole
from .render import render
from .rotations import from_angles, from_quaternion
from .world import WALK_IN_HEIGHT, park

SIZE = (640, 360)
FPS = 12
LENS_HEIGHT = 0.15  # metres, with the aircraft on the ground
STEP = 0.02
Lens = TypeVar("Lens")
Mounting = Callable[[Array, Array, tuple[float, ...], tuple[int, int], float], Lens]


def _pose(state: dict[str, Any], origin: Origin) -> tuple[Array, Array]:
    """Position and rotation, from ArduPilot's SIM_STATE or PX4's HIL_STATE_QUATERNION."""
    if "attitude_quaternion" in state:
        lat = state["lat"]
        lon = state["lon"]
        alt = state["alt"] / 1000
        turn = from_quaternion(state["attitude_quaternion"])
    else:
        lat = state["lat_int"]
        lon = state["lon_int"]
        alt = state["alt"]
        turn = from_angles(state["roll"], state["pitch"], state["yaw"])
    place = to_metres(origin, lat / 1e7, lon / 1e7)
    return np.array([place.real, place.imag, min(origin.alt - alt, -LENS_HEIGHT)]), turn


def _views(
    settings: Camera, truth: Slot, size: tuple[int, int], mounted: Mounting[Lens]
) -> Iterator[tuple[float, Lens]]:
    """From the true pose that the autopilot's simulator reports. The mount is always the usual one."""
    anchor = None
    last = -math.inf
    mount = Camera(role=settings.role, gimbal=settings.gimbal).turned
    while True:
        time.sleep(1 / FPS - time.monotonic() % (1 / FPS))
        value = truth.read()
        if value is None:
            continue
        told = msgspec.msgpack.decode(value.payload, type=Truth)
        anchor = anchor or told.origin
        if anchor is None or told.time <= last or (settings.gimbal and told.gimbal is None):
            continue
        position, turn = _pose(told.state, anchor)
        last = told.time
        carrier = from_quaternion(told.gimbal) if settings.gimbal and told.gimbal else turn
        yield last, mounted(position, carrier, mount, size, settings.fov)


def camera(config: Config, truth: Slot) -> Iterator[Frame]:
    return {"ground": _ground, "sky": _sky, "ahead": _ahead}[config.camera.role](config, truth)


def _ahead(config: Config, truth: Slot) -> Iterator[Frame]:
    """A field of obstacles to the north of the autopilot's origin."""
    field = course.Course.draw(config.sim.seed)
    for number, (when, view) in enumerate(_views(config.camera, truth, course.SIZE, View.of)):
        yield Frame(field.render(view, number)[0], when, number, "sim")


def _ground(config: Config, truth: Slot) -> Iterator[Frame]:
    """The drawn park, whose middle is the autopilot's origin."""
    world = park(config.sim.seed, wanderers=0)
    last = None
    if config.sim.walk_in:
        world.walk_in_height = min(WALK_IN_HEIGHT, 0.8 * config.landing.search_height)
        world.walk_in_edges = 2
    for number, (when, view) in enumerate(_views(config.camera, truth, SIZE, Pinhole.mounted)):
        if last:
            world.advance(when - last[0])
            world.watch_aircraft(view, 0.0, (view.position - last[1]) / (when - last[0]))
        last = when, view.position
        yield Frame(render(world.ground, world.actors, view, 0.0, number)[0], when, number, "sim")


def _sky(config: Config, truth: Slot) -> Iterator[Frame]:
    """The drawn sky, with a drone that comes into view on the right and circles the aircraft."""
    panorama = sky.draw_panorama(config.sim.seed)
    intruder = None
    start = 0.0
    for number, (when, view) in enumerate(_views(config.camera, truth, sky.SIZE, View.of)):
        if intruder is None and config.sim.intruder:
            intruder = sky.Intruder(bearing=view.yaw + config.camera.fov / 3)
            start = when
        yield Frame(sky.render(panorama, intruder, view, when - start, number)[0], when, number, "sim")


class LiveCopter:
    """The stand-in autopilot in a thread, hovering at `height`. Connect to `url`."""

    def __init__(self, height: float = 18.0, place: complex = 0j, key: str | None = None) -> None:
        self._port = Port(Mavlink("udpin:127.0.0.1:0", key=key))
        self.url = f"udpout:127.0.0.1:{self._port.port}"
        self.copter = Copter(Body(place, height, 0.0, wind=1 + 1j, error=0.1), self._port)
        self.lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._fly, daemon=True, name="copter")
        self._thread.start()

    def _fly(self) -> None:
        start = time.monotonic()
        while not self._stop.wait(STEP):
            with self.lock:
                while (behind := time.monotonic() - start - self.copter.time) > STEP / 4:
                    self.copter.advance(min(behind, 2 * STEP))

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._port.close()
