"""What a camera sees of the simulated ground and the actors on it."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

import cv2
import numpy as np

from ..arrays import Array
from .actors import Actor, Colour
from .ground import Ground, rectangle
from .pinhole import Viewpoint

SUN = np.array([-0.3, 0.3])  # where a shadow falls, north and east, for each metre of height
SHADE = 0.62
FRACTION_BITS = 4
NEAREST = 0.15  # metres from the lens


@functools.cache
def _sensor_noise(width: int, height: int) -> Array:
    return np.random.default_rng(0).integers(0, 5, (height + 64, width, 3), np.uint8)


def add_noise(picture: Array, number: int) -> Array:
    noise = _sensor_noise(picture.shape[1], picture.shape[0])[number * 37 % 64 :][: len(picture)]
    return cv2.add(picture, noise, dst=picture)


def _projection(ground: Ground, view: Viewpoint, level: float) -> Array:
    """The matrix from north, east, metres above the ground and 1 to a pixel. `level` is that right below."""
    rise = np.array([ground.rise.real, ground.rise.imag])
    to_world = np.eye(4)
    to_world[2] = [*-rise, -1, level + rise @ view.position[:2]]
    return np.asarray(view.projection() @ to_world)


def warp_ground(ground: Ground, image: Array, view: Viewpoint, level: float, flags: int) -> Array:
    """`image`, which covers the ground at any resolution, as the camera sees it."""
    reduced = ground.picture.shape[1] / image.shape[1]
    to_corners = np.array([[reduced, 0, reduced / 2], [0, reduced, reduced / 2], [0, 0, 1]])
    to_centres = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    from_ground = _projection(ground, view, level)[:, [0, 1, 3]]
    matrix = to_centres @ from_ground @ ground.to_world() @ to_corners
    border = cv2.BORDER_CONSTANT if ground.kinds is None else cv2.BORDER_WRAP
    return cv2.warpPerspective(image, matrix, view.size, flags=flags, borderMode=border)


class _Canvas:
    def __init__(self, picture: Array, view: Viewpoint, projection: Array) -> None:
        self.picture = picture
        self.view = view
        self._projection = projection

    def project(self, flat: Array, up: Array | float) -> tuple[Array, Array]:
        """Pixels, and pixels a metre, for points at `flat` (north, east) and `up` metres above the ground."""
        mapped = flat @ self._projection[:, :2].T + self._projection[:, 3]
        mapped = mapped + np.reshape(up, (-1, 1)) * self._projection[:, 2]
        depth = np.maximum(mapped[:, 2], NEAREST)
        return mapped[:, :2] / depth[:, None], self.view.focal / depth

    def polygon(self, pixels: Array, colour: Colour) -> None:
        cv2.fillConvexPoly(self.picture, _fixed(pixels), colour, cv2.LINE_AA, FRACTION_BITS)

    def shade(self, flat: Array) -> None:
        pixels, _ = self.project(flat, 0.0)
        low, high = (
            pixels.min(0).clip(0, self.view.size).astype(int),
            (pixels.max(0) + 1).clip(0, self.view.size).astype(int),
        )
        area = self.picture[low[1] : high[1], low[0] : high[0]]
        if area.size:
            mask = np.zeros(area.shape[:2], np.uint8)
            cv2.fillConvexPoly(mask, _fixed(pixels - low), 1, cv2.LINE_8, FRACTION_BITS)
            cv2.copyTo(cv2.convertScaleAbs(area, alpha=SHADE), mask, area)

    def actor(self, actor: Actor) -> Array:
        """Draw an actor, and return its box."""
        turn = np.array(
            [[math.cos(actor.heading), math.sin(actor.heading)], [-math.sin(actor.heading), math.cos(actor.heading)]]
        )
        extent = []
        if panels := actor.panels():
            self.shade(rectangle(actor.position + SUN, 4.4, 1.9, actor.heading))
        for back, front, half, up, colour in panels:
            corners = np.array([(back, -half), (front, -half), (front, half), (back, half)])
            pixels, _ = self.project(actor.position + corners @ turn, up)
            self.polygon(pixels, colour)
            extent.append(pixels)
        if rods := actor.rods():
            ends = np.array([end for rod in rods for end in rod[:2]])
            if ends[:, 2].max() > 1:
                self.shade(rectangle(actor.position + SUN * 0.85, 0.85, 0.36, math.atan2(SUN[1], SUN[0])))
            pixels, zoom = self.project(actor.position + ends[:, :2] @ turn, ends[:, 2])
            points = _fixed(pixels).tolist()
            radii = np.repeat([rod[2] / 2 for rod in rods], 2) * zoom
            for index, rod in enumerate(rods):
                thickness = min(max(round(2 * radii[2 * index] - 0.7), 1), 500)
                cv2.line(
                    self.picture,
                    points[2 * index],
                    points[2 * index + 1],
                    rod[3],
                    thickness,
                    cv2.LINE_AA,
                    FRACTION_BITS,
                )
            extent += [pixels - radii[:, None], pixels + radii[:, None]]
        every = np.concatenate(extent)
        return np.concatenate([every.min(0), every.max(0)])


def _fixed(pixels: Array) -> Array:
    return np.asarray((pixels - 0.5).clip(-1e4, 1e4) * (1 << FRACTION_BITS), np.int32)


def render(
    ground: Ground, actors: Iterable[Actor], view: Viewpoint, level: float, number: int = 0
) -> tuple[Array, list[tuple[Actor, Array]]]:
    """Frame `number` as BGR, and the true box of each actor that is in it or just outside it."""
    height = max(level - view.position[2], NEAREST)
    detail = min(max(int(math.log2(height / view.focal / ground.scale) + 0.5), 0), len(ground.pyramid) - 1)
    picture = warp_ground(ground, ground.pyramid[detail], view, level, cv2.INTER_LINEAR)
    canvas = _Canvas(picture, view, _projection(ground, view, level))
    for turn in (0.8, -0.8):
        canvas.shade(rectangle(view.position[:2] + SUN * height, 0.7, 0.12, turn))
    boxes = []
    if actors := list(actors):
        pixels, zoom = canvas.project(np.array([actor.position for actor in actors]), 0.0)
        near = (np.abs(pixels - np.divide(view.size, 2)) < np.divide(view.size, 2) + 2.5 * zoom[:, None]).all(1)
        boxes = [(actor, canvas.actor(actor)) for actor, shown in zip(actors, near, strict=True) if shown]
    return add_noise(canvas.picture, number), boxes
