"""Reads the zones that were drawn in the ground station, by the mission protocol."""

from ...records import Origin, Point, Zone
from .wire import Message, mavlink

FENCE = mavlink.MAV_MISSION_TYPE_FENCE
POLYGONS = {
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION: True,
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION: False,
}
CIRCLE_AROUND_HOME = 5005  # newer than pymavlink's dialect
CIRCLES = {mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION: True, mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION: False}


class FenceDownload:
    def __init__(self, system: int) -> None:
        self._system = system
        self._items: list[Message] = []
        self._draft: list[Message] | None = []  # None once it is read
        self._count: int | None = None

    def refresh(self) -> None:
        self._draft = []
        self._count = None

    def request(self) -> list[Message]:
        """What to ask for next, or again."""
        if self._draft is None:
            return []
        if self._count is None:
            return [mavlink.MAVLink_mission_request_list_message(self._system, 1, FENCE)]
        if len(self._draft) < self._count:
            return [mavlink.MAVLink_mission_request_int_message(self._system, 1, len(self._draft), FENCE)]
        self._items = self._draft
        self._draft = None
        return [mavlink.MAVLink_mission_ack_message(self._system, 1, mavlink.MAV_MISSION_ACCEPTED, FENCE)]

    def take(self, message: Message) -> list[Message]:
        if self._draft is None or message.mission_type != FENCE:
            return []
        if message.get_type() == "MISSION_COUNT":
            self._draft = []
            self._count = message.count
        elif self._count is not None and message.seq == len(self._draft):
            self._draft.append(message)
        else:
            return []
        return self.request()

    def zones(self, origin: Origin, home: Point, union: bool) -> list[Zone]:
        zones = []
        corners = []
        for item in self._items:
            point = origin.local(item.x / 1e7, item.y / 1e7)
            if item.command in CIRCLES:
                zones.append(Zone(CIRCLES[item.command], (point,), item.param1, union))
            elif item.command == CIRCLE_AROUND_HOME:
                zones.append(Zone(True, (home,), item.param1, union))
            elif item.command in POLYGONS:
                corners.append(point)
                if len(corners) >= item.param1:
                    zones.append(Zone(POLYGONS[item.command], tuple(corners), union=union))
                    corners = []
        return zones
