"""What a simulated sky camera sees: clouds, a tree line, fields, and an intruder."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.view import View, rotation
from . import multirotor
from .render import add_noise

SIZE = 1280, 720
PANORAMA = 2048, 1024  # all the way round, and from zenith to nadir
COARSE = 16  # pixels between the rays that are worked out
SPAN = 0.6  # metres across the intruder


def _noise(rng: np.random.Generator, cells: int) -> Array:
    layers = (rng.normal(size=(cells << n, cells << n)).astype(np.float32) / 1.8**n for n in range(5))
    return np.asarray(sum(cv2.resize(layer, PANORAMA, interpolation=cv2.INTER_CUBIC) for layer in layers))


def draw_panorama(seed: int, tree_line: bool = True) -> Array:
    rng = np.random.default_rng([seed, 2])
    width, height = PANORAMA
    up = np.linspace(90, -90, height, dtype=np.float32)[:, None]
    clear = (235, 220, 200) + np.clip(up / 50, 0, 1)[..., None] * np.array([-25, -80, -110])
    cloud = np.clip(_noise(rng, 14) * 0.7 + rng.uniform(-0.6, 0.4), 0, 1)[..., None]
    sky = clear * (1 - cloud) + cloud * (230 + 10 * _noise(rng, 20)[..., None])
    rough = _noise(rng, 60)
    land = np.where((up > -2)[..., None] & tree_line, (45, 75, 45), (70, 130, 100)) * (1 + 0.12 * rough[..., None])
    picture = np.where((up > (1.5 + rough[0]) * tree_line)[..., None], sky, land).clip(0, 255).astype(np.uint8)
    return np.hstack([picture[:, : width // 2], picture[:, width // 2 - 1 :: -1]])  # so that it has no seam


@dataclass
class Intruder:
    """It circles the aircraft, anticlockwise from `bearing`."""

    radius: float = 12.0
    above: float = 2.5
    rate: float = 5.0  # degrees a second
    bearing: float = 0.0
    parts: list[multirotor.Part] = field(default_factory=lambda: multirotor.design(np.random.default_rng(3)))

    def offset(self, time: float) -> Array:
        turn = math.radians(self.bearing - self.rate * time)
        return np.array([self.radius * math.cos(turn), self.radius * math.sin(turn), -self.above])


def backdrop(panorama: Array, view: View) -> Array:
    columns, rows = (-(-side // COARSE) + 2 for side in view.size)
    north, east, down = view.rays((np.indices((columns, rows)).reshape(2, -1).T - 0.5) * COARSE).T
    ahead = math.radians(view.yaw)
    bearing = ahead + (np.arctan2(east, north) - ahead + math.pi) % math.tau - math.pi
    places = np.column_stack([bearing / math.tau, np.arctan2(down, np.hypot(north, east)) / math.pi + 0.5]) * PANORAMA
    places = cv2.resize(places.astype(np.float32).reshape(columns, rows, 2).swapaxes(0, 1), None, fx=COARSE, fy=COARSE)
    inside = places[COARSE:, COARSE:][: view.size[1], : view.size[0]]
    return cv2.remap(panorama, inside, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _draw_intruder(picture: Array, intruder: Intruder, view: View, time: float) -> Array | None:
    """Returns the pixel at its middle, unless it is behind the camera."""
    x, y, depth = view.projection() @ np.append(view.position + intruder.offset(time), 1)
    if depth < 1:
        return None
    sprite = multirotor.sprite(intruder.parts, view.axes.T @ rotation(0.1, -0.15, -math.radians(intruder.rate * time)))
    side = max(round(len(sprite) / multirotor.SIDE * SPAN * view.focal / depth), 2)
    sprite = cv2.resize(sprite, (side, side), interpolation=cv2.INTER_AREA)
    middle = np.array([x, y]) / depth
    left, top = (middle - side / 2).round().astype(int).tolist()
    area = picture[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    part = sprite[max(-top, 0) :, max(-left, 0) :][: area.shape[0], : area.shape[1]].astype(np.float32)
    if area.size:
        area[:] = area + (part[..., :3] - area) * part[..., 3:] / 255
    return np.asarray(middle)


def render(
    panorama: Array, intruder: Intruder | None, view: View, time: float, number: int
) -> tuple[Array, Array | None]:
    picture = backdrop(panorama, view)
    middle = _draw_intruder(picture, intruder, view, time) if intruder else None
    return add_noise(picture, number), middle
