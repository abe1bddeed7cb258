"""Finds a rangefinder that follows every climb and descent, and is still out by a fixed amount.

Only the picture can show that, by how it zooms in a climb or a descent. The picture can be wrong too, but then it is
out by a share of the height. So a gap between the two that is the same at every height is the rangefinder's.
"""

import numpy as np

from ..records import Record

KEPT = 8  # gaps
LEAST_GAPS = 3
OTHER_HEIGHT = 0.75  # the most that the lowest of their heights is of the highest
LEAST_OFFSET = 0.75  # metres
SIGNIFICANT = 3.0  # standard deviations
CLEAR_LEAD = 2.0  # in squared standard deviations, summed over the gaps


class Gap(Record, frozen=True):
    """How much lower the picture puts the ground than the beam does."""

    metres: float
    doubt: float
    height: float  # by the beam


def fixed_offset(gaps: list[Gap]) -> float | None:
    if len(gaps) < LEAST_GAPS:
        return None
    metres, doubts, heights = np.array([(gap.metres, gap.doubt, gap.height) for gap in gaps]).T
    if heights.min() >= OTHER_HEIGHT * heights.max():
        return None
    weights = doubts**-2
    offset = float(np.average(metres, weights=weights))
    if abs(offset) < max(SIGNIFICANT * weights.sum() ** -0.5, LEAST_OFFSET):
        return None
    share = np.sum(weights * heights * metres) / np.sum(weights * heights**2)
    misfit_if_fixed = np.sum(weights * (metres - offset) ** 2)
    misfit_if_a_share = np.sum(weights * (metres - share * heights) ** 2)
    misfit_by_chance = SIGNIFICANT**2 * (len(gaps) - 1)
    # Putting the ground lower brings the aircraft down among heads if it is wrong, so a near tie is not enough.
    lead = CLEAR_LEAD if offset > 0 else 0.0
    return offset if misfit_if_fixed < min(misfit_if_a_share - lead, misfit_by_chance) else None
