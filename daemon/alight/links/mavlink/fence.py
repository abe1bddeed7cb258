"""The geofence: the limits in the parameters, and the zones that were drawn in the ground station."""

import math
from dataclasses import dataclass

from ...config import Place
from ...geometry.plane import route_in_fence
from ...records import FENCE_MARGIN, Origin, Point, Zone
from .fence_download import FenceDownload
from .firmware import Firmware
from .parameters import Parameters
from .telemetry import Telemetry
from .wire import Message, mavlink

CEILING_BIT, CIRCLE_BIT, DRAWN_BIT = 1, 2, 4  # of ArduCopter's FENCE_TYPE
UNION_BIT = 2  # of FENCE_OPTIONS
ABOVE_SEA, ABOVE_HOME, ABOVE_ORIGIN = range(3)  # FENCE_ALT_MAX_TP


def parameter_names(firmware: Firmware) -> list[str]:
    if firmware.is_px4:
        return ["GF_ACTION", "GF_MAX_HOR_DIST", "GF_MAX_VER_DIST"]
    parts = "ENABLE", "TYPE", "ACTION", "RADIUS", "ALT_MAX", "ALT_MAX_TP", "ALT_MIN", "OPTIONS"
    return [f"FENCE_{part}" for part in parts]


@dataclass(frozen=True)
class Limits:
    on: bool = False
    drawn: bool = False  # whether the drawn zones apply while it is on
    union: bool = False  # being inside any one inclusion zone is enough
    radius: float | None = None  # around home
    height: float | None = None
    height_from: float = ABOVE_HOME

    def ceiling(self, origin: Origin, home_down: float) -> float | None:
        """In metres down, less the margin."""
        if not (self.on and self.height):
            return None
        base = {ABOVE_SEA: origin.alt, ABOVE_ORIGIN: 0.0}.get(int(self.height_from), home_down)
        return base - self.height + FENCE_MARGIN


def _copter_fence_is_on(values: Parameters, status: Message | None) -> bool:
    """A switch or a mission turns it on and off without changing FENCE_ENABLE.

    SYS_STATUS tells of that, but not for a fence that only reports, whose limits GUIDED keeps all the same.
    """
    bit = mavlink.MAV_SYS_STATUS_GEOFENCE
    if status and status.onboard_control_sensors_enabled & bit:
        return True
    reported_off = status and status.onboard_control_sensors_present & bit and values.get("FENCE_ACTION") != 0
    return bool(values.get("FENCE_ENABLE")) and not reported_off


def limits(firmware: Firmware, values: Parameters, status: Message | None) -> Limits:
    if firmware.is_px4:
        on = values.get("GF_ACTION", 0) != 0
        return Limits(on, drawn=on, radius=values.get("GF_MAX_HOR_DIST"), height=values.get("GF_MAX_VER_DIST"))
    kinds = int(values.get("FENCE_TYPE", 0))
    return Limits(
        on=_copter_fence_is_on(values, status),
        drawn=bool(kinds & DRAWN_BIT),
        union=bool(int(values.get("FENCE_OPTIONS", 0)) & UNION_BIT),
        radius=values.get("FENCE_RADIUS") if kinds & CIRCLE_BIT else None,
        height=values.get("FENCE_ALT_MAX") if kinds & CEILING_BIT else None,
        height_from=values.get("FENCE_ALT_MAX_TP", ABOVE_HOME),
    )


class Geofence:
    """The fence as it is now, in the autopilot's local frame."""

    def __init__(self, system: int, safe_place: Place | None) -> None:
        self._safe_place = safe_place
        self.download = FenceDownload(system)
        self.on = False
        self.zones: tuple[Zone, ...] = ()
        self.ceiling: float | None = None
        self.safe_point: Point | None = None  # if the way there keeps inside

    def update(
        self, firmware: Firmware, values: Parameters, telemetry: Telemetry, now: float, again: bool
    ) -> list[Message]:
        """Returns what to ask for. Zones are read while the fence is off too, since a switch can turn it on."""
        found = limits(firmware, values, telemetry.status(now))
        if again or found.on != self.on:
            self.download.refresh()
        self.on = found.on
        if origin := telemetry.origin:
            self._place(found, origin, telemetry.get("HOME_POSITION", now, math.inf))
            if self._safe_place:
                point = origin.local(self._safe_place.lat, self._safe_place.lon)
                here = telemetry.position(now)
                self.safe_point = point if here and route_in_fence(self.zones, here[:2], point) else None
        return self.download.request() if found.drawn else []

    def _place(self, found: Limits, origin: Origin, home: Message | None) -> None:
        centre = origin.local(home.latitude / 1e7, home.longitude / 1e7) if home else (0.0, 0.0)
        drawn = self.download.zones(origin, centre, found.union) if found.drawn else []
        circle = [Zone(True, (centre,), found.radius)] if found.radius else []
        self.zones = (*drawn, *circle) if found.on else ()
        self.ceiling = found.ceiling(origin, origin.alt - home.altitude / 1000 if home else 0.0)
