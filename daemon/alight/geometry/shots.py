"""Where a recorded picture was taken from, and so where its pixels lie on the Earth. The ground is taken as level."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..messages import Circle, Detections, Group, Object, Position
from ..records import Origin
from .view import View, rotation

GPS_ERROR = 3.0  # metres
LEAST_HEIGHT = 1.0  # metres
HEIGHT_ERROR = 0.1  # as a share of the height


@dataclass(frozen=True)
class Shot:
    """Whatever a file does not say is None."""

    lat: float
    lon: float
    height: float | None = None  # above the take-off point
    attitude: tuple[float, float] | None = None  # roll and pitch in degrees, of the camera or what carries it
    heading: float | None = None
    mount: tuple[float, float, float] = (0.0, 0.0, 0.0)
    fov: float | None = None  # across the picture's longer side
    error: float = GPS_ERROR

    @property
    def origin(self) -> Origin:
        return Origin(self.lat, self.lon, 0.0)

    @property
    def placeable(self) -> bool:
        return (self.height or 0) >= LEAST_HEIGHT

    def offsets(self, pixels: ArrayLike, size: tuple[int, int]) -> Array:
        """Metres north and east of the camera, or NaN. With no heading, only their lengths mean anything."""
        fov = 2 * math.atan(math.tan(math.radians(self.fov or 0) / 2) * size[0] / max(size))
        turn = rotation(*np.radians([*(self.attitude or (0, 0)), self.heading or 0]))
        view = View.of((0, 0, -(self.height or math.nan)), turn, self.mount, size, math.degrees(fov))
        return view.to_ground(np.reshape(pixels, (-1, 2)), 0)

    def reach(self, offsets: Array) -> float:
        """The radius around the camera that holds these, whichever way it faced."""
        return float(np.hypot(*offsets.T).max() * (1 + HEIGHT_ERROR) + self.error)

    def position(self, offset: Array) -> Position | None:
        if np.isnan(offset).any():
            return None
        if self.heading is None:
            return Circle(self.lat, self.lon, radius=round(self.reach(offset[None]), 1))
        return self.origin.locate(*offset.tolist())


def lens_fov(millimetres: float, aspect: float) -> float | None:
    """From a 35 mm equivalent, which goes by the diagonal. A 16:9 picture is a 4:3 sensor's whole width."""
    width = 36.0 if 1.45 < aspect < 1.55 else 34.6
    return math.degrees(2 * math.atan(width / 2 / millimetres)) if 8 <= millimetres <= 2000 else None


def on_earth(lat: float, lon: float) -> bool:
    """A receiver with no fix writes zeros."""
    return abs(lat) <= 90 and abs(lon) <= 180 and (lat, lon) != (0, 0)


def locate(found: Detections, shot: Shot) -> None:
    things: list[Object | Group] = [*found.objects, *found.crowd.groups]
    middles = np.reshape([each.box for each in things], (-1, 2, 2)).mean(1)
    for each, offset in zip(things, shot.offsets(middles, found.size), strict=True):
        each.position = shot.position(offset)
