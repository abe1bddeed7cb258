"""The records that pass between stages. Times are seconds on the monotonic clock."""

import math
from enum import Enum
from typing import Any, Literal

from msgspec import Struct

from .messages import Detections, Position

Point = tuple[float, float]  # north, east
Vector = tuple[float, float, float]  # north, east, down
Series = tuple[tuple[float, ...], ...]  # rows of a time and then values, oldest first
Request = Literal["land", "cancel"]
NEVER = -1e9  # a time long ago, which JSON can hold
METRES_A_DEGREE = 111_319.5
FENCE_MARGIN = 3.0  # metres; more than ArduCopter's own, inside which it would stop short
ROLL, PITCH, THROTTLE, YAW = range(4)  # the order of `Aircraft.sticks`
STICK_CENTRE = 1500
STALE_PERIODS = 2.2
STALE_SLACK = 0.7  # seconds
SOONEST_STALE = 1.2
LATEST_STALE = 5.0


class Blindness(Enum):
    """Why a picture cannot show that ground is clear. The values are what people are told."""

    DARK = "too dark"
    BLANK = "blank picture"
    FROZEN = "frozen picture"  # even what is found in it is not there
    NO_DETAIL = "no detail in the picture"  # fog, a fouled lens, or calm water
    NO_POSE = "no pose for the picture"
    DISAGREES = "picture and motion disagree"
    NO_HEIGHT = "height unknown"  # so nothing in it can be laid on the map
    CAMERA_LOST = "camera lost"


class Record(Struct, frozen=True):
    pass


class Origin(Record, frozen=True):
    """Where on Earth the autopilot's local frame starts."""

    lat: float
    lon: float
    alt: float

    def locate(self, north: float, east: float, down: float | None = None) -> Position:
        lon = self.lon + east / (METRES_A_DEGREE * math.cos(math.radians(self.lat)))
        return Position(
            self.lat + north / METRES_A_DEGREE, (lon + 180) % 360 - 180, None if down is None else self.alt - down
        )

    def local(self, lat: float, lon: float) -> Point:
        east = ((lon - self.lon + 180) % 360 - 180) * math.cos(math.radians(self.lat))
        return (lat - self.lat) * METRES_A_DEGREE, east * METRES_A_DEGREE


class Zone(Record, frozen=True):
    """Part of a geofence: a polygon, or a circle around its one point."""

    inside: bool  # whether the aircraft must stay inside it, or outside
    points: tuple[Point, ...]
    radius: float = 0.0
    union: bool = False  # of the zones that have this and `inside`, being in any one is enough


class Aircraft(Record, frozen=True):
    """What the autopilot says of itself."""

    flying: bool
    mode: str  # "guided", "land", "hover" and "manual" mean the same on every autopilot
    position: Vector | None  # None if stale or not trusted by the autopilot
    velocity: Vector = (0.0, 0.0, 0.0)
    origin: Origin | None = None
    epoch: int = 0  # goes up when the local frame jumps
    frame_shift: Vector = (0.0, 0.0, 0.0)  # the sum of those jumps
    beam_length: float | None = None  # metres straight down, by a rangefinder that may be lying
    failsafe: int = 0  # how many failsafes are flying the aircraft
    battery_seconds: float | None = None
    sticks: tuple[int, ...] | None = None  # calibrated to run from 1000 to 2000; None without a working receiver
    mode_switch: int | None = None
    mode_age: float = 0.0  # seconds since the heartbeat that gave the mode
    silence: float = 0.0  # seconds since any message
    refusals: int = 0  # mode changes that it has turned down
    can_hold: bool = False  # it will land by itself if alight dies while holding it in the air
    can_steer: bool = False  # its own landing follows a target
    ceiling: float | None = None  # the geofence's, in metres down
    safe_point: Point | None = None  # the configured one, if the way there keeps inside the fence
    channels: tuple[int | None, ...] = ()  # RC channels 1 to 18; empty without a working receiver
    gimbal_rival: int | None = None  # 256 x system + component of whoever controls the gimbal, unless nobody or alight
    passed_modes: tuple[str, ...] = ()  # that came and went since the last tick
    keeping_safe: bool = False  # it is returning, landing or avoiding something by itself, whoever asked for that
    warning: bool = False  # it has raised its alarm, but no failsafe is known to be flying it

    @property
    def place(self) -> Position | None:
        return self.origin.locate(*self.position) if self.origin and self.position else None


class VisionRequest(Record, frozen=True):
    """From the flight side to the vision side."""

    aircraft: Aircraft | None = None
    positions: Series = ()  # north, east, down
    attitudes: Series = ()  # a quaternion for whatever carries the camera
    ground_level: float | None = None  # in metres down, if it is known
    rough_level: float | None = None  # the same, if it has been measured at all
    level_confirmed: bool = False
    landing: bool = False  # so the network must see every frame
    watched: bool = False  # someone wants previews
    recording: bool = False  # the flight log wants pictures


class Truth(Record, frozen=True):
    """A simulated autopilot's true state, for the `sim` camera alone."""

    time: float
    state: dict[str, Any]  # the fields of its MAVLink message
    origin: Origin | None
    gimbal: tuple[float, ...] | None = None  # its attitude, as a quaternion


class Target(Record, frozen=True):
    """A tracked object, by where it lies and how it looks from here."""

    track: int
    label: str
    direction: Vector
    size: float  # degrees, by the root of its area
    shape: float  # width for its height


class Outline(Record, frozen=True):
    """Something ahead, by the directions to its edges."""

    track: int | None
    label: str
    left: float  # degrees from north, or from the nose if the heading is not known
    right: float
    top: float  # metres up for each metre away
    bottom: float
    whole: tuple[bool, bool, bool, bool]  # for left, top, right and bottom: not cut by the picture's edge


class Follow(Record, frozen=True):
    """The operator's request. With no track, alight goes back to following any confirmed drone."""

    track: int | None = None
    camera: str | None = None
    stop: bool = False


class CameraPose(Record, frozen=True):
    """A `View` as plain numbers."""

    position: Vector
    axes: tuple[float, ...]  # a 3x3 matrix, row by row
    size: tuple[int, int]
    fov: float


class GroundPicture(Record, frozen=True):
    """What one frame shows of the ground, on grids that cover the picture. `landing.observation` packs and reads it."""

    terrain_shape: tuple[int, int]
    terrain: bytes  # for each cell, the chances of grass, bare ground and road, in 255ths
    mask_shape: tuple[int, int]
    usable: bytes  # a bit for each pixel in which a person would show
    odd: bytes  # a bit for each pixel that moves, has height, or differs from the ground around it
    hazards: bytes  # a row of `HAZARD_BOX` for each person, vehicle and unnamed moving thing


class Observation(Record, frozen=True):
    """All that the landing learns from one frame. In a landing, the flight log holds each one."""

    time: float  # of capture
    period: float = 0.0  # the usual seconds between frames, or 0 until that is measured
    blind: Blindness | None = None
    pose: CameraPose | None = None
    epoch: int = 0  # of the frame that the pose is in
    reach: float = 0.0  # metres along the lens, beyond which a person is too small to be found
    previous_time: float | None = None  # of the frame that `motion` starts from
    motion: tuple[float, ...] | None = None  # the ground's own homography, row by row, in fractions of the picture
    open_below: bool = True  # the middle of the picture is no tree or roof
    crowd_in_view: bool = False
    ground: GroundPicture | None = None  # None until the ground's level has been measured


class VisionResult(Record, frozen=True):
    """All that one frame gave."""

    detections: Detections
    time: float  # of capture
    period: float = 0.0  # the usual seconds between the frames that the network sees
    observation: Observation | None = None  # from a ground camera on a flying aircraft

    @property
    def frozen(self) -> bool:
        return self.detections.blind == Blindness.FROZEN.value


def stale_after(period: float) -> float:
    """Seconds from its capture until a frame says nothing of the present. A slow board is a frame behind at best."""
    return min(max(STALE_SLACK + STALE_PERIODS * period, SOONEST_STALE), LATEST_STALE)


class Command(Record, frozen=True, tag=True):
    pass


class Goto(Command, frozen=True):
    """One of a stream of nearby position setpoints."""

    position: Vector


class Relocate(Command, frozen=True):
    """Fly there and stay, with no stream to keep up."""

    position: Vector


class SteerTo(Command, frozen=True):
    """A target on the ground for the autopilot's own landing."""

    position: Vector


class SetMode(Command, frozen=True):
    mode: Literal["guided", "land", "pilot", "altitude", "hover"]


class LookDown(Command, frozen=True):
    pass


class TakeGimbal(Command, frozen=True):
    pass


class Aim(Command, frozen=True):
    pitch: float  # degrees up from the horizon
    yaw: float  # degrees clockwise from the nose


class FreeGimbal(Command, frozen=True):
    pass


class Sound(Command, frozen=True):
    """Warn those on the ground."""


class Say(Command, frozen=True):
    text: str
    urgent: bool = False


class Answer(Command, frozen=True):
    """To this tick's request."""

    result: Literal["started", "done", "busy", "refused"]
    reason: str


class Mention(Command, frozen=True):
    """A place, for a ground station that has only the telemetry radio."""

    what: str
    position: Position


class Ranges(Command, frozen=True):
    """Obstacles whose distance is measured: degrees from the nose to the left and right edge, and metres.

    With none, it only shows the autopilot that its obstacle sensor is alive.
    """

    spans: tuple[Vector, ...]


AnyCommand = Goto | Relocate | SteerTo | SetMode | LookDown | TakeGimbal | Aim | FreeGimbal | Sound | Say | Answer
