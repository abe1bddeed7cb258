"""Score `alight sim` on real ground: python -m tools.landings DIR, with Graz `images/` and class-index `masks/`.

A picture is taken as 30 m wide. One with no safe place 1 m from unsafe ground and 5 m from people is left out.
A good touchdown is 0.5 m or more inside safe ground.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array

from .prepare import folders, graz
from .scoring.product import alight

WIDTH = 30.0


def _metres_from(mask: Array) -> Array:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * WIDTH / mask.shape[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graz", type=Path)
    parser.add_argument("--flights", type=int, default=5, help="for each picture")
    parser.add_argument("--seed", type=int, default=0)
    args, outcomes = parser.parse_args(), []
    for index, (path, classes) in enumerate(folders.masked_pictures(args.graz)):
        # Beyond the picture's edge nothing is known to be safe.
        inside = _metres_from(np.pad(~np.isin(classes, graz.GRASS + graz.BARE), 1, constant_values=True))[1:-1, 1:-1]
        people = _metres_from(classes == graz.PERSON)
        if not ((inside >= 1) & (people >= 5)).any():
            print(f"{path.name}: left out")
            continue
        seed = args.seed + index * args.flights
        for flight in alight("sim", "--ground", path, "--width", WIDTH, "--flights", args.flights, "--seed", seed):
            x, y = map(int, flight["touchdown"] or (-1, -1))
            shown = 0 <= x < classes.shape[1] and 0 <= y < classes.shape[0]
            at = np.clip(y, 0, classes.shape[0] - 1), np.clip(x, 0, classes.shape[1] - 1)
            outcomes.append((shown and inside[at] >= 0.5, people[at] < 3))
            found = f"{inside[at] * shown:.1f} m inside safe ground, {min(people[at], 99):.1f} m from people"
            print(f"{path.name} seed {flight['seed']}: {found}, {flight['seconds']} s, {flight['reason']}", flush=True)
    good, near = np.sum(outcomes, 0)
    print(f"{good} good touchdowns of {len(outcomes)}; {near} within 3 m of a person")


if __name__ == "__main__":
    main()
