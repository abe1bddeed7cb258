"""Write labelled views of the simulator's drawn parks: python -m tools.prepare.drawn OUT.

They hold people and cars only. Dogs and bicycles are left out, so that the simulator tests the unlearned check.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array
from alight.geometry.view import View, rotation
from alight.sim import actors
from alight.sim.ground import OBSTACLE, Ground, draw_park
from alight.sim.render import render, warp_ground

from ..labels.examples import IGNORE, UNKNOWN
from ..labels.kinds import from_terrain
from . import folders

FIRST_SEED = 900_000  # far from the seeds that flights are scored on
PARKS, VIEWS, SIZE = 100, 12, (640, 360)


def labelled_view(ground: Ground, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    height = float(np.exp(rng.uniform(np.log(2.2), np.log(40))))
    place = rng.uniform(-45, 45, 2)
    if rng.random() < 0.2:
        place[1] = ground.road_east + rng.normal(0, height / 4)
    tilt = rotation(rng.normal(0, 0.12), rng.normal(0, 0.12), rng.uniform(0, 7))
    view = View.of((*place, -height), tilt, (0, -90, 0), SIZE, 80)
    spots = list(view.to_ground(rng.random((rng.integers(1 + int(height < 8), 3 + int(height / 3)), 2)) * SIZE, 0))
    if height > 8 and rng.random() < 0.4:
        spots += list(spots[0] + rng.normal(0, 2, (14, 2)))
    cast = [actors.make("person", spot, rng) for spot in spots[int(rng.random() < 0.3) :] if height < 30]
    for person in cast:
        person.lying, person.walked = rng.random() < 0.08, rng.uniform(0, 9)
        person.route = [person.position] * int(rng.integers(2))
    for lane in (-1.7, 1.7):
        for north in place[0] + np.arange(-30, 30, 8.0)[rng.random(8) < 0.2] + rng.uniform(0, 3):
            cast.insert(
                0,
                actors.Actor(
                    "vehicle", np.array([north, ground.road_east + lane]), (lane > 0) * np.pi, int(rng.integers(7))
                ),
            )
    picture, seen = render(ground, cast, view, 0.0)
    assert ground.kinds is not None
    terrain = warp_ground(ground, ground.kinds, view, 0.0, cv2.INTER_NEAREST)
    rows = []
    for actor, box in seen:
        x0, y0, x1, y1 = inside = box.clip(0, SIZE * 2)
        share = (x1 - x0) * (y1 - y0) / np.prod(box[2:] - box[:2])
        if share > 0:
            rows.append((*inside, int(actor.kind == "vehicle") if share > 0.2 else IGNORE))
            terrain[int(y0) : int(y1), int(x0) : int(x1)] = UNKNOWN
            cv2.ellipse(terrain, (((x0 + x1) / 2, (y0 + y1) / 2), (0.7 * (x1 - x0), 0.7 * (y1 - y0)), 0), OBSTACLE, -1)
    return picture, np.array(rows, np.float32).reshape(-1, 5), from_terrain(terrain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    for seed in range(FIRST_SEED, FIRST_SEED + PARKS):
        ground, rng = draw_park(seed), np.random.default_rng(seed)
        for index in range(VIEWS):
            folders.write(out, f"{seed}-{index}", *labelled_view(ground, rng))


if __name__ == "__main__":
    main()
