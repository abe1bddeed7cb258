"""alight sim"""

import argparse
import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from ..cameras.files import Recording
from ..config import Config
from ..errors import UserError
from ..messages import Flight, Message, Passage, Stamper
from ..perception.models import load_detector
from ..sim.conditions.catalogue import CONDITIONS, PLAIN, named
from ..sim.conditions.stage import Condition
from ..sim.flights import fly
from ..sim.ground import Ground
from ..sim.passage import traverse
from ..sim.pursuit import pursue
from ..sim.table import table
from ..sim.witness import NEAR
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


def _list_conditions() -> None:
    width = max(map(len, CONDITIONS))
    for name, condition in CONDITIONS.items():
        remark = " Not with --ground." if condition.needs_park else ""
        print(f"{name:{width}}  {condition.sentence}{remark}")


def _refuse_landing_options(args: argparse.Namespace, role: str) -> None:
    for option in "ground", "condition", "out", "list":
        if getattr(args, option) not in (None, False):
            raise UserError(f"--{option} is for landings, not for --role {role}")


def _check_folder(folder: Path) -> None:
    """Now, rather than at the first failure of a long run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError as error:
        raise UserError(f"--out {folder}: not a folder") from error
    except OSError as error:
        raise UserError(f"--out {folder}: {error.strerror}") from error


def _fly_each(args: argparse.Namespace, config: Config, conditions: list[Condition]) -> Iterator[Message]:
    role = config.camera.role
    ground = _ground(args)
    detector = load_detector(config)
    if detector.capabilities.landing_gap and role == "ground":
        raise UserError(f"{config.model} cannot support a landing: {detector.capabilities.landing_gap}")
    if args.out:
        _check_folder(args.out)
    for condition in conditions:
        for seed in range(args.seed, args.seed + args.flights):
            if role == "ground":
                yield fly(seed, config, detector, ground, condition, args.out)
            elif role == "sky":
                yield pursue(seed, config, detector)
            else:
                yield traverse(seed, config, detector)


def main(args: argparse.Namespace, config: Config) -> int:
    config = replace(config, cameras={})
    if config.camera.role != "ground":
        _refuse_landing_options(args, config.camera.role)
    if args.list:
        _list_conditions()
        return 0
    conditions = [PLAIN] if args.condition is None else named(args.condition, on_photograph=args.ground is not None)
    logging.getLogger("alight.daemon").setLevel(logging.WARNING)
    stamper = Stamper()
    results = []
    total = len(conditions) * args.flights
    for result in tqdm(_fly_each(args, config, conditions), total=total, unit="flight", disable=None, leave=False):
        results.append(result)
        with tqdm.external_write_mode():
            print(line(stamper.stamp(result), args.json), flush=True)
    if flights := [each for each in results if isinstance(each, Flight)]:
        log.info("%s", summary(flights))
        print(table(flights), file=sys.stderr if args.json else sys.stdout)
    if runs := [each for each in results if isinstance(each, Passage)]:
        log.info("%s", _passages(runs))
    return 0
