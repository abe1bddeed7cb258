"""One estimate of the ground's level, with its doubt, from three sources that can each be wrong.

The autopilot says how far the aircraft has risen or sunk, so it votes for the level staying as it was. The rangefinder
and the picture each measure the level. A measurement that disagrees is outvoted until the autopilot has borne its
source out: the rangefinder by following a climb or a descent, the picture by giving the same answer twice.
"""

import math

from msgspec import Struct, field

from ..records import NEVER, Aircraft, Observation, Point
from .beam_offset import KEPT, Gap, fixed_offset
from .parallax import Measurement, Parallax
from .rangefinder import Rangefinder

UNKNOWN = 100.0  # metres of doubt before any measurement
LEAST_DOUBT = 0.1
ROUGHNESS = 0.1  # square metres of doubt gained for each metre flown
NEW_GROUND = 2.0  # metres; a hover that wanders by less stays over the same ground
GATE = 3.0  # standard deviations within which two values agree
BEAM_DOUBT = 0.15  # metres
CANOPY_DOUBT = 0.5  # of the beam's length: over a tree or a roof it finds the top, which is not where people stand
LYING_BEAM_DOUBT = 1.5  # metres that a stuck rangefinder can have dragged the estimate before it was found out
NOISY_BEAM_DOUBT = 0.5  # metres, of an estimate that a noisy one fed before it was found out
KNOWN_SHARE = 0.15  # the doubt under which the height is good enough to map by: this share of it,
KNOWN_METRES = 0.3  # and this much more
LASTING_SECONDS = 1.0
PICTURES_TO_CONFIRM = 2
MOST_PICTURED = 1.35  # times the estimated height, beyond which the picture objects: 3 m, at the usual commit
LENS_HEIGHT = 0.1  # metres, with the aircraft on the ground
RESTING_DOUBT = 0.3


class HeightEstimator(Struct):
    level: float = 0.0  # of the ground, in metres down
    doubt: float = UNKNOWN
    revised_at: float = NEVER  # when the estimate was last overruled
    pictures_agreeing: int = 0  # since then
    pictured_level: float = -UNKNOWN  # by the picture's last measurement, however doubtful
    beam_has_agreed: bool = False  # since then, and while it was following the autopilot
    beam_overruled: bool = False  # whether the beam did that overruling, against a height that was known
    dissent: Measurement | None = None  # the picture's last measurement, if it was outvoted
    gaps: list[Gap] = []  # the picture's latest, from a beam that was proven all the while
    place: Point | None = None
    rangefinder: Rangefinder = field(default_factory=Rangefinder)
    parallax: Parallax = field(default_factory=Parallax)

    def height(self, down: float) -> float | None:
        """Above the ground, if that is known well enough to map by."""
        height = self.level - down
        return height if height > 0 and self.doubt < KNOWN_SHARE * height + KNOWN_METRES else None

    def rough_height(self, down: float) -> float | None:
        """However doubtful. It is no ground for calling anything clear, but a person must be placed somewhere."""
        return self.level - down if self.doubt < UNKNOWN and self.level > down else None

    def confirmed(self, now: float, down: float) -> bool:
        """Whether two sources have agreed for long enough to take a step that cannot be undone."""
        picture_objects = self.pictured_level - down > MOST_PICTURED * (self.level - down)
        # A wrong field of view spoils all that level flight measures alike, so old agreements can be metres out.
        by_picture = self.pictures_agreeing >= PICTURES_TO_CONFIRM and not picture_objects
        # A beam that was shortened on the picture's word cannot outvote the picture afterwards.
        beam_is_suspect = self.beam_overruled or self.rangefinder.offset < 0
        by_beam = self.beam_has_agreed and not (beam_is_suspect and picture_objects)
        return (by_picture or by_beam) and now - self.revised_at >= LASTING_SECONDS

    def hear(self, now: float, aircraft: Aircraft, open_below: bool) -> None:
        """Take one tick's telemetry."""
        if aircraft.position is None:
            return
        down = aircraft.position[2]
        self._cross_ground(aircraft.position[:2])
        if not aircraft.flying:
            self._adopt(now, Measurement(down + LENS_HEIGHT, RESTING_DOUBT))
            return
        was_stuck = self.rangefinder.stuck
        was_noisy = self.rangefinder.noisy
        level = self.rangefinder.read(now, down, aircraft.beam_length)
        if self.rangefinder.stuck and not was_stuck:
            self._distrust_beam()
        if self.rangefinder.noisy and not was_noisy:
            self.doubt = max(self.doubt, NOISY_BEAM_DOUBT)
        if level is not None:
            self._hear_beam(now, level, down, open_below)

    def see(self, observation: Observation) -> None:
        height = self.height(observation.pose.position[2]) if observation.pose else None
        measured = self.parallax.measure(observation, height)
        if measured is None:
            return
        self.pictured_level = measured.level
        self._check_offset(observation.time, measured)
        if self.doubt >= UNKNOWN:
            self._adopt(observation.time, measured)
        elif _agree(measured, Measurement(self.level, self.doubt)):
            self._blend(measured)
        elif self.rangefinder.proven and self.beam_has_agreed and self._beam_agrees():
            return  # two against one
        elif self.dissent and _agree(measured, self.dissent):
            self._adopt(observation.time, measured)
        else:
            self.dissent = measured
            return
        self.dissent = None
        self.pictures_agreeing += 1

    def shift(self, down: float) -> None:
        """The autopilot's frame has jumped, and the ground has not."""
        self.level += down
        self.pictured_level += down
        self.place = self.dissent = None
        self.rangefinder.shift(down)
        self.parallax.key = None

    def correct_beam(self, now: float, metres: float) -> None:
        self.rangefinder.correct(metres)
        self._adopt(now, Measurement(self.rangefinder.level, BEAM_DOUBT))
        self.gaps = []

    def _cross_ground(self, here: Point) -> None:
        flown = math.dist(here, self.place or here)
        if self.place is None or flown >= NEW_GROUND:
            self.doubt = math.sqrt(self.doubt**2 + ROUGHNESS * flown)
            self.place = here

    def _hear_beam(self, now: float, level: float, down: float, open_below: bool) -> None:
        measured = Measurement(level, BEAM_DOUBT)
        if self.height(down) is None:
            # A picture that has measured, however roughly, still has its vote.
            if not self.pictures_agreeing or self.rangefinder.proven or self._beam_agrees():
                self._adopt(now, measured)
        elif not open_below:
            self._blend(Measurement(level, CANOPY_DOUBT * (level - down) + BEAM_DOUBT + abs(level - self.level)))
        elif self._beam_agrees():
            self._blend(measured)
            if self.rangefinder.proven:
                self.beam_has_agreed = True
                self.dissent = None
        elif self.rangefinder.proven:
            self._adopt(now, measured)
            self.beam_overruled = True

    def _beam_agrees(self) -> bool:
        return _agree(Measurement(self.rangefinder.level, BEAM_DOUBT), Measurement(self.level, self.doubt))

    def _check_offset(self, now: float, measured: Measurement) -> None:
        beam = self.rangefinder
        if not (beam.proven and self._beam_agrees()):
            self.gaps = []
            return
        if not measured.vertical:
            return
        gap = Gap(measured.level - beam.level, measured.doubt, beam.level - measured.seen_from)
        self.gaps = [*self.gaps, gap][-KEPT:]
        if offset := fixed_offset(self.gaps):
            self.correct_beam(now, offset)

    def _distrust_beam(self) -> None:
        if self.pictures_agreeing or self.beam_has_agreed:
            self.doubt = max(self.doubt, min(LYING_BEAM_DOUBT, abs(self.rangefinder.dragged)) / GATE)
            self.level -= self.rangefinder.dragged * self._beam_agrees()
        else:
            self.doubt = UNKNOWN

    def _adopt(self, now: float, measured: Measurement) -> None:
        self.level = measured.level
        self.doubt = measured.doubt
        self.revised_at = now
        self.pictures_agreeing = 0
        self.beam_has_agreed = False
        self.beam_overruled = False
        self.dissent = None

    def _blend(self, measured: Measurement) -> None:
        gain = self.doubt**2 / (self.doubt**2 + measured.doubt**2)
        self.level += gain * (measured.level - self.level)
        self.doubt = max(self.doubt * math.sqrt(1 - gain), LEAST_DOUBT)


def _agree(one: Measurement, other: Measurement) -> bool:
    return abs(one.level - other.level) <= GATE * math.hypot(one.doubt, other.doubt)
