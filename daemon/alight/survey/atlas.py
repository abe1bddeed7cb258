"""Merges what each picture shows into places. Shapes are in degrees of longitude and latitude."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ..arrays import Array
from ..geometry.shots import Shot
from ..records import METRES_A_DEGREE

SAME_SHARE = 0.1  # of the smaller of two views
KNOWN_SHARE = 0.2  # of a place that an earlier survey had
DETAIL = 0.2 / METRES_A_DEGREE
CIRCLE = np.array([(math.cos(turn), math.sin(turn)) for turn in np.linspace(0, math.tau, 32, endpoint=False)])
FARTHEST = 6.0  # heights; beyond this, a slope in the ground moves a place by more than its size


@dataclass
class Place:
    label: str
    shape: BaseGeometry
    exact: bool  # false for a circle that only covers where it can be
    score: float
    area: float  # square metres
    sources: list[str]
    thumbnail: Path
    new: bool | None = None

    @property
    def middle(self) -> tuple[float, float]:
        point = self.shape.representative_point()
        return point.y, point.x

    @property
    def rings(self) -> list[Array]:
        return rings(self.shape)


def rings(shape: BaseGeometry) -> list[Array]:
    """As latitudes and longitudes."""
    return [shapely.get_coordinates(ring)[:, ::-1] for ring in shapely.get_rings(shapely.get_parts(shape))]


def _largest(shape: BaseGeometry) -> BaseGeometry:
    found: BaseGeometry = max(shapely.get_parts(shape), key=lambda part: part.area, default=shape)
    return found


def on_ground(outline: Array, size: tuple[int, int], shot: Shot) -> tuple[BaseGeometry, float] | None:
    """Its shape and its area; None if it reaches too near the horizon."""
    offsets = shot.offsets(outline, size)
    if not (np.hypot(*offsets.T) < FARTHEST * (shot.height or 0)).all():
        return None
    metres = _largest(shapely.Polygon(offsets).buffer(0))
    if shot.heading is None:
        offsets = CIRCLE * shot.reach(offsets) / math.cos(math.pi / len(CIRCLE))
    else:
        offsets = shapely.get_coordinates(shapely.get_exterior_ring(metres))
    scale = METRES_A_DEGREE * np.array([math.cos(math.radians(shot.lat)), 1])
    return (shapely.Polygon((shot.lon, shot.lat) + offsets[:, ::-1] / scale), metres.area) if metres.area else None


class Atlas:
    def __init__(self) -> None:
        self.places: list[Place] = []
        self.covered: BaseGeometry = shapely.Polygon()

    def cover(self, shape: BaseGeometry) -> None:
        self.covered = self.covered.union(shape).simplify(5 * DETAIL)

    def add(self, place: Place) -> None:
        """A circle never joins an outline, which it would swallow."""
        near = np.flatnonzero(shapely.intersects([each.shape for each in self.places], place.shape)).tolist()
        for index in reversed(near):
            other = self.places[index]
            common = other.shape.intersection(place.shape).area / min(other.shape.area, place.shape.area)
            if (other.label, other.exact) != (place.label, place.exact) or common < SAME_SHARE:
                continue
            del self.places[index]
            shape = _largest(other.shape.union(place.shape).simplify(DETAIL))
            whole = place.area * shape.area / place.shape.area
            best, worse = sorted((place, other), key=lambda each: -each.score)
            worse.thumbnail.unlink()
            area = whole if place.exact else max(place.area, other.area)
            sources = [*other.sources, *place.sources]
            place = Place(place.label, shape, place.exact, best.score, area, [*dict.fromkeys(sources)], best.thumbnail)
        self.places.append(place)

    def compare(self, earlier: list[tuple[str, BaseGeometry]]) -> None:
        known = {label: shapely.union_all([s for name, s in earlier if name == label]) for label, _ in earlier}
        for place in self.places:
            common = place.shape.intersection(known[place.label]).area if place.label in known else 0
            place.new = common < KNOWN_SHARE * place.shape.area * place.exact or common == 0
