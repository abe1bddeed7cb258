"""The stand-in autopilot's own conversion between metres and degrees, on an Earth that is flat near the origin."""

import math

from ..records import Origin

EARTH_RADIUS = 6_378_137.0  # metres


def _parallel_radius(origin: Origin) -> float:
    return EARTH_RADIUS * math.cos(math.radians(origin.lat))


def to_degrees(origin: Origin, place: complex) -> tuple[float, float]:
    """The latitude and longitude of a place that is north + east j of the origin."""
    lat = origin.lat + math.degrees(place.real / EARTH_RADIUS)
    lon = origin.lon + math.degrees(place.imag / _parallel_radius(origin))
    return lat, math.remainder(lon, 360)


def to_metres(origin: Origin, lat: float, lon: float) -> complex:
    north = math.radians(lat - origin.lat) * EARTH_RADIUS
    east = math.radians(math.remainder(lon - origin.lon, 360)) * _parallel_radius(origin)
    return complex(north, east)
