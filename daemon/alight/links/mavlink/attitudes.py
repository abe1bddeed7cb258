"""Attitudes as quaternions, and series of them that can be interpolated."""

import math
from collections import deque

Quaternion = tuple[float, float, float, float]
Attitudes = deque[tuple[float, ...]]  # rows of a time and a quaternion
KEPT = 80
LEAST_GAP = 0.02  # seconds


def quaternion(roll: float, pitch: float, yaw: float) -> Quaternion:
    cr, cp, cy = (math.cos(angle / 2) for angle in (roll, pitch, yaw))
    sr, sp, sy = (math.sin(angle / 2) for angle in (roll, pitch, yaw))
    return (
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    )


def compose(carrier: Quaternion, turn: Quaternion) -> Quaternion:
    a, b, c, d = carrier
    w, x, y, z = turn
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def add(series: Attitudes, when: float, turn: Quaternion) -> None:
    if series and when - series[-1][0] < LEAST_GAP:
        return
    # q and -q are one attitude; neighbours must agree in sign to be interpolated.
    agrees = not series or sum(a * b for a, b in zip(turn, series[-1][1:], strict=True)) >= 0
    series.append((when, *(part if agrees else -part for part in turn)))
