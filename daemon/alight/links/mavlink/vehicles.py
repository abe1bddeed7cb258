"""Which vehicle on a shared link is the one that carries alight."""

from dataclasses import dataclass

from .wire import Message, is_autopilot, mavlink

MULTICOPTERS = {2, 3, 13, 14, 15, 29, 35, 43}  # MAV_TYPE
OTHER_AIRCRAFT = {
    mavlink.MAV_TYPE_FIXED_WING: "plane",
    mavlink.MAV_TYPE_HELICOPTER: "heli",
    mavlink.MAV_TYPE_AIRSHIP: "airship",
    **dict.fromkeys(range(19, 26), "VTOL"),
}
SURFACE_VEHICLES = {
    mavlink.MAV_TYPE_GROUND_ROVER: "rover",
    mavlink.MAV_TYPE_SURFACE_BOAT: "boat",
    mavlink.MAV_TYPE_SUBMARINE: "submarine",
}
NO_VEHICLES = mavlink.MAV_TYPE_ANTENNA_TRACKER, mavlink.MAV_TYPE_GCS
PRESENT_SECONDS = 2.0  # since its last heartbeat
SURE_SECONDS = 5.0  # as the only aircraft that answers


def is_armed(heartbeat: Message) -> bool:
    return bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)


def kind_of(heartbeat: Message) -> str | None:
    """What it is, unless a multicopter."""
    if heartbeat.type in MULTICOPTERS:
        return None
    return (OTHER_AIRCRAFT | SURFACE_VEHICLES).get(heartbeat.type, f"vehicle type {heartbeat.type}")


@dataclass
class Vehicle:
    heartbeat: Message
    heard_at: float
    answers: bool = False  # so it is more than overheard


class Vehicles:
    """An aircraft comes before any other vehicle, and one that answers before one that is only overheard."""

    def __init__(self, configured: int | None) -> None:
        self._configured = configured
        self.heard: dict[int, Vehicle] = {}
        self.ours: int | None = None
        self._doubted_at = 0.0
        self._sure = False

    def take(self, message: Message, now: float) -> None:
        system = message.get_srcSystem()
        if is_autopilot(message) and message.type not in NO_VEHICLES and self._configured in (None, system):
            answers = system in self.heard and self.heard[system].answers
            self.heard[system] = Vehicle(message, now, answers)
            self._choose(now)
        elif message.get_type() == "PARAM_VALUE" and message.get_srcComponent() == 1 and system in self.heard:
            self.heard[system].answers = True

    @property
    def candidates(self) -> list[int]:
        kinds = MULTICOPTERS | OTHER_AIRCRAFT.keys()
        aircraft = [system for system, each in self.heard.items() if each.heartbeat.type in kinds]
        return sorted(aircraft or self.heard)

    @property
    def rivals(self) -> list[int]:
        """Those that could each be ours."""
        candidates = self.candidates
        return [system for system in candidates if self.heard[system].answers] or candidates

    @property
    def in_doubt(self) -> bool:
        return len(self.rivals) > 1 and not self._sure

    def to_probe(self, now: float) -> list[Message]:
        """The heartbeats of those to ask for a parameter, to learn whether they answer."""
        candidates = [self.heard[system] for system in self.candidates]
        silent = [each.heartbeat for each in candidates if not each.answers and now - each.heard_at < PRESENT_SECONDS]
        return silent if len(candidates) > 1 else []

    def _choose(self, now: float) -> None:
        # An aircraft that comes into radio range must not take the landing from one that is in the air.
        if self._sure and self.ours and is_armed(self.heard[self.ours].heartbeat):
            return
        rivals = self.rivals
        if rivals != [self.ours] or not self.heard[rivals[0]].answers:
            self._doubted_at = now
        if self.ours not in rivals:
            self.ours = rivals[0]
        self._sure = now - self._doubted_at >= SURE_SECONDS
