"""What alight publishes. One schema serves ZeroMQ, shared memory and `--json`; see docs/messages.md."""

import time
from collections import Counter
from typing import Literal

from msgspec import Struct

Box = tuple[float, float, float, float]


class Position(Struct, frozen=True):
    lat: float
    lon: float
    alt: float | None = None  # above sea level


class Circle(Position, frozen=True, kw_only=True):
    """Somewhere within `radius` metres of here."""

    radius: float


class Object(Struct, gc=False):
    label: str
    score: float
    box: Box
    track: int | None = None
    position: Position | None = None


class Group(Struct):
    count: int
    box: Box
    position: Position | None = None
    density: float | None = None  # people a square metre


class Crowd(Struct):
    present: bool | None  # None from a model that knows nothing of people
    count: int | None
    clustering: float | None
    groups: list[Group]
    score: float | None = None  # these two come from a crowd network, which judges the picture and counts nobody
    risk: list[list[int]] | None = None


class Site(Struct, frozen=True):
    north: float
    east: float
    lat: float | None
    lon: float | None


class Message(Struct, kw_only=True, tag_field="topic", tag=str.lower):
    v: int = 1
    seq: int = 0
    time: float = 0.0

    @property
    def topic(self) -> str:
        return type(self).__name__.lower()


class Detections(Message):
    camera: str
    source: str
    frame: int
    size: tuple[int, int]
    objects: list[Object]
    crowd: Crowd
    blind: str | None = None  # why this frame shows nothing
    carried: bool = False


class Alert(Message):
    id: int
    kind: str
    state: Literal["raised", "cleared"]
    camera: str
    source: str | None
    frame: int | None
    position: Position | None
    track: int | None = None  # the rest are a drone's
    bearing: float | None = None  # clockwise from the nose
    true_bearing: float | None = None
    elevation: float | None = None
    closing: bool | None = None


class Gimbal(Message):
    mode: Literal["follow", "landing", "released"]
    camera: str | None
    track: int | None
    pitch: float | None  # up from the horizon
    yaw: float | None  # clockwise from the nose
    control: bool  # whether a gimbal's driver should obey


class Landing(Message):
    state: str
    reason: str
    site: Site | None


class Obstacle(Struct):
    track: int | None
    label: str
    left: float  # degrees clockwise from the nose
    right: float
    contact: float | None  # seconds, if it is seen to grow
    distance: float | None  # only where it is measured


class Sector(Struct):
    bearing: float  # of its middle, clockwise from the nose
    free: bool


class Advice(Message):
    camera: str
    frame: int | None
    linear: tuple[float, float, float]  # forward, right, down
    angular: tuple[float, float, float]  # roll, pitch and yaw, in degrees a second
    contact: float | None  # the least of the obstacles that are in the way
    sectors: list[Sector]
    obstacles: list[Obstacle]
    blind: str | None = None
    control: bool = False  # whether it may be flown


class Chart(Struct):
    """The ground map, in metres north and east of the autopilot's origin."""

    aircraft: tuple[float, float]
    heading: float
    height: float | None
    corner: tuple[float, float]  # the middle of the first cell; rows go north and columns east
    cell: float
    ground: bytes  # a grey PNG: 0 unseen, 85 unsafe, 170 bare, 255 grass
    people: list[tuple[float, float, float, float]]  # where each is, and where they are heading
    keep_out: float  # around that line
    site: tuple[float, float] | None
    site_problem: str | None
    site_outline: list[tuple[float, float]]  # in the frame's pixels
    clearance: float


class Preview(Message):
    """A clean picture, and all that is needed to draw on it."""

    found: Detections
    clock: float  # of capture, on the board's monotonic clock
    data: bytes  # JPEG, which may be smaller than the frame
    risk: bytes | None = None  # a grey PNG
    chart: Chart | None = None


class Rate(Struct):
    fps: float
    latency: float | None


class Status(Message):
    health: Literal["starting", "ok", "degraded"]
    problems: list[str]
    fps: float
    latency: float | None
    temperature: float | None
    alerts: list[Alert]
    landing: str
    control: bool
    autopilot: str | None
    position: Position | None
    request: str | None = None  # the address that takes requests
    cameras: dict[str, Rate] = {}  # by role; `fps` and `latency` above are the first camera's
    throttled: bool | None = None
    shed: list[str] = []
    reason: str = ""  # the landing's
    site: Site | None = None
    ticks: int = 0
    late_ticks: int = 0
    clock: float = 0.0  # the board's monotonic clock


class Summary(Message):
    """For a thin link."""

    health: str
    problem: str | None
    landing: str
    position: tuple[float, float] | None
    site: tuple[float, float] | None
    alerts: list[tuple[int, str, str, tuple[float, float] | None]]  # id, kind, state, position


class Flight(Message):
    seed: int
    landed: bool
    seconds: float
    aborts: int
    touchdown: tuple[float, float] | None
    nearest_person: float | None
    nearest_seen_person: float | None  # of those who were in view for three frames above the commit height
    safe_ground: bool | None
    abort_delay: float | None  # from the second frame that shows a walk-in to the first command to climb
    reason: str
    conditions: dict[str, float | bool]
    blind_nearest_person: float | None  # had the aircraft come straight down from the trigger
    blind_safe_ground: bool | None
    condition: str = "plain"
    called_clear: bool = False
    climbed: float = 0.0  # the most metres of true altitude above the trigger's
    commit_height: float | None = None  # the true one
    blind_metres: float = 0.0  # flown level while the camera really showed nothing
    lowest_abort_height: float | None = None
    failures: list[str] = []


class Pursuit(Message):
    seed: int
    rate: float  # degrees a second at which the intruder crossed
    delay: float  # from capture to result
    alert_seconds: float | None  # from its first whole frame in view
    alerts: int
    centred: float  # the share of frames, from the alert on, with it in the central third


class Passage(Message):
    seed: int
    collided: bool
    reached: bool
    seconds: float
    clearance: float  # the least, from the rotor tips
    straight_collided: bool  # had it flown straight to the goal


SHARED = tuple(kind.__name__.lower() for kind in (Detections, Alert, Gimbal, Landing, Advice, Status))
TOPICS = (*SHARED, "summary", "preview")  # the last two are not in shared memory


class Stamper:
    """Gives each message its time, and its number within its topic."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def stamp(self, message: Message) -> Message:
        message.seq = self._counts[message.topic]
        message.time = message.time or time.time()
        self._counts[message.topic] += 1
        return message
