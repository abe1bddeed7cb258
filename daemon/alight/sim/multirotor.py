"""Drawn multirotors, of many shapes and colours."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array

SIDE = 192  # pixels that a sprite is drawn at, before it is shrunk
PAINTS = (238, 238, 238), (225, 228, 230), (150, 150, 150), (90, 88, 85), (45, 45, 45), (25, 25, 25), (40, 60, 200)


@dataclass(frozen=True)
class Part:
    """The hull of some points, swollen by `radius`. Lengths are shares of the span, as forward, right and down."""

    points: Array
    radius: float
    colour: Array
    opacity: float = 1.0


def design(rng: np.random.Generator) -> list[Part]:
    paint = np.array(PAINTS[rng.integers(len(PAINTS))]) + rng.normal(0, 5, 3)
    trim = paint if rng.random() < 0.6 else np.full(3, rng.uniform(20, 120))
    dark = np.full(3, rng.uniform(15, 70))
    arms = rng.choice((4, 4, 4, 4, 6))
    reach = rng.uniform(0.27, 0.33)
    length = rng.uniform(0.02, 0.14)
    blur = rng.uniform(0, 0.35)
    arm = rng.uniform(0.01, 0.032)
    parts = [Part(np.array([(-length, 0, 0), (length, 0, 0)]), rng.uniform(0.045, 0.085), paint)]
    circle = np.array([(math.cos(turn), math.sin(turn), 0) for turn in np.linspace(0, math.tau, 16)])
    for turn in (np.arange(arms) + 0.5) * math.tau / arms:
        motor = reach * np.array([math.cos(turn), math.sin(turn), -0.04])
        hub = motor - (0, 0, 0.055)
        blade = circle[rng.integers(16)] * (0.5 - reach)
        parts += [
            Part(np.array([motor * 0.2, motor]), arm, trim),
            Part(np.array([motor + np.array([0, 0, 0.015]), hub * (1, 1, 0.8)]), max(arm, 0.02), trim * 0.8),
            Part(hub + circle * (0.5 - reach), 0.003, trim, blur),
            Part(np.array([hub - blade, hub + blade]), 0.007, trim, 0.8 - 2 * blur),
        ]
    if rng.random() < 0.65:
        drop = rng.uniform(0.12, 0.28)
        splay = rng.uniform(0.09, 0.2)
        for side in (-1, 1):
            feet = np.array([(end * 0.11, side * splay, drop) for end in (-1, 1)])
            parts += [Part(np.array([foot * (0.5, 0.4, 0), foot]), 0.009, trim) for foot in feet]
            parts.append(Part(feet, 0.009, trim))
    if rng.random() < 0.75:
        parts.append(Part(np.array([(length, 0, 0.09), (length, 0, 0.12)]), rng.uniform(0.025, 0.045), dark))
    return parts


def sprite(parts: list[Part], axes: Array) -> Array:
    """BGRA, SIDE pixels across the span. `axes` takes the airframe's axes to the picture's."""
    side = round(SIDE * 1.25)
    canvas = np.zeros((side, side, 4), np.uint8)
    placed = [part.points @ axes.T for part in parts]
    canvas[..., :3] = parts[0].colour.clip(0, 255)
    for part, points in sorted(zip(parts, placed, strict=True), key=lambda pair: -pair[1][:, 2].mean()):
        layer = canvas.copy()
        hull = cv2.convexHull((points[:, :2] * SIDE + side / 2).astype(np.int32))
        # The underside is in shade, so each part is drawn dark, then lighter and a little higher.
        for light, share in (0.6, 1.0), (0.85, 0.75), (1.0, 0.45):
            colour = (*(part.colour * light).clip(0, 255).tolist(), 255)
            lift = round(part.radius * SIDE * (1 - share))
            cv2.fillConvexPoly(layer, hull - (0, lift), colour)
            cv2.polylines(layer, [hull - (0, lift)], True, colour, max(round(2 * part.radius * SIDE * share), 1))
        cv2.addWeighted(layer, part.opacity, canvas, 1 - part.opacity, 0, canvas)
    return canvas
