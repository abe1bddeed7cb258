"""alight sim"""

import argparse
import logging

from msgspec.structs import replace
from tqdm import tqdm

from ..cameras.files import Recording
from ..config import Config
from ..errors import UserError
from ..messages import Flight, Passage, Stamper
from ..perception.models import load_detector
from ..sim.flights import NEAR, fly
from ..sim.ground import Ground
from ..sim.passage import traverse
from ..sim.pursuit import pursue
from .text import line

log = logging.getLogger(__name__)
LARGEST_SIDE = 32_000  # pixels; OpenCV's limit for a warp


def _ground(args: argparse.Namespace) -> Ground | None:
    if (args.ground is None) != (args.width is None):
        raise UserError("--ground and --width go together")
    if args.ground is None:
        return None
    picture = next(iter(Recording(args.ground))).picture
    if max(picture.shape) > LARGEST_SIDE:
        raise UserError(f"{args.ground}: over the limit of {LARGEST_SIDE} pixels a side")
    return Ground(picture, args.width / picture.shape[1])


def summary(flights: list[Flight]) -> str:
    text = f"{sum(each.landed for each in flights)} of {len(flights)} landed"
    if flights[0].safe_ground is None:
        return text

    def near(distances: list[float | None]) -> int:
        return sum(distance is not None and distance < NEAR for distance in distances)

    return (
        f"{text}, {sum(bool(each.safe_ground) for each in flights)} on safe ground, "
        f"{near([each.nearest_person for each in flights])} within {NEAR:.0f} m of a person "
        f"({near([each.nearest_seen_person for each in flights])} of one who had been in view). "
        f"Coming straight down: {sum(bool(each.blind_safe_ground) for each in flights)} on safe ground, "
        f"{near([each.blind_nearest_person for each in flights])} within {NEAR:.0f} m of a person"
    )


def _passages(runs: list[Passage]) -> str:
    return (
        f"{sum(not each.collided for each in runs)} of {len(runs)} avoided collision, and "
        f"{sum(each.reached for each in runs)} reached the goal. "
        f"Flying straight: {sum(not each.straight_collided for each in runs)}"
    )


def main(args: argparse.Namespace, config: Config) -> int:
    config, role = replace(config, cameras={}), config.camera.role
    ground, detector, stamper, results = _ground(args), load_detector(config), Stamper(), []
    if ground and role != "ground":
        raise UserError(f"--ground is for landings, not for --role {role}")
    if detector.capabilities.landing_gap and role == "ground":
        raise UserError(f"{config.model} cannot support a landing: {detector.capabilities.landing_gap}")
    logging.getLogger("alight.daemon").setLevel(logging.WARNING)
    for seed in tqdm(range(args.seed, args.seed + args.flights), unit="flight", disable=None, leave=False):
        other = pursue if role == "sky" else traverse
        results.append(fly(seed, config, detector, ground) if role == "ground" else other(seed, config, detector))
        with tqdm.external_write_mode():
            print(line(stamper.stamp(results[-1]), args.json), flush=True)
    if flights := [each for each in results if isinstance(each, Flight)]:
        log.info("%s", summary(flights))
    if runs := [each for each in results if isinstance(each, Passage)]:
        log.info("%s", _passages(runs))
    return 0
