"""What a condition is, and what it has to work with: the simulator's truth, and what alight publishes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ...arrays import Array
from ...config import Config
from ..rig import Rig

TRIGGER_AT = 4.0  # seconds
SEEDS_A_ROUND = 9  # after which a plain flight's walk-in and frame rate repeat
MID_DESCENT = 6.0, 11.0  # the least and the most metres at which a fault strikes
Value = TypeVar("Value")
Severity = TypeVar("Severity", bound=float)


@dataclass
class Stage:
    """One flight, before its first tick."""

    rig: Rig
    seed: int
    notes: dict[str, float | bool]  # the `conditions` of the flight's message
    rng: np.random.Generator

    def choose(self, options: Sequence[Value]) -> Value:
        """Seeds take the options in turn, so that a few flights meet them all, both with a walk-in and without."""
        return options[(self.seed + self.seed // SEEDS_A_ROUND) % len(options)]

    def severity(self, name: str, options: Sequence[Severity]) -> Severity:
        chosen = self.choose(options)
        self.notes[name] = chosen
        return chosen

    @property
    def below(self) -> Array:
        """North and east of the aircraft."""
        return np.array([self.rig.body.place.real, self.rig.body.place.imag])

    def once(self, due: Callable[[], bool], event: Callable[[], None]) -> None:
        happened = False

        def check() -> None:
            nonlocal happened
            if not happened and due():
                happened = True
                event()

        self.rig.each_tick.append(check)

    def after(self, seconds: float, event: Callable[[], None]) -> None:
        due_at = self.rig.time + seconds
        self.once(lambda: self.rig.time >= due_at, event)

    def in_descent(self, event: Callable[[], None], height: float | None = None) -> None:
        """Once, when alight says that it is descending and the aircraft is under a height, by default a drawn one."""
        under = round(self.rng.uniform(*MID_DESCENT), 1) if height is None else height
        self.notes["fault_height"] = under
        self.once(lambda: self.rig.landing.state == "descend" and self.rig.body.height < under, event)

    def walk_in(self, height: float | None) -> None:
        """Someone heads for the spot when the descent passes this height. Nobody is drawn on a photograph."""
        if self.rig.world.ground.kinds is not None:
            self.rig.world.walk_in_height = height
            self.notes["walk_in"] = height is not None

    def start_at(self, height: float) -> None:
        self.rig.body.down = self.rig.body.level - height
        self.notes["height"] = height

    def hover(self) -> None:
        self.rig.copter.cruise = 0j

    def fit_rangefinder(self, fitted: bool = True) -> None:
        self.rig.copter.rangefinder = fitted
        self.notes["rangefinder"] = fitted


class Condition:
    def __init__(
        self,
        name: str,
        sentence: str,
        *steps: Callable[[Stage], None],
        configure: Callable[[Config], Config] = lambda config: config,
        needs_park: bool = False,
        leaves_crowd: bool = False,
    ) -> None:
        self.name = name
        self.sentence = sentence
        self.steps = steps
        self.configure = configure
        self.needs_park = needs_park  # it draws people or ground, so it cannot be flown over a photograph
        self.leaves_crowd = leaves_crowd  # it must end soon and away from everyone, whatever alight calls the landing
