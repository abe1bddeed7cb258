"""Self-contained HTML reports. Jinja escapes every value."""

import base64
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from ..records import Origin

WIDTH = 900
HEIGHT = 520
MARGIN = 40
LEAST_METRES = 20.0


@dataclass(frozen=True)
class Plan:
    """A north-up map, in the pixels of an SVG."""

    origin: Origin
    middle: tuple[float, float]
    zoom: float  # pixels a metre

    @classmethod
    def around(cls, places: list[tuple[float, float]]) -> "Plan":
        """Each place is a latitude and a longitude."""
        origin = Origin(*places[0], 0.0)
        points = np.array([origin.local(*place) for place in places])
        north, east = np.maximum(np.ptp(points, axis=0), LEAST_METRES).tolist()
        middle = (points.min(0) + points.max(0)) / 2
        return cls(origin, tuple(middle.tolist()), min((HEIGHT - 2 * MARGIN) / north, (WIDTH - 2 * MARGIN) / east))

    def pixel(self, lat: float, lon: float) -> tuple[float, float]:
        north, east = np.subtract(self.origin.local(lat, lon), self.middle) * self.zoom
        return round(WIDTH / 2 + east, 1), round(HEIGHT / 2 - north, 1)

    def path(self, places: ArrayLike) -> str:
        return "M" + " ".join("{},{}".format(*self.pixel(lat, lon)) for lat, lon in np.asarray(places).tolist())

    @property
    def scale(self) -> float:
        """A round number of metres for the scale bar."""
        return float(10 ** math.floor(math.log10(250 / self.zoom)))


def _data_address(picture: bytes | Path) -> str:
    content = picture if isinstance(picture, bytes) else picture.read_bytes()
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()


def render(template: str, **values: object) -> Iterator[str]:
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    pages.filters["jpeg"] = _data_address
    pages.undefined = jinja2.StrictUndefined
    return pages.get_template(template).generate(width=WIDTH, height=HEIGHT, **values)
