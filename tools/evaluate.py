"""Score the installed product on the development sets: python -m tools.evaluate DATA [--model M] [--graz DIR].

DATA holds `people/` (VisDrone) and `video/` (UAV123). DIR holds Graz `images/` and class-index `masks/`.
"""

import argparse
import contextlib
import io
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from .training import folders, graz

LABELS = ("person", "vehicle")
CROWD, MOST_BOXES, WALKER_IOU = 10, 500, 0.3
INPUT_WIDTH, SIZES, LIGHTS = 640, (0, 4, 6, 8, 12, 16, 640), (1, 0.5, 0.25)
Found = list[dict[str, Any]]


def alight(*arguments: object) -> Found:
    """Run a command, and return the messages that it prints."""
    command = [sys.executable, "-m", "alight", *map(str, arguments), "--json"]
    return [
        json.loads(line) for line in subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    ]


def analyze(path: Path, options: list[str]) -> Found:
    return [message for message in alight("analyze", path, *options) if message["topic"] == "detections"]


def _sized(box: list[float]) -> list[float]:
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def _labels(folder: Path, message: dict[str, Any]) -> list[list[float]]:
    return folders.read_visdrone(folder / "annotations" / f"{Path(message['source']).stem}.txt").tolist()


def average_precision(folder: Path, found: Found) -> dict[str, float]:
    """COCO AP at IoU 0.5. VisDrone's regions to ignore are COCO's crowd regions, for both labels."""
    labels, boxes = list[dict[str, Any]](), []
    for index, message in enumerate(found):
        for *box, label in _labels(folder, message):
            ignored = label == folders.IGNORE
            for kind in range(len(LABELS)) if ignored else [int(label)]:
                labels.append(
                    {
                        "id": len(labels) + 1,
                        "image_id": index,
                        "category_id": kind,
                        "bbox": _sized(box),
                        "area": 1,
                        "iscrowd": int(ignored),
                    }
                )
        for each in message["objects"][:MOST_BOXES]:
            boxes.append(
                {
                    "image_id": index,
                    "category_id": LABELS.index(each["label"]),
                    "bbox": _sized(each["box"]),
                    "score": each["score"],
                }
            )
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": i} for i in range(len(found))],
            "annotations": labels,
            "categories": [{"id": 0}, {"id": 1}],
        }
        truth.createIndex()
        scorer = COCOeval(truth, truth.loadRes(boxes), "bbox")
        scorer.params.iouThrs, scorer.params.maxDets = np.array([0.5]), [MOST_BOXES]
        scorer.params.areaRng, scorer.params.areaRngLbl = [[0, 1e10]], ["all"]
        scorer.evaluate()
        scorer.accumulate()
    return {f"{name}_ap50": 100 * scorer.eval["precision"][0, :, kind].mean() for kind, name in enumerate(LABELS)}


def crowds(folder: Path, found: Found) -> dict[str, float]:
    truth = np.array([sum(row[4] == 0 for row in _labels(folder, message)) >= CROWD for message in found])
    said = np.array([message["crowd"]["present"] for message in found])
    recall = said[truth].mean()
    return {
        "crowd_balanced": 50 * (recall + 1 - said[~truth].mean()),
        "crowd_recall": 100 * recall,
        "crowd_precision": 100 * truth[said].mean(),
    }


def reach(folder: Path, options: list[str]) -> dict[str, float]:
    """The share of people whose middle a box holds at default settings, by size, and with the light turned down.

    Size is the root of the box's area in the network's input. Dimming adds no noise, as a real sensor would.
    """
    scores = {}
    for light in LIGHTS:
        with tempfile.TemporaryDirectory() as dimmed:
            for path in folders.pictures(folder):
                cv2.imwrite(f"{dimmed}/{path.stem}.bmp", cv2.convertScaleAbs(folders.read_picture(path), alpha=light))
            found = analyze(Path(dimmed), options)
        people = [(row, message) for message in found for row in _labels(folder, message) if row[4] == 0]
        hits = np.array([_holds(message, (r[0] + r[2]) / 2, (r[1] + r[3]) / 2) for r, message in people])
        sizes = np.array([np.sqrt((r[2] - r[0]) * (r[3] - r[1])) * INPUT_WIDTH / m["size"][0] for r, m in people])
        for low, high in itertools.pairwise(SIZES) if light == 1 else ():
            scores[f"found_{low}_to_{high}_px"] = 100 * hits[(sizes >= low) & (sizes < high)].mean()
        scores[f"found_from_8_px_at_{light}_light"] = 100 * hits[sizes >= 8].mean()
    return scores


def _holds(message: dict[str, Any], x: float, y: float) -> bool:
    boxes = (each["box"] for each in message["objects"] if each["label"] == "person")
    return any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in boxes)


def walker(video: Path, options: list[str]) -> dict[str, float]:
    truth, tracks = np.loadtxt(video.with_suffix(".txt"), delimiter=","), []
    for box, message in zip(truth, analyze(video, options), strict=True):
        people = [each for each in message["objects"] if each["label"] == "person"]
        if people and np.isfinite(box).all():
            overlap = coco_mask.iou([_sized(each["box"]) for each in people], [box.tolist()], [0])[:, 0]
            tracks += [people[overlap.argmax()]["track"]] if overlap.max() >= WALKER_IOU else []
    changes = sum(a != b for a, b in itertools.pairwise(tracks))
    return {
        f"{video.stem}_found": 100 * len(tracks) / np.isfinite(truth[:, 0]).sum(),
        f"{video.stem}_track_changes": changes,
    }


def from_above(folder: Path, options: list[str]) -> dict[str, float]:
    hits = []
    for message in analyze(folder / "images", options):
        classes = folders.read_picture(folder / "masks" / f"{Path(message['source']).stem}.png", cv2.IMREAD_GRAYSCALE)
        hits += [_holds(message, x, y) for *_, x, y in graz.regions(classes == graz.PERSON, 100)]
    return {"graz_people": len(hits), "graz_found": 100 * float(np.mean(hits))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--graz", type=Path)
    args = parser.parse_args()
    options, people = ["--model", args.model] if args.model else [], args.data / "people"
    found = analyze(people / "images", [*options, "--min-score", "0.01"])
    scores = average_precision(people, found) | crowds(people, found) | reach(people, options)
    for video in sorted((args.data / "video").glob("*.mp4")):
        scores |= walker(video, options)
    if args.graz:
        scores |= from_above(args.graz, options)
    print(json.dumps({name: round(float(value), 1) for name, value in scores.items()}, indent=1))


if __name__ == "__main__":
    main()
