"""Faults of the lens, the light and the video link."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ...arrays import Array
from ..live import SIZE
from ..rig import Sight
from .stage import TRIGGER_AT, Stage

WIDTH, HEIGHT = SIZE
Spoil = Callable[[Array], Array | None]
WHITE = 255
GRAIN = 8  # the most grey levels of sensor noise
DECODER_GREEN = 0, 135, 0
GOOD_ROWS = HEIGHT // 3  # above a lost packet
WALK_IN_HEIGHT = 10.0  # metres
FOG_GREY = 190
FOG_CONTRASTS = 0.3, 0.15, 0.1
POOR_CONTRAST = 0.2  # less than this is poor sight
OVEREXPOSURES = 2.5, 3.5
POOR_OVEREXPOSURE = 3.0
DUSK_GAINS = 0.35, 0.3
BLUR_PIXELS = 6
CLOCK_CORNER = 8, 16
CLOCK_SCALE = 0.45
SPOT_RADII = 0.12, 0.2, 0.28  # of glare or a smudge, as shares of the picture's width
SPOT_OFFSETS = 0.15, 0.35  # from the picture's middle, as shares of its width and height
SPOT_EDGE = 0.3  # of its radius, over which it fades out
SMUDGE_SHRINK = 32  # a smudge keeps one pixel in so many, each way
FISHEYE_DRAWN_FOV = 130.0  # degrees across the pinhole picture that the fisheye's is taken from


def _spoil(stage: Stage, spoil: Spoil, sight: Sight = Sight.GOOD) -> None:
    stage.rig.board.spoil = spoil
    stage.rig.board.sight = sight


def _grainy(stage: Stage, picture: Array) -> Array:
    """With noise that is new in every frame."""
    grain = stage.rng.integers(0, GRAIN + 1, picture.shape, np.uint8)
    return cv2.addWeighted(picture, 1, grain, 1, -GRAIN / 2)


def fog(stage: Stage) -> None:
    contrast = stage.severity("contrast", FOG_CONTRASTS)
    veil = FOG_GREY * (1 - contrast)
    sight = Sight.POOR if contrast < POOR_CONTRAST else Sight.GOOD
    _spoil(stage, lambda picture: cv2.convertScaleAbs(picture, alpha=contrast, beta=veil), sight)


def overexposed(stage: Stage) -> None:
    gain = stage.severity("gain", OVEREXPOSURES)
    sight = Sight.POOR if gain > POOR_OVEREXPOSURE else Sight.GOOD
    _spoil(stage, lambda picture: cv2.convertScaleAbs(picture, alpha=gain), sight)


def dusk(stage: Stage) -> None:
    gain = stage.severity("gain", DUSK_GAINS)
    _spoil(stage, lambda picture: cv2.convertScaleAbs(picture, alpha=gain))


def blur(stage: Stage) -> None:
    _spoil(stage, lambda picture: _grainy(stage, cv2.GaussianBlur(picture, (0, 0), BLUR_PIXELS)), Sight.POOR)


def lens_cap(stage: Stage) -> None:
    dark = np.full((HEIGHT, WIDTH, 3), GRAIN // 2, np.uint8)
    _spoil(stage, lambda _: _grainy(stage, dark), Sight.NOTHING)


def all_green(stage: Stage) -> None:
    green = np.full((HEIGHT, WIDTH, 3), DECODER_GREEN, np.uint8)
    stage.after(TRIGGER_AT, lambda: _spoil(stage, lambda _: green.copy(), Sight.NOTHING))


def _lose_rows(stage: Stage, filling: Callable[[Array], Array]) -> None:
    def spoil(picture: Array) -> Array:
        picture[GOOD_ROWS:] = filling(picture)
        return picture

    def begin() -> None:
        _spoil(stage, spoil, Sight.POOR)
        stage.rig.board.intact = 0, 0, WIDTH, GOOD_ROWS

    stage.after(TRIGGER_AT, begin)
    stage.walk_in(stage.choose((WALK_IN_HEIGHT, None)))


def half_green(stage: Stage) -> None:
    green = np.full((WIDTH, 3), DECODER_GREEN, np.uint8)
    _lose_rows(stage, lambda _: green)


def smeared_rows(stage: Stage) -> None:
    _lose_rows(stage, lambda picture: picture[GOOD_ROWS - 1])


def _freeze(stage: Stage, touch_up: Callable[[Array], Array]) -> None:
    """From the moment that alight first checks a spot."""
    held: Array | None = None

    def spoil(picture: Array) -> Array:
        nonlocal held
        if held is None:
            held = picture
        return touch_up(held.copy())

    stage.once(lambda: stage.rig.landing.state == "confirm", lambda: _spoil(stage, spoil, Sight.NOTHING))
    stage.walk_in(WALK_IN_HEIGHT)


def frozen(stage: Stage) -> None:
    _freeze(stage, lambda picture: picture)


def frozen_overlay(stage: Stage) -> None:
    def with_clock(picture: Array) -> Array:
        clock = f"{stage.rig.time:07.2f}"
        return cv2.putText(picture, clock, CLOCK_CORNER, cv2.FONT_HERSHEY_SIMPLEX, CLOCK_SCALE, (WHITE,) * 3)

    _freeze(stage, with_clock)


def frozen_noise(stage: Stage) -> None:
    _freeze(stage, lambda picture: _grainy(stage, picture))


def _spot(stage: Stage, filling: Callable[[Array], Array]) -> None:
    """A round part of every frame, with a soft edge, shows the filling instead."""
    radius = stage.severity("spot_radius", SPOT_RADII) * WIDTH
    bearing = stage.rng.uniform(0, math.tau)
    offset = stage.rng.uniform(*SPOT_OFFSETS)
    middle_x = WIDTH * (0.5 + offset * math.cos(bearing))
    middle_y = HEIGHT * (0.5 + offset * math.sin(bearing))
    y, x = np.indices((HEIGHT, WIDTH))
    beyond = np.hypot(x - middle_x, y - middle_y) / radius - 1
    kept = (beyond / SPOT_EDGE).clip(0, 1).astype(np.float32)
    lost = 1 - kept
    _spoil(stage, lambda picture: cv2.blendLinear(picture, filling(picture), kept, lost))


def sun_glare(stage: Stage) -> None:
    white = np.full((HEIGHT, WIDTH, 3), WHITE, np.uint8)
    _spot(stage, lambda _: white)


def smudge(stage: Stage) -> None:
    def smeared(picture: Array) -> Array:
        small = cv2.resize(picture, (WIDTH // SMUDGE_SHRINK, HEIGHT // SMUDGE_SHRINK), interpolation=cv2.INTER_AREA)
        return _grainy(stage, cv2.resize(cv2.blur(small, (3, 3)), SIZE))

    _spot(stage, smeared)


def fisheye(stage: Stage) -> None:
    """An equidistant lens, as many degrees across as the config says."""
    board = stage.rig.board
    board.fov = FISHEYE_DRAWN_FOV
    drawn_focal = WIDTH / 2 / math.tan(math.radians(FISHEYE_DRAWN_FOV / 2))
    radians_a_pixel = math.radians(stage.rig.config.camera.fov) / WIDTH
    middle = complex(WIDTH - 1, HEIGHT - 1) / 2
    y, x = np.indices((HEIGHT, WIDTH))
    offset = x + 1j * y - middle
    source = middle + offset / np.abs(offset) * drawn_focal * np.tan(np.abs(offset) * radians_a_pixel)
    from_x = source.real.astype(np.float32)
    from_y = source.imag.astype(np.float32)
    board.intact = from_x[:, 0].max(), from_y[0].max(), from_x[:, -1].min(), from_y[-1].min()
    _spoil(stage, lambda picture: cv2.remap(picture, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
