"""Give unlabelled aerial pictures model-labelled terrain masks.

A small classifier on DINOv2 features learns from the Graz masks, from AID scenes that show one thing
(forest, meadow, water), and from recipes/terrain-points.csv. Those points are model-labelled: patches of
VisDrone's training pictures were clustered, and a vision model named each cluster from eight examples.
The classifier then writes `masks/` for the VisDrone folder, leaving unknown what it is unsure of.

python -m tools.prepare.terrain_teacher --graz DIR --visdrone DIR --aid DIR
"""

from __future__ import annotations

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel

from alight.arrays import Array
from alight.labels import TERRAIN
from alight.sim.ground import BARE, GRASS, OBSTACLE

from ..labels.examples import UNKNOWN, Example, read_examples, read_picture, require_sound
from ..labels.marks import Report
from ..networks.detector import Detector
from ..recipe import Recipe, Source
from . import folders

PATCH, WIDTH, SURE = 14, 448, 0.7
AID_SCENES = {"Forest": OBSTACLE, "Pond": OBSTACLE, "Industrial": OBSTACLE, "Meadow": GRASS, "BareLand": BARE}
POINTS = Path(__file__).parents[1] / "recipes" / "terrain-points.csv"
Seeds = list[tuple[torch.Tensor, Array]]  # a grid of features, and a mask that covers it


def features(model: torch.nn.Module, picture: Array, width: int = WIDTH) -> torch.Tensor:
    rows, columns = round(picture.shape[0] * width / picture.shape[1] / PATCH), width // PATCH
    small = cv2.resize(picture, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
    pixels = (torch.from_numpy(small[..., ::-1].copy()).permute(2, 0, 1)[None] - Detector.mean) / Detector.spread
    with torch.no_grad():
        tokens: torch.Tensor = model(pixels.bfloat16()).last_hidden_state
    return tokens[0, 1:].reshape(rows, columns, -1)


def point_seeds(grids: dict[str, torch.Tensor]) -> Seeds:
    seeds = []
    for row in csv.DictReader(POINTS.read_text().splitlines()):
        grid = grids[row["picture"]]
        y, x = int(float(row["y"]) * grid.shape[0]), int(float(row["x"]) * grid.shape[1])
        seeds.append((grid[y : y + 1, x : x + 1], np.full((1, 1), TERRAIN.index(row["terrain"]), np.uint8)))
    return seeds


def paint_boxes(mask: Array, item: Example) -> Array:
    scale = mask.shape[1] / item.size[0]
    for x0, y0, x1, y1 in (item.boxes[item.boxes[:, 4] >= 0, :4] * scale).clip(0).round().astype(int):
        mask[y0:y1, x0:x1] = OBSTACLE
    return mask


def other_seeds(model: torch.nn.Module, graz: Path, aid: Path) -> Iterator[tuple[torch.Tensor, Array]]:
    for index, (path, terrain) in enumerate(tqdm(folders.masked_pictures(graz), "graz")):
        yield features(model, read_picture(path), (448, 224)[index % 2]), terrain
    for scene, kind in AID_SCENES.items():
        for path in sorted((aid / scene).iterdir())[:80]:
            middle = np.pad(np.full((3, 3), kind, np.uint8), 4 if scene == "Pond" else 1, constant_values=UNKNOWN)
            yield features(model, read_picture(path), 154), middle


def examples(seeds: Seeds) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.cat([tokens.flatten(0, 1) for tokens, _ in seeds])
    grids = [cv2.resize(mask, (t.shape[1], t.shape[0]), interpolation=cv2.INTER_NEAREST_EXACT) for t, mask in seeds]
    y = torch.from_numpy(np.concatenate([grid.ravel() for grid in grids])).long()
    return x[y != UNKNOWN], y[y != UNKNOWN]


def fit(points: Seeds, others: Seeds) -> torch.nn.Module:
    """The few points weigh as much as all the masks, since they come from the pictures to be labelled."""
    sets = [examples(points), examples(others)]
    classifier = torch.nn.Sequential(torch.nn.Dropout(0.3), torch.nn.Linear(sets[0][0].shape[1], len(TERRAIN)))
    optimiser = torch.optim.AdamW(classifier.parameters(), 1e-3, weight_decay=1.0)
    for _ in range(3000):
        optimiser.zero_grad()
        for x, y in sets:
            pick = torch.randint(len(y), (256,))
            torch.autograd.backward(torch.nn.functional.cross_entropy(classifier(x[pick].float()), y[pick]))
        optimiser.step()
    return classifier.eval()


def write_masks(classifier: torch.nn.Module, items: list[Example], grids: dict[str, torch.Tensor]) -> None:
    for item in items:
        chances = classifier(grids[item.path.stem].float()).softmax(-1).detach().numpy()
        chances = cv2.resize(chances, None, fx=8, fy=8, interpolation=cv2.INTER_LINEAR)
        mask = np.where(chances.max(-1) > SURE, chances.argmax(-1), UNKNOWN).astype(np.uint8)
        cv2.imwrite(str(item.path.parents[1] / "masks" / f"{item.path.stem}.png"), paint_boxes(mask, item))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("graz", "visdrone", "aid"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    torch.manual_seed(0)
    model = AutoModel.from_pretrained("facebook/dinov2-small").bfloat16().eval()
    items = read_examples(args.visdrone, Recipe({}), Source(), report := Report())
    require_sound(report)
    grids = {item.path.stem: features(model, item.picture()) for item in tqdm(items, "visdrone")}
    (args.visdrone / "masks").mkdir(exist_ok=True)
    write_masks(fit(point_seeds(grids), list(other_seeds(model, args.graz, args.aid))), items, grids)


if __name__ == "__main__":
    main()
