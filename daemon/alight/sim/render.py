"""What a camera sees of the simulated ground and the actors on it."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from .actors import Actor, Colour, Rod
from .ground import Ground, rectangle
from .pinhole import Viewpoint

SUN = np.array([-0.3, 0.3])  # where a shadow falls, north and east, for each metre of height
SHADE = 0.62
FRACTION_BITS = 4
NEAREST = 0.15  # metres from the lens
THICKEST = 500  # pixels
UPRIGHT = 1.0  # metres; a lower figure casts no shadow
FIGURE_SHADOW = rectangle(SUN * 0.85, 0.85, 0.36, math.atan2(SUN[1], SUN[0]))  # from its feet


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


@dataclass(frozen=True)
class _Shadow:
    outline: Array  # in fixed point, from the corner of its box
    box: list[int]


@dataclass(frozen=True)
class _Figure:
    """An actor that is made of rods, as it falls in the picture."""

    shadow: _Shadow | None
    strokes: list[tuple[list[list[int]], int, Colour]]  # each one's two ends in fixed point, thickness and colour
    box: Array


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

    def shadows(self, outlines: Array) -> list[_Shadow]:
        """From the corners of each on the ground."""
        pixels = self.project(outlines.reshape(-1, 2), 0.0)[0].reshape(outlines.shape)
        low = pixels.min(1).clip(0, self.view.size).astype(int)
        high = (pixels.max(1) + 1).clip(0, self.view.size).astype(int)
        return list(map(_Shadow, _fixed(pixels - low[:, None]), np.hstack([low, high]).tolist()))

    def shade(self, shadow: _Shadow) -> None:
        left, top, right, bottom = shadow.box
        area = self.picture[top:bottom, left:right]
        if area.size:
            mask = np.zeros(area.shape[:2], np.uint8)
            cv2.fillConvexPoly(mask, shadow.outline, 1, cv2.LINE_8, FRACTION_BITS)
            cv2.copyTo(cv2.convertScaleAbs(area, alpha=SHADE), mask, area)

    def actors(self, actors: list[Actor]) -> list[Array]:
        """Draw them in order, and return their boxes."""
        shapes = [actor.rods() for actor in actors]
        figures = self._figures(list(itertools.compress(actors, shapes)), list(filter(None, shapes)))
        return [
            self._draw_figure(next(figures)) if rods else self._draw_vehicle(actor)
            for actor, rods in zip(actors, shapes, strict=True)
        ]

    def _figures(self, actors: list[Actor], shapes: list[list[Rod]]) -> Iterator[_Figure]:
        """All are projected at once, which in a crowd is several times as quick as one by one."""
        rods = list(itertools.chain.from_iterable(shapes))
        ends = np.array([number for rod in rods for number in rod[0] + rod[1]]).reshape(-1, 3)
        end_counts = np.array([2 * len(shape) for shape in shapes])
        first_ends = end_counts.cumsum() - end_counts
        feet = np.array([actor.position for actor in actors])
        facing = np.exp(1j * np.array([actor.heading for actor in actors]))
        offsets = (ends[:, 0] + 1j * ends[:, 1]) * facing.repeat(end_counts)
        flat = feet.repeat(end_counts, 0) + np.column_stack([offsets.real, offsets.imag])
        pixels, zoom = self.project(flat, ends[:, 2])
        radii = np.repeat([rod[2] / 2 for rod in rods], 2) * zoom
        low = np.minimum.reduceat(pixels - radii[:, None], first_ends)
        high = np.maximum.reduceat(pixels + radii[:, None], first_ends)
        upright = np.maximum.reduceat(ends[:, 2], first_ends) > UPRIGHT
        thicknesses = (2 * radii[::2] - 0.7).round().clip(1, THICKEST).astype(int).tolist()
        colours = (rod[3] for rod in rods)
        strokes = zip(_fixed(pixels).reshape(-1, 2, 2).tolist(), thicknesses, colours, strict=True)
        shadows = self.shadows(feet[:, None] + FIGURE_SHADOW)
        for shape, shadow, casts, box in zip(shapes, shadows, upright, np.hstack([low, high]), strict=True):
            yield _Figure(shadow if casts else None, list(itertools.islice(strokes, len(shape))), box)

    def _draw_figure(self, figure: _Figure) -> Array:
        if figure.shadow:
            self.shade(figure.shadow)
        for (start, end), thickness, colour in figure.strokes:
            cv2.line(self.picture, start, end, colour, thickness, cv2.LINE_AA, FRACTION_BITS)
        return figure.box

    def _draw_vehicle(self, actor: Actor) -> Array:
        cos = math.cos(actor.heading)
        sin = math.sin(actor.heading)
        turn = np.array([[cos, sin], [-sin, cos]])
        (shadow,) = self.shadows(rectangle(actor.position + SUN, 4.4, 1.9, actor.heading)[None])
        self.shade(shadow)
        extent = []
        for back, front, half, up, colour in actor.panels():
            corners = np.array([(back, -half), (front, -half), (front, half), (back, half)])
            pixels, _ = self.project(actor.position + corners @ turn, up)
            self.polygon(pixels, colour)
            extent.append(pixels)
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
    arms = [rectangle(view.position[:2] + SUN * height, 0.7, 0.12, turn) for turn in (0.8, -0.8)]
    for shadow in canvas.shadows(np.array(arms)):
        canvas.shade(shadow)
    boxes = []
    if actors := list(actors):
        pixels, zoom = canvas.project(np.array([actor.position for actor in actors]), 0.0)
        near = (np.abs(pixels - np.divide(view.size, 2)) < np.divide(view.size, 2) + 2.5 * zoom[:, None]).all(1)
        shown = list(itertools.compress(actors, near))
        boxes = list(zip(shown, canvas.actors(shown), strict=True))
    return add_noise(canvas.picture, number), boxes
