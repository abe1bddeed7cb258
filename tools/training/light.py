"""Changes of light, weather and focus. None of them moves a label."""

import math

import cv2
import numpy as np

from alight.arrays import Array

from ..recipe import Augment


def _shade(picture: Array, rng: np.random.Generator) -> None:
    """The hard, bluish shadow of a building in full sun."""
    mask = np.zeros(picture.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull((rng.uniform(-0.3, 1.3, (5, 2)) * len(mask)).astype(np.int32)), 1)
    cv2.copyTo(cv2.transform(picture, np.diag([1.2, 1.0, 0.9]) * rng.uniform(0.2, 0.55)), mask, picture)


def _blur(picture: Array, rng: np.random.Generator) -> Array:
    """A smear of up to three pixels, or a soft focus."""
    kernel = [np.ones((1, 3)), np.ones((3, 1)), np.eye(3), np.eye(3)[::-1], np.ones((3, 3))][rng.integers(5)].copy()
    kernel.flat[kernel.size // 2] += rng.uniform(0, 2)
    return cv2.filter2D(picture, -1, kernel / kernel.sum())


def hue_turn(degrees: float) -> Array:
    """The matrix that turns colours about the axis of greys, as a season turns a lawn from green to straw."""
    grey_axis = np.ones(3) / math.sqrt(3)
    return np.asarray(cv2.Rodrigues(grey_axis * math.radians(degrees))[0])


def relight(picture: Array, augment: Augment, rng: np.random.Generator) -> Array:
    """Takes BGR and returns RGB."""
    if rng.random() < augment.shade:
        _shade(picture, rng)
    if rng.random() < augment.blur:
        picture = _blur(picture, rng)
    dusk, haze = rng.random() < augment.dusk, rng.uniform(0.1, 0.5) * (rng.random() < augment.haze)
    saturation = rng.uniform(0.6, 1.4)
    gain = rng.uniform(0.2, 0.5) if dusk else math.exp(rng.normal(0, 0.2))
    mix = (saturation * np.eye(3)[::-1] + (1 - saturation) / 3) * rng.normal(1, 0.12 if dusk else 0.05, (3, 1))
    if augment.hue:
        mix = mix @ hue_turn(rng.normal(0, augment.hue))
    offset = np.full(3, gain * (190 * haze + rng.normal(0, 6)))
    picture = cv2.transform(picture, np.column_stack([mix * gain * (1 - haze), offset]))
    if augment.erase and rng.random() < augment.erase:
        (x, y), side = rng.integers(len(picture), size=2), int(rng.uniform(0.05, 0.2) * len(picture))
        picture[y : y + side, x : x + side] = rng.integers(256)
    if dusk or (augment.noise and rng.random() < augment.noise):
        grain = int(rng.integers(2, 8))
        picture = cv2.add(picture, rng.integers(-grain, grain + 1, picture.shape, np.int8), dtype=cv2.CV_8U)
    return picture
