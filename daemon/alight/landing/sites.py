"""Judges places to land, from the ground map and the hazards on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..config import Landing
from ..geometry.plane import fence_margin, route_in_fence, to_segments
from ..records import FENCE_MARGIN, GROUND, LIVING, Point, Verdict, Zone
from .ground_map import BARE, CELL, GRASS, MEMORY, ODD, ROAD, GroundMap, Patch, cells_in
from .hazards import MOST_GROWTH, PERSON, Zones

# A place is chosen by stricter limits than it is kept by, so that noise does not undo a choice.
CHOOSE_SURENESS, KEEP_SURENESS = 0.5, 0.25
CHOOSE_SPARE, ROUTE_SPARE = 0.25, 1.0  # metres
KEEP_OUT = 2.5  # metres from a vehicle or an unnamed moving thing
OVERFLIGHT = 3.0  # metres that a route keeps from people
ROOMY, LONELY = 6.0, 14.0  # more metres than these, of ground and from people, add nothing
ROAMING = 22.0  # metres to keep from walkers if it can, as they may turn back once out of view
RANGE, SPACING, OFFERED, TRIED = 45.0, 3.0, 6, 24
BREACH = 1000.0  # the cost of leaving the fence, whose failsafe would end the landing
BLOCK = 3  # cells; one candidate comes from each square of these
PROBLEMS = (*LIVING, "outside the fence", "ground not seen", *GROUND)


@dataclass(frozen=True)
class Judge:
    time: float
    here: Array
    ground: GroundMap
    zones: Zones
    fence: tuple[Zone, ...]
    settings: Landing

    def check(self, place: Point) -> Verdict:
        """Whether a place that was chosen is still good."""
        point = np.array([place])
        patch = self.ground.patch(self.time, point[0], ROOMY + self.settings.clearance + 2, KEEP_SURENESS)
        cell = np.round((point - patch.corner) / CELL).astype(int)
        if (cell < 0).any() or (cell >= patch.age.shape).any():
            patch = Patch(point[0], np.zeros((1, 1)), np.zeros((1, 1, 4), np.float32), np.full((1, 1), np.inf))
            cell = np.zeros((1, 2), int)
        costs, problems, in_view = self._assess(patch, cell, point, choosing=False)
        return self._verdict(place, costs[0], problems[0], in_view[0])

    def rank(self) -> tuple[Verdict, ...]:
        """The best few places, well apart. When none is safe, the least bad."""
        patch = self.ground.patch(self.time, self.here, RANGE, CHOOSE_SURENESS)
        rows, columns = (side // BLOCK for side in patch.age.shape)
        blocks = patch.clearance[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
        best = blocks.swapaxes(1, 2).reshape(rows * columns, BLOCK * BLOCK).argmax(1)
        cells = np.indices((rows, columns)).reshape(2, -1).T * BLOCK + np.column_stack(np.divmod(best, BLOCK))
        cells = cells[patch.age[tuple(cells.T)] < MEMORY]
        points = patch.corner + cells * CELL
        costs, problems, in_view = self._assess(patch, cells, points, choosing=True)
        verdicts: list[Verdict] = []
        while (
            len(verdicts) < TRIED and sum(each.route_clear for each in verdicts) < OFFERED and np.isfinite(costs).any()
        ):
            index = costs.argmin()
            verdicts.append(
                self._verdict(tuple(points[index].tolist()), costs[index], problems[index], in_view[index], ROUTE_SPARE)
            )
            costs[np.hypot(*(points - points[index]).T) < SPACING] = np.inf
        return tuple(sorted(verdicts, key=lambda each: each.cost)[:OFFERED])

    def _assess(self, patch: Patch, cells: Array, points: Array, choosing: bool) -> tuple[Array, Array, Array]:
        """For each place: its cost, a row of flags for PROBLEMS, and whether this frame shows it."""
        settings, zones, at = self.settings, self.zones, tuple(cells.T)
        span = cells_in(settings.clearance)
        under = cv2.blur(patch.layers, (span, span))[at]
        wider = cells_in(settings.clearance + 1.0)
        doubt = 1 - cv2.blur(patch.layers[..., GRASS] + patch.layers[..., BARE], (wider, wider))[at]
        around = cv2.blur(
            (patch.age < MEMORY).astype(np.float32),
            (cells_in(settings.person_distance),) * 2,
            borderType=cv2.BORDER_CONSTANT,
        )[at]
        clearance, age = patch.clearance[at], patch.age[at]
        # By the time it matters a kept site is right below, where the map shares much of the position's error.
        needed = settings.clearance + (CHOOSE_SPARE if choosing else -settings.position_error / 2)
        cramped = np.maximum(needed - clearance, 0)

        distances, person = (
            to_segments(points, zones.starts, zones.ends) - zones.radii,
            (zones.kinds == PERSON) & zones.sure,
        )
        walkers = distances[:, person & (zones.starts != zones.ends).any(1)].min(1, initial=np.inf)
        faint = distances[:, (zones.kinds == PERSON) & ~zones.sure].min(1, initial=np.inf)
        # The zone of someone unseen grows to person_distance, so a choice that keeps that much is not undone by growth.
        slack = CHOOSE_SPARE if choosing else zones.doubt[person] - MOST_GROWTH
        nearest = (distances[:, person] - slack).min(1, initial=np.inf)
        crowded = np.maximum(settings.person_distance - nearest, 0)
        other = (distances[:, (zones.kinds != PERSON) & zones.sure] - ROUTE_SPARE * choosing).min(1, initial=np.inf)
        fenced = fence_margin(self.fence, points) < FENCE_MARGIN

        flags = (
            crowded > 0,
            other < KEEP_OUT,
            fenced,
            age >= MEMORY,
            (cramped > 0) & (under[:, ODD] > 0.02),
            cramped > 0,
        )
        wish = (
            0.08 * np.hypot(*(points - self.here).T)
            + 4.0 * (1 - under[:, GRASS])
            + 50.0 * doubt
            + 1.0 * np.maximum(ROOMY - clearance, 0)
            + 3.0 * np.maximum(2 * settings.clearance - clearance, 0)
            + 0.7 * np.maximum(LONELY - distances[:, person].min(1, initial=np.inf), 0)
            + 0.6 * np.maximum(ROAMING - walkers, 0)
            + 4.0 * np.maximum(settings.person_distance - faint, 0)
            + 2.0 * (1 - around)
        )
        # Forced to choose, lose the aircraft and not a person: trees before a road, a road before people.
        harm = (
            30 * (cramped > 0)
            + 20 * cramped
            + 80 * under[:, ROAD] * (cramped > 0)
            + 100 * (age >= MEMORY)
            + 80 * flags[1]
            + BREACH * fenced
        )
        # The outermost metre around a person is margin, and worth less than the aircraft.
        harm += 25 * crowded + 150 * (crowded > 1) + 60 * np.maximum(crowded - 1, 0)
        return wish + harm, np.column_stack(flags), age == 0

    def _verdict(self, place: Point, cost: float, problems: Array, in_view: bool, spare: float = 0.0) -> Verdict:
        people = self.zones.starts[(self.zones.kinds == PERSON) & self.zones.sure]
        passing = to_segments(people, self.here, np.array(place))[:, 0]
        # From above someone, any way that leads off them is clear.
        allowed = np.minimum(OVERFLIGHT, np.hypot(*(people - self.here).T) - 1.5) + spare
        clear, inside = bool((passing >= allowed).all()), route_in_fence(self.fence, tuple(self.here), place)
        problem = PROBLEMS[problems.argmax()] if problems.any() else None
        return Verdict(
            place, float(cost) + 25 * (not clear) + BREACH * (not inside), problem, clear and inside, bool(in_view)
        )
