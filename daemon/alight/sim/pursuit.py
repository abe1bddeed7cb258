"""A drone crosses in front of the gimbal, in closed loop: drawn frames, the network, MAVLink and a lagging gimbal."""

import math

import numpy as np
from msgspec.structs import replace

from ..arrays import Array
from ..config import Camera, Config
from ..geometry.view import View, rotation
from ..messages import Alert, Pursuit
from ..perception.detect import Detector
from . import multirotor, sky
from .body import Body
from .rig import Board, Rig
from .world import park

RATE = 30.0  # degrees a second
SWEEP = 150.0  # degrees from the nose at which the crossing ends
BOARD = Board(fps=25, delay=0.05, work=0.05)
SETTLE_SECONDS = 2.0  # for the link to come up


class SkyRig(Rig):
    def __init__(self, config: Config, detector: Detector, seed: int, rate: float = RATE) -> None:
        rng = np.random.default_rng([seed, 3])
        heading = rng.uniform(-math.pi, math.pi)
        side = rng.choice((-1, 1))
        super().__init__(config, detector, park(0), Body(0j, 30.0, heading, wind=2 + 1j, error=0.1), BOARD)
        self.panorama = sky.draw_panorama(seed)
        edge = math.degrees(heading) + side * (BOARD.fov / 2 + 2)
        self.intruder = sky.Intruder(rng.uniform(8, 25), rng.uniform(-1, 4), side * rate, edge, multirotor.design(rng))
        self.offsets: list[tuple[float, float]] = []  # each frame's time, and how far off centre it is: 1 at the edge

    def _picture(self) -> Array | None:
        if self.time < SETTLE_SECONDS:
            return None
        gimbal = self.copter.gimbal
        turn = rotation(0, math.radians(gimbal.pitch), math.radians(gimbal.yaw) + self.body.attitude[2])
        view = View.of((0, 0, self.body.down), turn, (0, 0, 0), sky.SIZE, BOARD.fov)
        picture, middle = sky.render(self.panorama, self.intruder, view, self.time - SETTLE_SECONDS, len(self.offsets))
        self.offsets.append((self.time, math.inf if middle is None else float(np.abs(2 * middle / sky.SIZE - 1).max())))
        return picture


def pursue(seed: int, config: Config, detector: Detector) -> Pursuit:
    config = replace(config, control=True, camera=Camera("sim", "sky", gimbal=True, delay=BOARD.delay))
    config = replace(config, gimbal=replace(config.gimbal, follow_drones=True))
    rig = SkyRig(config, detector, seed)
    raised = set[int]()
    alerted = math.inf
    while rig.time < SETTLE_SECONDS + (BOARD.fov / 2 + SWEEP) / RATE:
        rig.advance()
        raised |= {each.id for each in rig.published if isinstance(each, Alert) and each.kind == "drone"}
        alerted = min(alerted, rig.time) if raised else alerted
        rig.published.clear()
    first = next(time for time, offset in rig.offsets if offset < 1)
    centred = [offset <= 1 / 3 for time, offset in rig.offsets if time >= alerted] or [False]
    seconds = round(alerted - first, 2) if raised else None
    return Pursuit(seed, RATE, BOARD.delay + BOARD.work, seconds, len(raised), round(float(np.mean(centred)), 3))
