"""How the aircraft is built, set up and flown, and the air that it flies in."""

import cmath
import math

from msgspec.structs import replace

from ...config import Config, Place
from ..copter import HOME
from ..earth import to_degrees
from ..rig import Sight
from .stage import Stage

SLOW_BOARDS = (1.5, 0.6), (1.7, 0.55), (2.0, 0.5), (2.5, 0.4)  # frames a second, and seconds of work on each
VERY_SLOW_BOARD = 0.8, 1.2
RESTART_SECONDS = 2.0, 5.0
STRONG_WIND = 11.0  # m/s
FOV_FACTORS = 62 / 80, 70 / 80, 90 / 80  # the true field of view for the configured one
CROOKED_MOUNT = 4.0, -85.0, 5.0
LOW_START = 5.0  # metres
HIGH_START = 120.0
WIDE_LENS_START = 40.0
WIDE_LENS_SEARCH_HEIGHT = 35.0
WIDE_LENS_FOV = 102.0  # degrees
FISHEYE_FOV = 110.0
STALE_SAFE_POINT = 5000 + 0j  # metres north + east j of home
QUICK_LAND_SPEED = 100.0  # cm/s


def with_small_input(config: Config) -> Config:
    return replace(config, input_size="small")


def with_fisheye(config: Config) -> Config:
    return replace(config, camera=replace(config.camera, fov=FISHEYE_FOV))


def with_wide_lens(config: Config) -> Config:
    camera = replace(config.camera, fov=WIDE_LENS_FOV)
    landing = replace(config.landing, search_height=WIDE_LENS_SEARCH_HEIGHT)
    return replace(with_small_input(config), camera=camera, landing=landing)


def with_stale_safe_point(config: Config) -> Config:
    far_off = Place(*to_degrees(HOME, STALE_SAFE_POINT))
    return replace(config, landing=replace(config.landing, safe_point=far_off))


def _set_pace(stage: Stage, fps: float, work: float) -> None:
    stage.rig.board.fps = fps
    stage.rig.board.work = work
    stage.notes.update(fps=fps, work=work)


def slow_board(stage: Stage) -> None:
    _set_pace(stage, *stage.choose(SLOW_BOARDS))


def very_slow_board(stage: Stage) -> None:
    _set_pace(stage, *VERY_SLOW_BOARD)


def vision_restart(stage: Stage) -> None:
    seconds = stage.severity("fault_seconds", RESTART_SECONDS)
    board = stage.rig.board

    def come_back() -> None:
        board.spoil = lambda picture: picture
        board.sight = Sight.GOOD

    def die() -> None:
        stage.rig.restart_vision()
        board.spoil = lambda _: None
        board.sight = Sight.NOTHING
        stage.after(seconds, come_back)

    stage.in_descent(die)


def strong_wind(stage: Stage) -> None:
    stage.rig.body.set_wind(cmath.rect(STRONG_WIND, stage.rng.uniform(0, math.tau)))
    stage.notes["wind"] = STRONG_WIND


def wrong_fov(stage: Stage) -> None:
    stage.rig.board.fov = stage.rig.config.camera.fov * stage.choose(FOV_FACTORS)
    stage.notes["true_fov"] = round(stage.rig.board.fov, 1)


def crooked_mount(stage: Stage) -> None:
    stage.rig.board.mount = CROOKED_MOUNT


def low_start(stage: Stage) -> None:
    stage.start_at(LOW_START)


def high_start(stage: Stage) -> None:
    stage.start_at(HIGH_START)
    if stage.severity("hovering", (False, True)):
        still_hover(stage)


def wide_lens_start(stage: Stage) -> None:
    stage.start_at(WIDE_LENS_START)


def still_hover(stage: Stage) -> None:
    stage.hover()
    stage.fit_rangefinder(False)


def quick_land(stage: Stage) -> None:
    stage.rig.copter.parameters["LAND_SPEED"] = QUICK_LAND_SPEED
    stage.notes["land_speed"] = QUICK_LAND_SPEED
