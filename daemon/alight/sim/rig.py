"""alight, the stand-in autopilot and a world, in one process and on simulated time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..cameras.frame import Frame
from ..config import Config
from ..daemon.flight_side import TICK, FlightSide
from ..daemon.vision import Vision
from ..geometry.view import View, rotation
from ..links.mavlink.autopilot import Autopilot
from ..links.mavlink.wire import Message, mavlink
from ..messages import Message as Published
from ..perception.detect import Detector
from ..records import Command
from .actors import Actor
from .body import Body
from .copter import Copter
from .live import SIZE
from .render import render
from .world import World


class Pipe:
    """One end of a MAVLink link in memory."""

    def __init__(self, other: "Pipe | None" = None) -> None:
        self._queue: list[Message] = []
        self.other: Pipe = other or Pipe(self)

    def send(self, message: Message, system: int, component: int) -> None:
        message._header = mavlink.MAVLink_header(message.get_msgId(), srcSystem=system, srcComponent=component)
        self.other._queue.append(message)

    def receive(self) -> list[Message]:
        messages, self._queue = self._queue, []
        return messages


@dataclass
class Board:
    """The camera and computer as they really are, which is not quite what the config says."""

    fps: float = 10.0
    work: float = 0.03  # seconds from a frame's arrival to its result
    delay: float = 0.05  # seconds from exposure to arrival
    mount: tuple[float, float, float] = (0.0, -90.0, 0.0)
    fov: float = 80.0
    spoil: Callable[[Array], Array | None] = lambda picture: picture


class Rig:
    def __init__(self, config: Config, detector: Detector, world: World, body: Body, board: Board) -> None:
        self.config, self.world, self.body, self.board = config, world, body, board
        wire = Pipe()
        self.copter = Copter(body, wire.other)
        self.published: list[Published] = []
        self.flight = FlightSide(config, Autopilot(wire, config), self.published.append, 0.0)
        self.vision = Vision(config, detector, live=True)
        self.alive = True  # whether alight runs
        self.commands: list[Command] = []  # of the last tick
        self.shown: list[Actor] | None = None  # who is in the frame taken at the last tick, if one was
        self._frames: deque[tuple[float, Frame]] = deque()
        self._number, self._next_frame = 0, 0.0

    @property
    def time(self) -> float:
        return self.copter.time

    def advance(self) -> None:
        self.copter.advance(TICK)
        self.world.advance(TICK)
        self.shown, self.commands = None, []
        if self.time >= self._next_frame:
            self._next_frame += 1 / self.board.fps
            self._capture()
        if not self.alive:
            return
        while self._frames and self._frames[0][0] <= self.time:
            seen = self.vision.perceive(self._frames.popleft()[1])
            vision_request = self.flight.vision_request(self.time, self.config.camera.role)
            self.flight.see(self.vision.place(seen, vision_request), self.time)
        self.commands = self.flight.tick(self.time)

    def _picture(self) -> Array | None:
        body, board = self.body, self.board
        view = View.of(
            (body.place.real, body.place.imag, body.down), rotation(*body.attitude), board.mount, SIZE, board.fov
        )
        self.world.watch_aircraft(view, body.level, np.array([body.velocity.real, body.velocity.imag, body.sink]))
        if not self.alive or body.height <= self.config.landing.commit_height / 2:
            return None
        picture, boxes = render(self.world.ground, self.world.actors, view, body.level, self._number)
        self.shown = [actor for actor, box in boxes if (np.abs(box[:2] + box[2:] - SIZE) < SIZE).all()]
        return picture

    def _capture(self) -> None:
        if (picture := self._picture()) is None:
            return
        arrival, self._number = self.time + self.board.delay, self._number + 1
        if (spoiled := self.board.spoil(picture)) is not None:
            self._frames.append(
                (arrival + self.board.work, Frame(spoiled, arrival - self.config.camera.delay, self._number, "sim"))
            )
