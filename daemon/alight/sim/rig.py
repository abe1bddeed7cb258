"""alight, the stand-in autopilot and a world, in one process and on simulated time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..arrays import Array
from ..cameras.frame import Frame
from ..config import Config
from ..daemon.flight_side import TICK, FlightSide
from ..daemon.vision import Vision
from ..links.mavlink.autopilot import Autopilot
from ..links.mavlink.wire import Message, mavlink
from ..messages import Landing
from ..messages import Message as Published
from ..perception.detect import Detector
from ..records import Command
from .actors import Actor
from .body import Body
from .copter import Copter
from .live import SIZE
from .pinhole import Pinhole
from .render import render
from .rotations import from_angles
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
        messages = self._queue
        self._queue = []
        return messages

    def waiting(self) -> list[Message]:
        return list(self._queue)


class Sight(Enum):
    """What the frames that reach alight really show."""

    GOOD = auto()
    POOR = auto()  # something, but so little that alight may call itself blind
    NOTHING = auto()


@dataclass
class Board:
    """The camera and computer as they really are, which is not quite what the config says."""

    fps: float = 10.0
    work: float = 0.03  # seconds from a frame's arrival to its result
    delay: float = 0.05  # seconds from exposure to arrival
    mount: tuple[float, float, float] = (0.0, -90.0, 0.0)
    fov: float = 80.0
    spoil: Callable[[Array], Array | None] = lambda picture: picture
    sight: Sight = Sight.GOOD
    intact: tuple[float, float, float, float] = (0, 0, *SIZE)  # the box of the drawn picture that `spoil` lets through


def _centred_in_picture(boxes: list[tuple[Actor, Array]]) -> list[Actor]:
    corners = np.reshape([box for _, box in boxes], (-1, 2, 2))
    middles = corners.mean(1)
    inside = ((middles > 0) & (middles < SIZE)).all(1)
    return [actor for (actor, _), shown in zip(boxes, inside, strict=True) if shown]


class Rig:
    def __init__(
        self, config: Config, detector: Detector, world: World, body: Body, board: Board, logged: bool = False
    ) -> None:
        self.config = config
        self.world = world
        self.body = body
        self.board = board
        self.detector = detector
        self._wire = Pipe()
        self.copter = Copter(body, self._wire.other)
        self.published: list[Published] = []
        self.landing = Landing("idle", "", None)  # the last that alight published
        self.log: list[tuple[float, str, object]] = []  # if `logged`: the time, topic and value of each record
        self._logged = logged
        self.flight = FlightSide(config, Autopilot(self._wire, config), self._publish, 0.0, self._record)
        self.vision = Vision(config, detector, live=True)
        self.each_tick: list[Callable[[], None]] = []
        self.view: Pinhole | None = None  # of the frame taken at the last tick, if one was
        self.alive = True  # whether alight runs
        self.commands: list[Command] = []  # of the last tick
        self.shown: list[Actor] | None = None  # who is in the frame taken at the last tick, if one was
        self._frames: deque[tuple[float, Frame]] = deque()
        self._number = 0
        self._next_frame = 0.0

    @property
    def time(self) -> float:
        return self.copter.time

    @property
    def sent(self) -> list[Message]:
        """What alight sent over MAVLink at the last tick."""
        return self._wire.other.waiting()

    def restart_vision(self) -> None:
        """The vision process dies with all that it holds, and a new one takes its place."""
        self._frames.clear()
        self.vision = Vision(self.config, self.detector, live=True)

    def _publish(self, message: Published) -> None:
        self.published.append(message)
        self._record(message.topic, message)
        if isinstance(message, Landing):
            self.landing = message

    def _record(self, topic: str, value: object) -> None:
        if self._logged:
            self.log.append((self.time, topic, value))

    def advance(self) -> None:
        for event in self.each_tick:
            event()
        self.copter.advance(TICK)
        self.world.advance(TICK)
        self.shown = None
        self.view = None
        self.commands = []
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
        body = self.body
        board = self.board
        position = body.place.real, body.place.imag, body.down
        view = Pinhole.mounted(position, from_angles(*body.attitude), board.mount, SIZE, board.fov)
        self.world.watch_aircraft(view, body.level, np.array([body.velocity.real, body.velocity.imag, body.sink]))
        if not self.alive or body.height <= self.config.landing.commit_height / 2:
            return None
        picture, boxes = render(self.world.ground, self.world.everything(), view, body.level, self._number)
        self.view = view
        self.shown = _centred_in_picture(boxes)
        return picture

    def _capture(self) -> None:
        if (picture := self._picture()) is None:
            return
        arrival = self.time + self.board.delay
        self._number += 1
        if (spoiled := self.board.spoil(picture)) is not None:
            self._frames.append(
                (arrival + self.board.work, Frame(spoiled, arrival - self.config.camera.delay, self._number, "sim"))
            )
