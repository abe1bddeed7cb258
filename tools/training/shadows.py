"""Draws multirotor shadows, which follow the aircraft everywhere and must never pass for a person."""

import cv2
import numpy as np

from alight.arrays import Array
from alight.sim.ground import rectangle

CANVAS = 96


def add_aircraft_shadows(picture: Array, count: int, rng: np.random.Generator) -> None:
    for _ in range(count):
        mask, middle = np.zeros((CANVAS, CANVAS), np.uint8), (CANVAS / 2, CANVAS / 2)
        arms, turn, width = rng.choice((2, 2, 3)), rng.uniform(0, np.pi), rng.uniform(5, 14)
        for arm in range(arms):
            cv2.fillConvexPoly(mask, rectangle(middle, 70, width, turn + arm * np.pi / arms).astype(np.int32), 255)
        cv2.circle(mask, (CANVAS // 2, CANVAS // 2), int(rng.integers(4, 14)), 255, -1)
        side = int(np.exp(rng.uniform(np.log(8), np.log(len(picture) / 2))))
        shade = cv2.resize(mask, (side, side), interpolation=cv2.INTER_AREA)[..., None] / 255 * rng.uniform(0.25, 0.6)
        y, x = (int(rng.integers(extent - side)) for extent in picture.shape[:2])
        picture[y : y + side, x : x + side] = picture[y : y + side, x : x + side] * (1 - shade)
