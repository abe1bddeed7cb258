"""The simulated ground: a park drawn from a seed, or a real picture laid flat."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array

GRASS, BARE, ROAD, OBSTACLE = range(4)
SIDE = 2048
METRES_PER_PIXEL = 0.05
TILE = 512
WATERS = (104, 88, 48), (84, 92, 70), (80, 84, 88), (128, 120, 100)
SMOOTH_CONTRAST = 0.035
PARK_WIDTH = SIDE * METRES_PER_PIXEL


@dataclass(frozen=True)
class Ground:
    """A north-up picture centred on the origin."""

    picture: Array
    scale: float  # metres a pixel
    kinds: Array | None = None  # the truth for each pixel, in a drawn park. A drawn park repeats without end
    road_east: float = 0.0  # where a drawn park's road runs, from south to north
    rise: complex = 0j  # metres that it rises for each metre north and east

    @functools.cached_property
    def pyramid(self) -> list[Array]:
        levels = [self.picture]
        while len(levels) < 4 and min(levels[-1].shape[:2]) > 16:
            levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return levels

    def to_world(self) -> Array:
        """The matrix from a pixel's x, y to north, east."""
        height, width = self.picture.shape[:2]
        return np.array(
            [[0, -self.scale, height * self.scale / 2], [self.scale, 0, -width * self.scale / 2], [0, 0, 1]]
        )

    def pixel(self, north: float, east: float) -> tuple[float, float]:
        height, width = self.picture.shape[:2]
        return width / 2 + east / self.scale, height / 2 - north / self.scale

    def landable(self, north: float, east: float, radius: float) -> bool:
        """Whether a drawn park has only grass or bare ground within `radius` metres."""
        assert self.kinds is not None
        x, y = self.pixel(north, east)
        steps = np.arange(-int(radius / self.scale), int(radius / self.scale) + 1)
        patch = self.kinds[np.ix_((int(y) + steps) % SIDE, (int(x) + steps) % SIDE)]
        return bool((patch[np.hypot(steps, steps[:, None]) <= radius / self.scale] <= BARE).all())


@functools.cache
def _grain(fine: float, coarse: float) -> Array:
    """Seamless noise with detail between two sizes in pixels, equal at every scale, and a spread of 1."""
    frequency = np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE))
    gain = np.exp(-((frequency * fine) ** 2)) / np.maximum(frequency, 1 / coarse)
    noise = np.fft.irfft2(np.fft.rfft2(np.random.default_rng(int(coarse)).normal(size=(TILE, TILE))) * gain)
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


class _Painter:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.picture = np.tile(self.texture((58, 122, 86), 0.09, _grain(1, 90)), (SIDE // TILE, SIDE // TILE, 1))
        self.kinds = np.full((SIDE, SIDE), GRASS, np.uint8)

    def texture(self, colour: tuple[int, int, int], contrast: float, grain: Array) -> Array:
        tint = np.array(colour) * self.rng.normal(1, 0.05, 3) * self.rng.uniform(0.85, 1.15)
        shades = (tint * (1 + contrast * (np.arange(256)[:, None, None] - 128) / 32)).clip(0, 255).astype(np.uint8)
        return cv2.applyColorMap(cv2.convertScaleAbs(grain, alpha=32, beta=128), shades)

    def fill(self, outline: Array, kind: int | None, texture: Array | None) -> None:
        """Paint an outline given in metres from the top left corner. Without a texture, shade it."""
        points = (outline / METRES_PER_PIXEL).astype(np.int32)
        x0, y0 = points.min(0).clip(0, SIDE - 1)
        x1, y1 = points.max(0).clip(0, SIDE - 1) + 1
        mask = np.zeros((y1 - y0, x1 - x0), np.uint8)
        cv2.fillPoly(mask, [points - (x0, y0)], 1)
        area = self.picture[y0:y1, x0:x1]
        if texture is None:
            cv2.copyTo(cv2.convertScaleAbs(area, alpha=0.62), mask, area)
        else:
            paint = texture.take(range(y0, y1), 0, mode="wrap").take(range(x0, x1), 1, mode="wrap")
            cv2.copyTo(paint, mask, area)
        if kind is not None:
            np.copyto(self.kinds[y0:y1, x0:x1], kind, where=mask > 0)

    def spot(self, margin: float) -> Array:
        return self.rng.uniform(margin, PARK_WIDTH - margin, 2)

    def blob(self, centre: Array, radius: float, lobes: int, roughness: float) -> Array:
        turn = np.linspace(0, 2 * np.pi, 96, endpoint=False)
        waves = sum(np.sin(k * turn + self.rng.uniform(0, 7)) / k**0.5 for k in range(2, lobes))
        reach = radius * (1 + roughness * waves)
        return np.asarray(centre + np.column_stack([np.cos(turn) * reach, np.sin(turn) * reach]))


def rectangle(centre: Array | tuple[float, float], length: float, width: float, turn: float) -> Array:
    along = np.array([np.cos(turn), np.sin(turn)])
    across = np.array([-np.sin(turn), np.cos(turn)])
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    return np.asarray(centre + corners[:, :1] * along * length + corners[:, 1:] * across * width)


def _road(painter: _Painter, x: float) -> None:
    middle = PARK_WIDTH / 2
    painter.fill(
        rectangle((x, middle), 7.4, PARK_WIDTH, 0), ROAD, painter.texture((150, 152, 152), 0.05, _grain(1, 30))
    )
    painter.fill(rectangle((x, middle), 6.8, PARK_WIDTH, 0), ROAD, painter.texture((80, 77, 76), 0.06, _grain(1, 90)))
    white = painter.texture((205, 208, 208), 0.04, _grain(1, 30))
    for y in np.linspace(2, PARK_WIDTH + 2, 20, endpoint=False):
        painter.fill(rectangle((x, y), 0.15, 2.6, 0), ROAD, white)


def _house(painter: _Painter, centre: Array) -> None:
    rng = painter.rng
    length = rng.uniform(8, 15)
    width = rng.uniform(6, 9)
    turn = rng.uniform(0, np.pi)
    colour = [(62, 84, 160), (92, 88, 92), (60, 76, 112)][rng.integers(3)]
    painter.fill(rectangle(centre + 1.0, length, width, turn), None, None)
    tiles = painter.texture(colour, 0.07, _grain(1, 30))
    across = np.array([-np.sin(turn), np.cos(turn)])
    for side, light in ((-1, 1.1), (1, 0.8)):
        slope = cv2.convertScaleAbs(tiles, alpha=light)
        painter.fill(rectangle(centre + across * side * width / 4, length, width / 2, turn), OBSTACLE, slope)
    for offset in np.arange(0.2 - width / 2, width / 2, 0.45):
        painter.fill(rectangle(centre + across * offset, length, 0.06, turn), None, None)


def _paint_over(ground: Ground, rows: Array, columns: Array, inside: Array, texture: Array) -> None:
    """Make the pixels `inside` a window of a drawn park an obstacle. The window wraps round, as the park does."""
    assert ground.kinds is not None
    y, x = np.nonzero(inside)
    y = rows[y] % SIDE
    x = columns[x] % SIDE
    ground.picture[y, x] = texture[y % TILE, x % TILE]
    ground.kinds[y, x] = OBSTACLE
    vars(ground).pop("pyramid", None)


def cover(ground: Ground, middle: Array, across: float, colour: tuple[int, int, int], round_: bool) -> None:
    """Lay something smooth and unsafe on a drawn park: a disc of water, or a square sheet."""
    x, y = ground.pixel(*middle)
    half = round(across / 2 / ground.scale)
    steps = np.arange(-half, half + 1)
    inside = np.hypot(steps, steps[:, None]) <= (half if round_ else np.inf)
    shades = 1 + SMOOTH_CONTRAST * _grain(2, 60)
    texture = (shades[..., None] * np.array(colour, np.float32)).clip(0, 255).astype(np.uint8)
    _paint_over(ground, int(y) + steps, int(x) + steps, inside, texture)


def draw_park(seed: int) -> Ground:
    rng = np.random.default_rng(seed)
    painter = _Painter(rng)
    paving = painter.texture((158, 168, 174), 0.05, _grain(1, 90))
    dirt = painter.texture((92, 128, 150), 0.08, _grain(1, 30))
    lane = painter.texture((168, 158, 162), 0.05, _grain(1, 90))
    for _ in range(3):
        painter.fill(painter.blob(painter.spot(10), rng.uniform(2, 6), 9, 0.1), BARE, dirt)
        painter.fill(rectangle(painter.spot(30), 60, rng.uniform(2, 4.5), rng.uniform(0, np.pi)), ROAD, lane)
    painter.fill(
        rectangle(painter.spot(30), rng.uniform(12, 20), rng.uniform(10, 16), rng.uniform(0, np.pi)), BARE, paving
    )
    water = painter.texture(WATERS[rng.integers(len(WATERS))], 0.035, _grain(rng.choice((2, 8)), 60))
    for _ in range(2):
        painter.fill(painter.blob(painter.spot(16), rng.uniform(5, 11), 6, 0.12), OBSTACLE, water)
    road_east = float(rng.uniform(14, 30) * rng.choice((-1, 1)))
    road_x = PARK_WIDTH / 2 + road_east
    _road(painter, road_x)
    for centre in (painter.spot(10) for _ in range(7)):
        if abs(centre[0] - road_x) > 12:
            _house(painter, centre)
    leaves = [painter.texture(colour, 0.3, _grain(4, 14)) for colour in ((36, 78, 44), (38, 92, 66))]
    for grove in (painter.spot(10) for _ in range(16)):
        for centre in (grove + rng.normal(0, 4.5, (rng.integers(1, 9), 2))).clip(5, PARK_WIDTH - 5):
            if abs(centre[0] - road_x) > 6:
                crown = painter.blob(centre, rng.uniform(1.0, 3.4), 16, 0.06)
                painter.fill(crown + 0.7, None, None)
                painter.fill(crown, OBSTACLE, leaves[rng.integers(2)])
    return Ground(painter.picture, METRES_PER_PIXEL, painter.kinds, road_east)
