"""All that is known around the aircraft at one moment, for judging sites and routes by."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..config import Landing
from ..geometry.plane import to_segments
from ..geometry.view import View
from ..records import Point, Zone
from .ground_map import GroundMap
from .hazards import Zones

EDGE = 0.05  # of the picture; someone this near its edge may be cut off, and missed
LEAST_SHOWN = 0.7  # of the pixels around a place, for it to count as in view
CROWD_RADIUS = 5.0  # metres
LEAST_CROWD = 10  # people within it
OFF_CENTRE = 1.0  # metres from the aircraft to their middle


@dataclass(frozen=True)
class Footprint:
    """The ground that one frame covers."""

    view: View
    level: float
    usable: Array  # where in the picture a person would have been found

    def looks_at(self, places: Array) -> tuple[Array, Array]:
        """For each place: whether it is well inside the picture, and whether it is on a usable pixel there."""
        matrix = self.view.from_ground(self.level)
        mapped = places @ matrix[:, :2].T + matrix[:, 2]
        fractions = mapped[..., :2] / np.maximum(mapped[..., 2:], 1e-3) / self.view.size
        inside = (np.abs(fractions - 0.5) < 0.5 - EDGE).all(-1) & (mapped[..., 2] > 0)
        x, y = (fractions[inside] * self.usable.shape[::-1]).astype(int).T
        usable = np.zeros_like(inside)
        usable[inside] = self.usable[y, x]
        return inside, usable

    def in_plain_view(self, places: Array) -> Array:
        return self.looks_at(places)[1]


@dataclass(frozen=True)
class Surroundings:
    time: float
    here: Array
    ground: GroundMap
    zones: Zones
    footprint: Footprint | None  # of the last frame, if it showed the ground
    fence: tuple[Zone, ...]
    settings: Landing

    def metres_to_people(self, places: Array) -> Array:
        """From each place to the nearest person who is remembered."""
        people = self.zones.ahead(0.0)[self.zones.people]
        return np.asarray(to_segments(places, people, people).min(1, initial=np.inf))

    def people_near(self, place: Point | Array) -> bool:
        return bool(self.metres_to_people(np.array([place]))[0] < self.settings.person_distance)

    def crowd_all_round(self) -> Array:
        """Which zones make up the crowd all round the aircraft. None do if they are few, or mostly to one side."""
        offsets = self.zones.ahead(0.0) - self.here
        near = self.zones.people & (np.hypot(*offsets.T) < CROWD_RADIUS)
        surrounded = near.sum() >= LEAST_CROWD and np.hypot(*offsets[near].mean(0)) < OFF_CENTRE
        return np.asarray(near & surrounded)

    def shows(self, place: Point) -> bool:
        """Whether the last frame shows a place, and is not blind to much of what it covers around it."""
        if self.footprint is None or not self.footprint.in_plain_view(np.array([place]))[0]:
            return False
        height = self.footprint.level - self.footprint.view.position[2]
        inside, usable = self.footprint.looks_at(place + _SQUARE * min(self.settings.person_distance, height))
        return bool(usable.sum() >= LEAST_SHOWN * inside.sum())


_SQUARE = np.stack(np.meshgrid(*[np.linspace(-1, 1, 11)] * 2), -1).reshape(-1, 2)
