"""Give aerial pictures model-labelled sets of ground kinds.

A small classifier on DINOv2 features learns from the Graz masks, from AID scenes that show one thing
(forest, meadow, water), and from recipes/terrain-points.csv. Those points are model-labelled: patches of
the training pictures were clustered, and a vision model named each cluster from eight examples.
Where the classifier is unsure, it names every kind that is likely.
With --checkpoint, a network that has learnt those labels writes them instead: far quicker, but it teaches nothing new.

It reads DATA/graz, adds `kinds/` to DATA/visdrone, and writes DATA/scenes, DATA/dronedeploy and DATA/teknofest.
"""

from __future__ import annotations

import argparse
import csv
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel

from alight.arrays import Array
from alight.cli.main import guarded
from alight.errors import UserError
from alight.labels import GROUND_KINDS

from ..labels import kinds
from ..labels.examples import UNKNOWN, Example, read_examples, read_picture, require_sound
from ..labels.marks import Report
from ..networks import checkpoints
from ..networks.detector import Detector
from ..recipe import Recipe, Source
from ..training.losses import set_error
from ..training.team import Team
from . import folders, overhead

PATCH = 14
WIDTHS = {"visdrone": 448, "scenes": 336, "dronedeploy": 224, "teknofest": 448, "aid": 154}  # that DINOv2 sees
NETWORK_WIDTHS = {"visdrone": 640, "scenes": 512, "dronedeploy": 448, "teknofest": 768}  # that a checkpoint sees
NETWORK_STRIDE = 32
GRAZ_WIDTHS = 448, 224  # in turn
MASK_WIDTH = 256  # of a VisDrone mask
SURE = 0.8  # a set holds the likeliest kinds, until their chances add up to this
MOST_KINDS = 3  # a larger set is a guess
AID_PICTURES = 80  # of each scene
# Each scene's kinds, and the margin of unknown cells around the 3x3 in its middle.
AID_SCENES = {
    "Forest": (kinds.TREES, 1),
    "Pond": (kinds.WATER, 4),
    "Industrial": (kinds.ROOF | kinds.ROAD | kinds.OBSTACLE, 1),
    "Meadow": (kinds.GRASS, 1),
    "BareLand": (kinds.BARE, 1),
}
STEPS, BATCH, RATE, DROPOUT = 3000, 256, 1e-3, 0.3
POINTS = Path(__file__).parents[1] / "recipes" / "terrain-points.csv"
Pictures = Iterator[tuple[str, str, Array]]  # the source, name and pixels of each
Seeds = list[tuple[torch.Tensor, Array]]  # a grid of features, and sets of kinds that cover it


def features(model: torch.nn.Module, picture: Array, width: int) -> torch.Tensor:
    rows, columns = round(picture.shape[0] * width / picture.shape[1] / PATCH), width // PATCH
    small = cv2.resize(picture, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
    pixels = (torch.from_numpy(small[..., ::-1].copy()).permute(2, 0, 1)[None] - Detector.mean) / Detector.spread
    with torch.no_grad():
        tokens: torch.Tensor = model(pixels.to(model.device, model.dtype)).last_hidden_state
    return tokens[0, 1:].reshape(rows, columns, -1).to("cpu", torch.bfloat16)


def point_seeds(grids: dict[str, torch.Tensor]) -> Seeds:
    seeds = []
    for row in csv.DictReader(POINTS.read_text().splitlines()):
        grid = grids[row["picture"]]
        y, x = int(float(row["y"]) * grid.shape[0]), int(float(row["x"]) * grid.shape[1])
        named = sum(1 << GROUND_KINDS.index(name) for name in row["kinds"].split())
        seeds.append((grid[y : y + 1, x : x + 1], np.full((1, 1), named, np.uint8)))
    return seeds


def paint_boxes(mask: Array, item: Example) -> Array:
    scale = mask.shape[1] / item.size[0]
    for x0, y0, x1, y1 in (item.boxes[item.boxes[:, 4] >= 0, :4] * scale).clip(0).round().astype(int):
        mask[y0:y1, x0:x1] = kinds.OBSTACLE
    return mask


def other_seeds(model: torch.nn.Module, graz: Path, aid: Path) -> Iterator[tuple[torch.Tensor, Array]]:
    for index, (path, sets) in enumerate(tqdm(folders.masked_pictures(graz, kinds.KINDS_FOLDER), "graz")):
        yield features(model, read_picture(path), GRAZ_WIDTHS[index % len(GRAZ_WIDTHS)]), sets
    for scene, (named, margin) in AID_SCENES.items():
        middle = np.pad(np.full((3, 3), named, np.uint8), margin, constant_values=UNKNOWN)
        for path in sorted((aid / scene).iterdir())[:AID_PICTURES]:
            yield features(model, read_picture(path), WIDTHS["aid"]), middle


def examples(seeds: Seeds) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.cat([tokens.flatten(0, 1) for tokens, _ in seeds])
    grids = [cv2.resize(mask, (t.shape[1], t.shape[0]), interpolation=cv2.INTER_NEAREST_EXACT) for t, mask in seeds]
    y = torch.from_numpy(np.concatenate([grid.ravel() for grid in grids]))
    return x[y != UNKNOWN], y[y != UNKNOWN]


def fit(points: Seeds, others: Seeds) -> torch.nn.Module:
    """The few points weigh as much as all the masks, since they come from the pictures to be labelled."""
    groups = [examples(points), examples(others)]
    linear = torch.nn.Linear(groups[0][0].shape[1], len(GROUND_KINDS))
    classifier = torch.nn.Sequential(torch.nn.Dropout(DROPOUT), linear)
    optimiser = torch.optim.AdamW(classifier.parameters(), RATE, weight_decay=1.0)
    for _ in range(STEPS):
        optimiser.zero_grad()
        for x, y in groups:
            pick = torch.randint(len(y), (BATCH,))
            logits = classifier(x[pick].float())
            torch.autograd.backward(set_error(logits[..., None, None], y[pick, None, None]).mean())
        optimiser.step()
    return classifier.eval()


def likely_sets(logits: torch.Tensor, known: Array) -> Array:
    """Narrows the sets that are known to the kinds that a grid of logits finds likely."""
    chances = logits.softmax(-1).detach().numpy()
    chances = cv2.resize(chances, known.shape[::-1], interpolation=cv2.INTER_LINEAR)
    chances *= np.unpackbits(known[..., None], axis=-1, bitorder="little")
    order = np.argsort(-chances)
    ranked = np.take_along_axis(chances, order, -1)
    needed = ranked.cumsum(-1) - ranked < SURE * ranked.sum(-1, keepdims=True)
    sets = (needed << order).sum(-1)
    return np.where(needed.sum(-1) <= MOST_KINDS, sets, known).astype(np.uint8)


def teacher_logits(pictures: Pictures, graz: Path, aid: Path) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    team = Team()
    precision = torch.bfloat16 if team.bfloat16 else torch.float32
    model = AutoModel.from_pretrained("facebook/dinov2-small").to(team.device, precision).eval()
    grids = {name: features(model, picture, WIDTHS[source]) for source, name, picture in pictures}
    classifier = fit(point_seeds(grids), list(other_seeds(model, graz, aid))).requires_grad_(False)
    return {name: classifier(grid.float()) for name, grid in grids.items()}


def checkpoint_logits(pictures: Pictures, path: Path) -> dict[str, torch.Tensor]:
    """The mean for each picture and its mirror image."""
    saved = checkpoints.read(path)
    if not saved["has_terrain"] or saved["ground_kinds"] != len(GROUND_KINDS):
        raise UserError(f"checkpoint {path} has not learnt the {len(GROUND_KINDS)} ground kinds")
    network = checkpoints.restore(saved).requires_grad_(False).eval()
    logits = {}
    for source, name, picture in pictures:
        width = NETWORK_WIDTHS[source]
        height = max(round(picture.shape[0] * width / picture.shape[1] / NETWORK_STRIDE), 1) * NETWORK_STRIDE
        small = cv2.cvtColor(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)
        with torch.no_grad():
            plain, mirrored = network.see(torch.from_numpy(np.stack([small, small[:, ::-1]])))["terrain"]
        logits[name] = (plain + mirrored.flip(-1)).permute(1, 2, 0) / 2
    return logits


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    labeller = parser.add_mutually_exclusive_group(required=True)
    labeller.add_argument("--aid", type=Path)
    labeller.add_argument("--checkpoint", type=Path, help="label with this network, in place of DINOv2")
    for name in overhead.READERS:
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    streets = read_examples(args.data / "visdrone", Recipe({}), Source(), report := Report())
    require_sound(report)
    views = [(source, view) for source, read in overhead.READERS.items() for view in read(getattr(args, source))]
    pictures = itertools.chain(
        (("visdrone", item.path.stem, item.picture()) for item in tqdm(streets, "visdrone")),
        ((source, view.name, view.picture) for source, view in views),
    )
    if args.checkpoint:
        logits = checkpoint_logits(pictures, args.checkpoint)
    else:
        logits = teacher_logits(pictures, args.data / "graz", args.aid)

    for source, view in views:
        sets = likely_sets(logits[view.name], view.sets)
        folders.write(args.data / source, view.name, view.picture, view.boxes, sets)
    folder = args.data / "visdrone" / kinds.KINDS_FOLDER
    folder.mkdir(exist_ok=True)
    for item in streets:
        width, height = item.size
        unknown = np.full((max(round(MASK_WIDTH * height / width), 1), MASK_WIDTH), UNKNOWN, np.uint8)
        sets = likely_sets(logits[item.path.stem], unknown)
        cv2.imwrite(str(folder / f"{item.path.stem}.png"), paint_boxes(sets, item))
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
