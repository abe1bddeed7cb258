"""People, cars and other things on the simulated ground, and their shapes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array

Colour = tuple[int, int, int]
# A rod with round ends: its two ends (forward, right, up), its thickness, its colour.
Rod = tuple[tuple[float, float, float], tuple[float, float, float], float, Colour]
# A level panel: back, front, half its width, its height, its colour.
Panel = tuple[float, float, float, float, Colour]

CLOTHES = ((40, 40, 200), (190, 90, 30), (235, 235, 235), (35, 32, 30), (40, 200, 235), (150, 60, 150), (110, 60, 40))
HAIR = ((22, 22, 26), (30, 50, 85), (90, 160, 190), (160, 160, 160))
SKIN = ((150, 180, 228), (95, 135, 185), (55, 75, 115))


@dataclass
class Actor:
    kind: str  # person, vehicle, dog or bicycle
    position: Array  # north, east
    heading: float
    look: int  # picks the colours
    speed: float = 0.0
    route: list[Array] = field(default_factory=list)
    lying: bool = False
    walked: float = 0.0

    def advance(self, seconds: float) -> None:
        if not self.route:
            return
        offset = self.route[0] - self.position
        left = math.hypot(*offset)
        stride = self.speed * seconds
        if left <= stride:
            self.position = self.route.pop(0)
        else:
            self.position = self.position + offset * (stride / left)
            self.heading = math.atan2(offset[1], offset[0])
        self.walked += stride

    def rods(self) -> list[Rod]:
        """From the ground up, which is the order to draw them in."""
        shirt = CLOTHES[self.look % 7]
        trousers = CLOTHES[(3, 6, 2)[self.look // 7 % 3]]
        hair = HAIR[self.look // 21 % 4]
        skin = SKIN[self.look // 84 % 3]
        if self.kind == "dog":
            coat = ((60, 120, 180), (225, 230, 235), (30, 50, 110))[self.look % 3]
            return [((-0.35, 0, 0.4), (0.25, 0, 0.4), 0.28, coat), ((0.4, 0, 0.5), (0.52, 0, 0.5), 0.18, coat)]
        if self.kind == "bicycle":
            wheels: list[Rod] = [((x, 0, 0.05), (x, 0, 0.05), 0.6, (120, 120, 125)) for x in (-0.55, 0.55)]
            return [
                *wheels,
                ((-0.55, 0, 0.1), (0.4, 0.4, 0.1), 0.12, shirt),
                ((0.55, 0, 0.1), (-0.2, 0.45, 0.1), 0.12, shirt),
            ]
        if self.kind != "person":
            return []
        swing = 0.3 * math.sin(self.walked * 4.5) if self.route else 0.04
        body: list[Rod] = [
            *(((side * swing, side * 0.11, 0.05), (0, side * 0.1, 0.9), 0.16, trousers) for side in (-1, 1)),
            *(((-side * swing, side * 0.28, 0.85), (0, side * 0.22, 1.35), 0.1, skin) for side in (-1, 1)),
            ((0, 0, 0.95), (0, 0, 1.3), 0.32, shirt),
            ((0, -0.15, 1.38), (0, 0.15, 1.38), 0.23, shirt),
            ((0.04, 0, 1.58), (0.04, 0, 1.6), 0.18, skin),
            ((0, 0, 1.66), (0, 0, 1.66), 0.19, hair),
        ]
        if self.lying:
            return [((a[2] - 0.85, a[1], 0.1), (b[2] - 0.85, b[1], 0.1), thick, colour) for a, b, thick, colour in body]
        return body

    def panels(self) -> list[Panel]:
        if self.kind != "vehicle":
            return []
        paint = CLOTHES[self.look % 7]
        return [(-2.15, 2.15, 0.9, 0.8, paint), (-1.55, 1.05, 0.8, 1.0, (48, 40, 34)), (-1.05, 0.35, 0.7, 1.4, paint)]


def make(kind: str, position: Array, rng: np.random.Generator) -> Actor:
    return Actor(kind, np.asarray(position, float), rng.uniform(0, 2 * math.pi), int(rng.integers(252)))
