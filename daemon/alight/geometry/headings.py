"""Checks a photo's heading tag against its neighbour: the ground must slide against the way that the camera went."""

import math

import cv2
import numpy as np

from ..arrays import Array
from .shots import Shot

SIDE = 640
FEATURES = 700
LEAST_MATCHES = 12
LEAST_BASE = 2.0  # between two photos, in multiples of the GPS error
STEEP = -70.0  # degrees of pitch
Features = tuple[Array, Array]  # offsets on the ground by the tags, and descriptors


def features(grey: Array, shot: Shot) -> Features | None:
    zoom = min(SIDE / max(grey.shape), 1)
    grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    points, descriptors = cv2.ORB.create(FEATURES, nlevels=2).detectAndCompute(grey, np.full_like(grey, 255))
    if len(points) < LEAST_MATCHES:
        return None
    return shot.offsets([each.pt for each in points], grey.shape[1::-1]).astype(np.float32), descriptors


def comparable(one: Shot, other: Shot) -> bool:
    steep = all(s.placeable and s.heading is not None and s.attitude and s.attitude[1] < STEEP for s in (one, other))
    return steep and LEAST_BASE * one.error < math.hypot(*one.origin.local(other.lat, other.lon)) < (one.height or 0)


def errors(one: Shot, other: Shot, its: Features, others: Features) -> tuple[float, float] | None:
    """The degrees to add to each one's heading, or None if the two show nothing in common."""
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(its[1], others[1])
    here = its[0][[m.queryIdx for m in matches]]
    there = others[0][[m.trainIdx for m in matches]]
    if len(matches) < LEAST_MATCHES or np.isnan(here + there).any():
        return None
    fit, agreeing = cv2.estimateAffinePartial2D(there, here, ransacReprojThreshold=(one.height or 0) / 40)
    if fit is None or agreeing.sum() < LEAST_MATCHES:
        return None
    turn = complex(*one.origin.local(other.lat, other.lon)) / (complex(*fit[:, 2]) or 1e-9)
    if not 0.5 < abs(turn) < 2:
        return None
    return float(np.angle(turn, deg=True)), float(np.angle(turn * complex(*fit[:, 0]), deg=True))
