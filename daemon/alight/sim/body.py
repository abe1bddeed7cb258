"""A multirotor as a mass that leans into its acceleration and the wind. Level vectors are north + east j."""

import cmath
import math
import random
from dataclasses import dataclass

GRAVITY = 9.81
DRAG = 0.25
MOST_ACCELERATION = 2.5
RESPONSE = 2.0
LAG = 0.15
GUST_SHARE = 0.2  # of the wind's speed
GUST_SECONDS = 2.0


@dataclass
class Drift:
    """Noise with a spread of `sigma` that forgets itself in `seconds`."""

    sigma: float
    seconds: float
    value: complex = 0j

    def advance(self, dt: float, rng: random.Random) -> complex:
        keep = math.exp(-dt / self.seconds)
        self.value = self.value * keep + complex(rng.gauss(0, 1), rng.gauss(0, 1)) * self.sigma * math.sqrt(1 - keep**2)
        return self.value


class Body:
    def __init__(
        self,
        place: complex,
        height: float,
        yaw: float,
        level: float = 0.0,
        wind: complex = 0j,
        error: float = 0.0,
        seed: int = 0,
    ) -> None:
        """`level` is the ground's, in metres below home. `error` is the spread of the estimated position."""
        self.place = place
        self.down = level - height
        self.yaw = yaw
        self.level = level
        self.velocity = 0j
        self.sink = 0.0
        self.rise = 0j  # metres that the ground rises for each metre north and east
        self.place_shift = 0j  # these two are added to the estimate
        self.down_shift = 0.0
        self._rng = random.Random(seed)
        self.set_wind(wind)
        self._errors = Drift(error, 60.0), Drift(error / 2, 60.0), Drift(error / 40, 5.0)  # place; height and yaw; tilt

    def set_wind(self, wind: complex) -> None:
        self._wind = wind
        self._thrust = -DRAG * wind
        self._gust = Drift(GUST_SHARE * abs(wind), GUST_SECONDS)

    def set_drift(self, level: float, vertical: float | None) -> None:
        """The spread of the estimated place and, unless it is None, of the estimated height and heading."""
        self._errors[0].sigma = level
        if vertical is not None:
            self._errors[1].sigma = vertical

    @property
    def height(self) -> float:
        return self.level - self.down

    @property
    def attitude(self) -> tuple[float, float, float]:
        lean = self._thrust * cmath.exp(-1j * self.yaw) / GRAVITY
        return math.atan(lean.imag), -math.atan(lean.real), self.yaw

    @property
    def estimate(self) -> tuple[complex, float]:
        """Where the autopilot believes it is."""
        place = self.place + self._errors[0].value + self.place_shift
        down = self.down + self._errors[1].value.real + self.down_shift
        return place, down

    @property
    def estimated_attitude(self) -> tuple[float, float, float]:
        roll, pitch, yaw = self.attitude
        tilt = self._errors[2].value
        return roll + tilt.real, pitch + tilt.imag, yaw + self._errors[1].value.imag / 4

    def advance(self, dt: float, velocity: complex, sink: float) -> None:
        """Fly towards the wanted speeds."""
        for error in self._errors:
            error.advance(dt, self._rng)
        wanted = limit((velocity - self.velocity) * RESPONSE, MOST_ACCELERATION) + DRAG * (self.velocity - self._wind)
        self._thrust += (wanted - self._thrust) * min(dt / LAG, 1)
        air = self._wind + self._gust.advance(dt, self._rng)
        self.velocity += (self._thrust + DRAG * (air - self.velocity)) * dt
        self.sink += limit((sink - self.sink) * 4, MOST_ACCELERATION).real * dt
        self.place += self.velocity * dt
        self.down += self.sink * dt
        self.level -= (self.velocity * self.rise.conjugate()).real * dt
        if self.height <= 0:
            self.down = self.level
            self.velocity = 0j
            self.sink = 0.0


def limit(value: complex, most: float) -> complex:
    return value if abs(value) <= most else value * most / abs(value)
