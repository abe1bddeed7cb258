"""People, vehicles and unnamed moving things in metres, remembered after they leave the view.

Only a good look at empty ground, or time, removes one. Doubt can only widen the zone around it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import _core
from ..arrays import Array
from .observation import Kind

SIGHTING = np.dtype(
    [
        ("place", "<f8", 2),
        ("kind", "u1"),
        ("sure", "?"),  # the rest are faint: worth keeping away from, but no reason to abort
        ("whole", "?"),  # not cut by the edge of the picture
        ("error", "<f8"),  # metres
        ("radius", "<f8"),  # metres beyond the width of one person, as of a huddle in one box, or a bus
        ("seen_from", "<f8", 2),  # the camera's place
    ]
)
TRACK = np.dtype(
    [
        *SIGHTING.descr,
        ("velocity", "<f8", 2),
        ("placed_at", "<f8"),  # when it was at `place`
        ("seen_at", "<f8"),
        ("watched", "<f8"),  # seconds in view
        ("travelled", "<f8"),  # of those, the seconds since it last stood still
        ("sightings", "<i8"),
        ("whole_sightings", "<i8"),
        ("missed", "<f8"),  # seconds for which its place has been in plain view, and empty
        ("empty_looks", "<i8"),  # and frames
        ("widened", "<f8"),  # metres added to its zone by doubt in the pose or the height
    ]
)

# These three are by kind.
TOP_SPEED = np.array([5.0, 25.0, 3.0])  # m/s
LEAST_SPEED = np.array([0.5, 2.5, 0.5])  # anything slower is the noise of the pose and the box
MEMORY = np.array([60.0, 20.0, 3.0])  # seconds out of view

MOVING_MEMORY = 30.0
BELIEVED_AFTER = 1.0  # seconds in view; what was seen for less is forgotten sooner, in proportion
LEAST_BELIEF = 0.1
PATIENCE = 2.0  # seconds that a believed hazard may go missing in plain view
LEAST_EMPTY_LOOKS = 3
ESTABLISHED = 3  # sightings, from which a velocity means something
FORESIGHT = 6.0  # seconds for which a way can be foretold, for each that it was seen to be kept to
LEAST_FORESIGHT = 3.0
MOST_FORESIGHT = 24.0
GROWTH = 0.3  # m/s, of the zone of someone unseen
MOST_GROWTH = 1.5  # metres
MOST_WIDENING = 5.0

MATCH_METRES = 1.0
MATCH_SECONDS = 0.5  # at top speed, or a frame's period if that is longer
SWERVE = 0.2  # of its top speed, by which an established track can differ from its prediction
COAST_SECONDS = 2.0  # the most that one prediction runs for
SETTLE_SECONDS = 0.35  # of the filter
MOST_VELOCITY_GAIN = 1.5
LEAVING_GAIN = 0.1
RADIUS_GAIN = 0.3


@dataclass(frozen=True)
class Zones:
    """Where each hazard was last placed, and how it was moving."""

    places: Array
    velocities: Array  # zero for those that stand, and those whose way cannot be foretold
    ages: Array  # seconds since it was at its place
    foresight: Array  # seconds from then, beyond which its way is a guess
    growth: Array  # metres, up to MOST_GROWTH, for what is not known of its place
    radii: Array
    kinds: Array
    sure: Array

    @property
    def people(self) -> Array:
        return np.asarray((self.kinds == Kind.PERSON) & self.sure)

    def ahead(self, seconds: Array | float) -> Array:
        """Where each will be so long from now, if it keeps on."""
        return np.asarray(self.places + self.velocities * np.minimum(self.ages + seconds, self.foresight)[:, None])


class Hazards:
    def __init__(self, stored: bytes = b"") -> None:
        self._tracks = np.frombuffer(stored, TRACK).copy()

    def stored(self) -> bytes:
        return self._tracks.tobytes()

    def update(self, time: float, period: float, sightings: Array, in_plain_view: Callable[[Array], Array]) -> None:
        """Take one frame's sightings. It stands for `period` seconds, however long ago the one before it was."""
        tracks = self._tracks[time - self._tracks["seen_at"] <= _memory(self._tracks)]
        coasted = np.minimum(time - tracks["placed_at"], COAST_SECONDS)
        expected = tracks["place"] + tracks["velocity"] * coasted[:, None]
        partner = _match(tracks, expected, sightings, time, period)
        known = partner >= 0
        found = partner[known]

        missing = in_plain_view(expected)
        missing[found] = False
        tracks["missed"] += period * missing
        tracks["empty_looks"] += missing
        # A walker who is no longer here has walked on, perhaps out of the picture.
        walked_on = missing & _moving(tracks)
        tracks["place"][walked_on] = expected[walked_on]
        tracks["placed_at"][walked_on] += coasted[walked_on]

        tracks[found] = _corrected(tracks[found], expected[found], sightings[known], time, period)
        gone = (tracks["missed"] > PATIENCE * _belief(tracks)) & (tracks["empty_looks"] >= LEAST_EMPTY_LOOKS)
        self._tracks = np.concatenate([tracks[~gone], _born(sightings[~known], time, period)])

    def widen(self, metres: float) -> None:
        """Until each is seen again."""
        self._tracks["widened"] = np.maximum(self._tracks["widened"], min(metres, MOST_WIDENING))

    def shift(self, north: float, east: float) -> None:
        self._tracks["place"] += (north, east)
        self._tracks["seen_from"] += (north, east)

    def rescale(self, factor: float) -> None:
        """The height was out by this factor, so each may lie that much farther from where it was seen, or nearer."""
        moved = (self._tracks["place"] - self._tracks["seen_from"]) * (factor - 1)
        self._tracks["place"] += moved / 2
        self._tracks["widened"] = np.maximum(self._tracks["widened"], np.hypot(*moved.T).clip(0, 2 * MOST_WIDENING) / 2)

    def zones(self, now: float) -> Zones:
        """A person counts from the first sighting. An unnamed thing has to be seen to travel."""
        tracks = self._tracks[now - self._tracks["seen_at"] <= _memory(self._tracks)]
        tracks = tracks[(tracks["kind"] != Kind.MOVER) | _moving(tracks)]
        foretold = _moving(tracks) & (tracks["kind"] != Kind.MOVER)
        growth = tracks["error"] + GROWTH * (now - tracks["seen_at"]) * (tracks["kind"] == Kind.PERSON)
        return Zones(
            places=tracks["place"].copy(),
            velocities=tracks["velocity"] * foretold[:, None],
            ages=now - tracks["placed_at"],
            foresight=(FORESIGHT * tracks["travelled"]).clip(LEAST_FORESIGHT, MOST_FORESIGHT),
            growth=np.minimum(growth, MOST_GROWTH),
            radii=tracks["radius"] + tracks["widened"],
            kinds=tracks["kind"],
            sure=tracks["sure"],
        )

    def people(self) -> Array:
        """The places of those who count towards a crowd."""
        tracks = self._tracks
        counted = (tracks["kind"] == Kind.PERSON) & (tracks["sightings"] > 1) & tracks["sure"]
        return np.asarray(tracks["place"][counted])


def _belief(tracks: Array) -> Array:
    return np.asarray((tracks["watched"] / BELIEVED_AFTER).clip(LEAST_BELIEF, 1))


def _memory(tracks: Array) -> Array:
    longest = np.minimum(MEMORY[tracks["kind"]], np.where(_moving(tracks), MOVING_MEMORY, np.inf))
    return np.asarray(longest * _belief(tracks))


def _moving(tracks: Array) -> Array:
    least = LEAST_SPEED[tracks["kind"]] + tracks["radius"]
    return np.asarray((np.hypot(*tracks["velocity"].T) > least) & (tracks["sightings"] >= ESTABLISHED))


def _match(tracks: Array, expected: Array, sightings: Array, time: float, period: float) -> Array:
    """For each sighting, the index of its track, or -1."""

    def as_boxes(places: Array, reach: Array | float, kinds: Array) -> Array:
        """So small that the tracker's kernel pairs them by distance alone."""
        return np.column_stack([places - 0.01, places + 0.01, np.broadcast_to(reach, len(places)), kinds])

    seconds = np.minimum(time - tracks["seen_at"], max(MATCH_SECONDS, period))
    speed = TOP_SPEED[tracks["kind"]] * np.where(tracks["sightings"] >= ESTABLISHED, SWERVE, 1)
    reach = MATCH_METRES + tracks["error"] + speed * seconds
    return _core.associate(
        as_boxes(expected, reach, tracks["kind"]), as_boxes(sightings["place"], 1.0, sightings["kind"]), 2.0
    )


def _corrected(tracks: Array, expected: Array, sightings: Array, time: float, period: float) -> Array:
    """An alpha-beta filter, whose gains start as those of a line fit and settle to a memory of about a second."""
    since = np.maximum(time - tracks["seen_at"], 1e-3)
    count = tracks["sightings"] + 1
    place_gain = np.maximum(2 * (2 * count - 1) / (count * (count + 1)), 1 - np.exp(-since / SETTLE_SECONDS))
    velocity_gain = np.minimum(place_gain**2 / (2 - place_gain) / since, MOST_VELOCITY_GAIN)
    # As a known hazard slides out of the picture, the middle of what is left of it only seems to move.
    leaving = ~sightings["whole"] & (tracks["whole_sightings"] >= ESTABLISHED)
    place_gain[leaving] = LEAVING_GAIN
    velocity_gain[leaving] = 0

    surprise = sightings["place"] - expected
    velocity = tracks["velocity"] + velocity_gain[:, None] * surprise
    top_speed = TOP_SPEED[tracks["kind"]]
    tracks["place"] = expected + place_gain[:, None] * surprise
    tracks["velocity"] = velocity * (top_speed / np.maximum(np.hypot(*velocity.T), top_speed))[:, None]
    tracks["radius"] += RADIUS_GAIN * (sightings["radius"] - tracks["radius"])
    tracks["sure"] |= sightings["sure"]
    tracks["error"] = sightings["error"]
    tracks["seen_from"] = sightings["seen_from"]
    tracks["placed_at"] = tracks["seen_at"] = time
    tracks["watched"] += period
    tracks["sightings"] = count
    tracks["travelled"] = (tracks["travelled"] + period * ~leaving) * _moving(tracks)
    tracks["whole_sightings"] += sightings["whole"]
    tracks["missed"] = tracks["empty_looks"] = tracks["widened"] = 0
    return tracks


def _born(sightings: Array, time: float, period: float) -> Array:
    tracks = np.zeros(len(sightings), TRACK)
    for name in SIGHTING.names or ():
        tracks[name] = sightings[name]
    tracks["placed_at"] = tracks["seen_at"] = time
    tracks["watched"] = period
    tracks["sightings"] = 1
    return tracks
