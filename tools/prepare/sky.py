"""Make the sky recipe's own folders: python -m tools.prepare.sky DATA.

From the clips in DATA/halmstad-train it writes stills with tighter boxes to DATA/halmstad, and from those in
DATA/halmstad-dev to DATA/halmstad-stills. From the first, DATA/flying, DATA/close and DATA/cutouts it writes
DATA/sky-cutouts, and adds drawn aircraft and birds. It adds drawn skies to DATA/backdrops, and gives every
picture there an empty label file.
"""

from __future__ import annotations

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array
from alight.cameras.files import Recording, expand
from alight.geometry.view import OPTICAL, View, rotation
from alight.labels import SKY_LABELS
from alight.sim import multirotor, sky

from ..labels.clips import read_clip
from ..labels.examples import read_examples, read_picture, require_sound
from ..labels.marks import Report
from ..recipe import Recipe, Source
from . import aircraft

EVERY, EVERY_SCORED = 12, 75  # frames
PLAIN = 3.5  # grey levels; a backdrop that is no rougher than this can be taken away
LEAST_SIDE, LEAST_CUTOUT = 8, 16  # pixels
SKIES = 60
DRAWN = {
    "drone": (multirotor.design, 700),
    "airplane": (aircraft.airplane, 400),
    "helicopter": (aircraft.helicopter, 150),
    "bird": (aircraft.bird, 200),
}


def matte(picture: Array, box: Array) -> tuple[Array, Array] | None:
    """For a target against plain sky: its BGRA cut-out, and the box that just holds it."""
    margin = 3 + 0.05 * (box[2] - box[0])
    x0, y0, x1, y1 = (box[:4] + margin * np.array([-1, -1, 1, 1])).clip(0, picture.shape[1::-1] * 2).astype(int)
    patch = picture[y0:y1, x0:x1].astype(np.float32)
    if min(patch.shape[:2]) < LEAST_SIDE:
        return None
    ring = np.pad(np.zeros(np.subtract(patch.shape[:2], 4), bool), 2, constant_values=True)
    terms = np.dstack([*np.indices(ring.shape), np.ones(ring.shape)])
    behind = terms @ np.linalg.lstsq(terms[ring], patch[ring], rcond=None)[0]
    contrast = np.linalg.norm(patch - behind, axis=2) / 3**0.5
    rough, peak = np.sqrt(np.mean(contrast[ring] ** 2)), np.sort(contrast, None)[-3]
    floor = max(3 * rough, 0.15 * peak, 3)
    if rough > PLAIN or peak < 2 * floor or contrast[ring].max() > 0.5 * peak:
        return None
    x, y, width, height = cv2.boundingRect((contrast > floor).astype(np.uint8))
    alpha = np.clip((contrast - floor / 2) / (0.45 * peak), 0, 1)[..., None]
    colours = np.where(alpha > 0.5, patch, patch[alpha[..., 0] == 1].mean(0))  # no sky is left to show as a fringe
    cutout = np.dstack([colours, alpha * 255]).astype(np.uint8)[y : y + height, x : x + width]
    return cutout, np.array([x0 + x, y0 + y, x0 + x + width, y0 + y + height], float)


def write_cutout(data: Path, label: str, name: str, cutout: Array, rng: np.random.Generator) -> None:
    """Against the sky nearly everything is dark, so some are turned pale, as they look against trees."""
    if rng.random() < 0.3:
        grey = cv2.cvtColor(cutout, cv2.COLOR_BGRA2GRAY)
        cutout = np.dstack(
            [*[cv2.normalize(grey, grey, rng.uniform(130, 210), 255, cv2.NORM_MINMAX)] * 3, cutout[..., 3]]
        )
    (folder := data / "sky-cutouts" / label).mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(folder / f"{name}.png"), cutout)


def halmstad(data: Path, rng: np.random.Generator, training: bool = True) -> None:
    """Its boxes are up to three times too wide. Those that cannot be fitted to their target are just shrunk."""
    (out := data / ("halmstad" if training else "halmstad-stills")).mkdir(exist_ok=True)
    (out / "classes.txt").write_text("\n".join(SKY_LABELS))
    for video in expand(data / f"halmstad-{'train' if training else 'dev'}"):
        truth = read_clip(video)
        for frame in itertools.islice(Recording(video), 0, None, EVERY if training else EVERY_SCORED):
            name, lines = f"{video.stem}-{frame.number}", ""
            for index, (label, box) in enumerate(truth.get(frame.number, ())):
                cutout, tight = matte(frame.picture, box) or (None, box)
                size = np.maximum((tight[2:] - tight[:2]) * (0.6 if cutout is None else 1) + 2, LEAST_SIDE)
                shares = np.concatenate([(tight[:2] + tight[2:]) / 2, size]) / (frame.size * 2)
                lines += f"{SKY_LABELS.index(label)} {' '.join(f'{share:.5f}' for share in shares)}\n"
                if (
                    training
                    and cutout is not None
                    and max(cutout.shape) >= LEAST_CUTOUT
                    and frame.number % (3 * EVERY) == 0
                ):
                    write_cutout(data, label, f"{name}-{index}", cutout, rng)
            # A frame with no label may yet show its target.
            if lines:
                (out / f"{name}.txt").write_text(lines)
                cv2.imwrite(str(out / f"{name}.jpg"), frame.picture, [cv2.IMWRITE_JPEG_QUALITY, 98])


def photographs(data: Path, rng: np.random.Generator) -> None:
    labels = (*SKY_LABELS, "other")
    recipe, report = Recipe({}, labels=labels, classes={"hot air ballon": "other"}), Report()
    for name in ("flying", "close"):
        for number, example in enumerate(read_examples(data / name, recipe, Source(), report)):
            picture = example.picture()
            for index, box in enumerate(example.boxes):
                if (found := matte(picture, box)) and max(found[0].shape) >= LEAST_CUTOUT:
                    write_cutout(data, labels[int(box[4])], f"{name}-{number}-{index}", found[0], rng)
    require_sound(report)


def distractors(data: Path, rng: np.random.Generator) -> None:
    """Some of the ground model's cut-outs, so that a pasted look is no sign of an aircraft."""
    for path in sorted((data / "cutouts").glob("*/*.png"))[::4]:
        write_cutout(data, "other", path.stem, read_picture(path, cv2.IMREAD_UNCHANGED), rng)


def drawn(data: Path, rng: np.random.Generator) -> None:
    for label, (design, count) in DRAWN.items():
        for index in range(count):
            yaw = rng.normal(np.pi, 0.3) if label == "airplane" and index % 2 else rng.uniform(0, 7)
            turn = rotation(0, rng.normal(-0.1, 0.35), 0) @ rotation(rng.normal(0, 0.1), rng.normal(0, 0.1), yaw)
            sprite = multirotor.sprite(design(rng), OPTICAL.T @ turn)
            x, y, width, height = cv2.boundingRect(sprite[..., 3])
            write_cutout(data, label, f"drawn-{index}", sprite[y : y + height, x : x + width], rng)
    (folder := data / "backdrops").mkdir(exist_ok=True)
    for seed in range(900_000, 900_000 + SKIES):
        view = View.of((0, 0, 0), np.eye(3), (0, rng.uniform(-5, 20), rng.uniform(0, 360)), (1280, 720), 80)
        cv2.imwrite(str(folder / f"drawn-{seed}.jpg"), sky.backdrop(sky.draw_panorama(seed), view))
    for path in expand(folder):
        path.with_suffix(".txt").touch()
    (folder / "classes.txt").write_text("\n".join(SKY_LABELS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for part in halmstad, photographs, distractors, drawn:
        part(data, np.random.default_rng(0))
    halmstad(data, np.random.default_rng(0), training=False)


if __name__ == "__main__":
    main()
