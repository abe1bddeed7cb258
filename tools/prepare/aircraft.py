"""Drawn airplanes, helicopters and birds, so that a drawn look is no sign of a drone.

Photographs seldom show an airplane head-on, which is when it looks most like one.
"""

from __future__ import annotations

import math

import numpy as np

from alight.arrays import Array
from alight.sim.multirotor import PAINTS, Part


def _paint(rng: np.random.Generator) -> Array:
    return np.asarray(np.array(PAINTS[rng.integers(len(PAINTS) - 1)]) + rng.normal(0, 6, 3))


def _pair(points: list[tuple[float, float, float]], radius: float, colour: Array) -> list[Part]:
    return [Part(np.array(points) * (1, side, 1), radius, colour) for side in (-1, 1)]


def airplane(rng: np.random.Generator) -> list[Part]:
    paint, girth, tail = _paint(rng), rng.uniform(0.035, 0.06), -rng.uniform(0.35, 0.48)
    sweep, root, rise = rng.choice((0.02, 0.2)), rng.choice((-0.7, 0.6)) * girth, rng.uniform(0, 0.05)
    wing = [(0.12, 0, root), (-0.04, 0, root), (0.06 - sweep, 0.5, root - rise), (0.02 - sweep, 0.5, root - rise)]
    fin = np.array([(tail + 0.16, 0, 0), (tail, 0, 0), (tail, 0, -0.21), (tail + 0.05, 0, -0.21)])
    high = rng.choice((-0.03, -0.03, -0.2))
    parts = [Part(np.array([(0.38, 0, 0), (tail + 0.08, 0, -0.01)]), girth, paint), Part(fin, 0.007, paint * 0.8)]
    parts += _pair(wing, 0.009, paint) + _pair(
        [(tail + 0.1, 0, high), (tail, 0, high), (tail, 0.18, high)], 0.005, paint
    )
    for out in (0.15, 0.29)[: rng.integers(3)]:
        parts += _pair([(0.17 - sweep * out, out, root + 0.025), (0.06, out, root + 0.025)], 0.024, paint * 0.7)
    if rng.random() < 0.5:
        parts += _pair([(0, 0.07, girth), (0, 0.07, girth + 0.045)], 0.013, np.full(3, 35))
        parts += _pair([(0.45, rng.choice((0, 0.08)), girth)], rng.uniform(0, 0.035), np.full(3, 420))  # landing lights
    return parts


def helicopter(rng: np.random.Generator) -> list[Part]:
    paint, girth, turn, blades = _paint(rng), rng.uniform(0.06, 0.095), rng.uniform(0, 7), rng.integers(2, 6)
    hub, dark = np.array([0.05, 0, -girth - 0.06]), np.full(3, 45)
    parts = [
        Part(np.array([(0.18, 0, 0), (0, 0, -0.01)]), girth, paint),
        Part(np.array([hub, hub * (1, 0, 0)]), 0.02, dark),
    ]
    parts += [Part(np.array([(0, 0, -0.03), (-0.48, 0, -0.04)]), 0.02, paint)]
    parts += [Part(np.array([(-0.44, 0, -0.04), (-0.5, 0, 0.02), (-0.53, 0, -0.16)]), 0.008, paint)]
    for angle in turn + np.arange(blades) * math.tau / blades:
        tip = hub + 0.5 * np.array([math.cos(angle), math.sin(angle), -0.04])
        parts.append(Part(np.array([hub, tip]), 0.005, dark, 0.6))
    return parts + _pair([(0.22, 0.08, girth + 0.04), (-0.04, 0.08, girth + 0.04)], 0.006, dark)


def bird(rng: np.random.Generator) -> list[Part]:
    paint, beat, chord = _paint(rng), rng.uniform(-1.2, 0.8), rng.uniform(0.09, 0.2)
    bend = beat + rng.uniform(0, 0.7)
    out, down = 0.22 * math.cos(beat), 0.22 * math.sin(beat)
    wrist, tip = (
        [(0.1, out, down), (0.1 - chord, out, down)],
        (-0.08, out + 0.28 * math.cos(bend), down + 0.28 * math.sin(bend)),
    )
    parts = [Part(np.array([(0.1, 0, 0), (-0.06, 0, 0)]), rng.uniform(0.035, 0.06), paint)]
    parts += [Part(np.array([(0.1, 0, 0), (rng.uniform(0.15, 0.28), 0, 0)]), 0.024, paint)]
    parts += [Part(np.array([(-0.05, 0, 0), (-0.24, 0.05, 0), (-0.24, -0.05, 0)]), 0.01, paint)]
    return (
        parts
        + _pair([(0.06, 0, 0), (0.06 - chord, 0, 0), *wrist], 0.012, paint)
        + _pair([*wrist, tip], 0.007, paint * 0.8)
    )
