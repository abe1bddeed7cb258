"""A two-axis gimbal that holds the horizon, and is late and slow as real ones are."""

import math
from dataclasses import dataclass

from ..links.mavlink.encode import RELEASE

LAG = 0.08  # seconds
RATE = 120.0  # degrees a second


@dataclass
class Gimbal:
    pitch: float = 0.0
    yaw: float = 0.0  # from the nose
    target: tuple[float, float] = (0.0, 0.0)
    holder: tuple[int, int] = (0, 0)  # the system and component in control

    def configure(self, system: int, component: int, sender: tuple[int, int]) -> None:
        if system >= 0:
            self.holder = system, component
        elif system == RELEASE and sender == self.holder:
            self.holder = 0, 0

    def advance(self, dt: float) -> None:
        def step(error: float) -> float:
            return min(max(error * (1 - math.exp(-dt / LAG)), -RATE * dt), RATE * dt)

        self.pitch += step(self.target[0] - self.pitch)
        self.yaw += step(math.remainder(self.target[1] - self.yaw, 360))
