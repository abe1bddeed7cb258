"""Checks a rangefinder against the autopilot.

A true beam grows by what the aircraft climbs, so the level that it gives stays put. One that rests on a slung load, a
leg or a dirty window keeps its length, and its level travels with the aircraft.
"""

import math

from msgspec import Struct

from ..records import NEVER

STEADY_SECONDS = 0.3  # without a jump, before a reading is used
JUMP_METRES = 0.5  # a change from one reading to the next is a jump beyond this,
JUMP_SHARE = 0.03  # and this share of the beam's length
JUMP_MEMORY = 3.0  # seconds
MOST_JUMPS = 3.5  # lately; a beam with more is too noisy to use even between them
TEST_METRES = 1.0  # of climb or descent, over which the beam is judged
FOLLOWS = 0.35  # of that, the most that a true beam's level changes by
STUCK = 0.7  # and the least that a stuck one's does


class Rangefinder(Struct):
    level: float = 0.0  # of the ground in metres down, by the last reading
    steady_since: float = NEVER
    jumps: float = 0.0  # each fades over JUMP_MEMORY
    read_at: float = NEVER
    test_down: float | None = None  # where the aircraft was when the present test began
    test_level: float = 0.0
    proven: bool = False  # it has followed the autopilot, and not jumped since
    stuck: bool = False
    dragged: float = 0.0  # metres that its level moved in the last test
    offset: float = 0.0  # metres that it has been found to read short by, since it last jumped

    @property
    def noisy(self) -> bool:
        return self.jumps > MOST_JUMPS

    def read(self, now: float, down: float, length: float | None) -> float | None:
        """The ground's level by this reading, unless the rangefinder is unsteady, noisy or stuck."""
        if length is None:
            self.test_down = None
            self.proven = False
            return None
        jumped = abs(down + length + self.offset - self.level) > JUMP_METRES + JUMP_SHARE * length
        self.jumps = self.jumps * math.exp((self.read_at - now) / JUMP_MEMORY) + jumped
        self.read_at = now
        if jumped:
            self.offset = 0.0
        level = down + length + self.offset
        if self.test_down is None or jumped or self.noisy:
            self.steady_since = now
            self.proven = False
            self._begin_test(down, level)
        elif abs(sunk := down - self.test_down) >= TEST_METRES:
            self.dragged = level - self.test_level
            self.proven = abs(self.dragged / sunk) < FOLLOWS
            self.stuck = not self.proven and (self.stuck or self.dragged / sunk > STUCK)
            self._begin_test(down, level)
        self.level = level
        return None if self.stuck or now - self.steady_since < STEADY_SECONDS else level

    def correct(self, metres: float) -> None:
        self.offset += metres
        self.level += metres
        self.test_level += metres

    def shift(self, down: float) -> None:
        self.level += down
        self.test_level += down
        if self.test_down is not None:
            self.test_down += down

    def _begin_test(self, down: float, level: float) -> None:
        self.test_down = down
        self.test_level = level
