"""People, vehicles and unnamed moving things in metres, remembered after they leave the view."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _core
from ..arrays import Array

PERSON, VEHICLE, MOVER = range(3)
N, E, VN, VE, KIND, SEEN, HITS, MISSED, ERROR, SURE, RADIUS, WHOLE = range(12)
TOP_SPEED = np.array([3.0, 25.0, 3.0])  # by kind; how far one can have come since its last sighting
MOVING = np.array([0.5, 2.5, 0.5])  # m/s by kind; anything slower is the noise of the pose and the box
LOOK_AHEAD = 6.0  # seconds, about the time from a late abort to touchdown
MOST_AHEAD = 10.0
GROWTH, MOST_GROWTH = 0.3, 1.5  # m/s and metres, for the zone of someone unseen
MEMORY = np.array([60.0, 20.0, 3.0])  # seconds out of view, by kind
MOVING_MEMORY = 25.0
PATIENCE = 2.0  # seconds that a well-seen hazard may go missing in plain view


class Sightings(NamedTuple):
    """One frame's hazards, a row each."""

    places: Array
    kinds: Array
    errors: Array  # metres
    sure: Array
    radii: Array  # metres beyond the width of one person, as of a huddle in one box or a bus
    whole: Array  # not cut by the edge of the picture


@dataclass(frozen=True)
class Zones:
    """Where each hazard is and may soon be: a segment, with a width that stands for what is not known."""

    starts: Array
    ends: Array
    doubt: Array
    radii: Array
    kinds: Array
    sure: Array  # the rest are faint sightings: worth keeping away from, but no reason to abort


class Hazards:
    def __init__(self) -> None:
        self._rows = np.zeros((0, 12))
        self._time = 0.0

    def update(self, time: float, seen: Sightings, visible: Callable[[Array], Array]) -> None:
        """Take one frame's sightings. `visible` says at which places a hazard would have been found."""
        places, kinds, errors, sure, radii, whole = seen
        rows, dt, self._time = self._rows, time - self._time, time
        age, kind = time - rows[:, SEEN], rows[:, KIND].astype(int)
        expected = rows[:, :2] + rows[:, VN : VE + 1] * np.minimum(age, 2)[:, None]
        reach = 1.0 + rows[:, ERROR] + TOP_SPEED[kind] * np.minimum(age, 0.5) * np.where(rows[:, HITS] > 2, 0.3, 1)
        partner = _core.associate(_as_boxes(expected, reach, kind), _as_boxes(places, 1.0, kinds), 2.0)
        found, index = partner >= 0, partner[partner >= 0]

        # An alpha-beta filter, whose gains start as those of a line fit and settle to a memory of about a second.
        since, hits = np.maximum(age[index], 1e-3)[:, None], rows[index, HITS][:, None] + 1
        alpha = np.maximum(2 * (2 * hits - 1) / (hits * (hits + 1)), 1 - np.exp(-since / 0.35))
        beta = np.minimum(alpha**2 / (2 - alpha) / since, 1.5)
        # As a known hazard slides out of the picture, the middle of what is left of it only seems to move.
        leaving = ~whole[found] & (rows[index, WHOLE] > 2)
        alpha[leaving], beta[leaving] = 0.1, 0
        rows[index, WHOLE] += whole[found]
        surprise = places[found] - expected[index]
        rows[index, :2] = expected[index] + alpha * surprise
        rows[index, VN : VE + 1] += beta * surprise
        speed = np.hypot(rows[:, VN], rows[:, VE])
        rows[:, VN : VE + 1] *= (TOP_SPEED[kind] / np.maximum(speed, TOP_SPEED[kind]))[:, None]
        rows[:, MISSED] += dt * visible(expected)
        rows[index, SEEN], rows[index, MISSED], rows[index, ERROR] = time, 0, errors[found]
        rows[index, HITS] += 1
        rows[index, RADIUS] += 0.3 * (radii[found] - rows[index, RADIUS])
        rows[index, SURE] = np.maximum(rows[index, SURE], sure[found])

        born = np.zeros((int((~found).sum()), 12))
        born[:, :2], born[:, KIND], born[:, ERROR], born[:, SEEN], born[:, HITS] = (
            places[~found],
            kinds[~found],
            errors[~found],
            time,
            1,
        )
        born[:, SURE], born[:, RADIUS] = sure[~found], radii[~found]
        # A thing that was barely seen is soon forgotten.
        proof = np.minimum(rows[:, HITS] / 6, 1)
        memory = np.minimum(MEMORY[kind], np.where(_moving(rows), MOVING_MEMORY, np.inf)) * proof
        kept = (rows[:, MISSED] <= np.maximum(PATIENCE * proof, 1.5 * dt)) & (
            time - rows[:, SEEN] <= np.maximum(memory, dt)
        )
        self._rows = np.concatenate([rows[kept], born])

    def zones(self) -> Zones:
        """A person counts from the first sighting. An unnamed thing has to be seen to travel."""
        rows = self._rows[(self._rows[:, KIND] != MOVER) | _moving(self._rows)]
        age = self._time - rows[:, SEEN]
        ahead = np.minimum(age + LOOK_AHEAD, MOST_AHEAD) * (_moving(rows) & (rows[:, KIND] != MOVER))
        doubt = np.minimum(rows[:, ERROR] + GROWTH * age * (rows[:, KIND] == PERSON), MOST_GROWTH)
        return Zones(
            rows[:, :2],
            rows[:, :2] + rows[:, VN : VE + 1] * ahead[:, None],
            doubt,
            rows[:, RADIUS],
            rows[:, KIND].astype(int),
            rows[:, SURE] > 0,
        )

    def people(self) -> Array:
        return self._rows[(self._rows[:, KIND] == PERSON) & (self._rows[:, HITS] > 1) & (self._rows[:, SURE] > 0), :2]


def _moving(rows: Array) -> Array:
    least = MOVING[rows[:, KIND].astype(int)] + rows[:, RADIUS]
    return np.asarray((np.hypot(rows[:, VN], rows[:, VE]) > least) & (rows[:, HITS] > 2))


def _as_boxes(places: Array, reach: Array | float, kinds: Array) -> Array:
    """Unit boxes, so that the tracker's kernel pairs them by distance alone."""
    return np.column_stack([places - 0.01, places + 0.01, np.broadcast_to(reach, len(places)), kinds])
