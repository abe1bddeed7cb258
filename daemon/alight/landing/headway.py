"""Whether the aircraft moves as it is asked to. A wrong parameter, another program or a gale can keep it from that."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from ..records import Aircraft, Record, Vector

NEAR = 1.5  # metres from a target, within which there is no headway to make
PROGRESS = 0.5  # metres
BRAKING = 0.5  # m/s lost, since an aircraft that is going the other way must stop first
TURNING_SECONDS = 2.0  # by when it has begun to brake


class Patience(NamedTuple):
    seconds: float  # without progress
    metres: float  # the wrong way


FLYING = Patience(8.0, 15.0)
STEERING = Patience(5.0, 3.0)


class Headway(Record, frozen=True):
    """All is counted from when the aircraft last did as it was asked."""

    way: Vector | None = None  # a unit vector from the aircraft to its last target
    position: Vector = (0.0, 0.0, 0.0)
    epoch: int = 0
    since: float = 0.0
    gained: float = 0.0  # metres
    fastest: float = 0.0

    def after(self, now: float, aircraft: Aircraft) -> "Headway":
        position = aircraft.position
        speed = math.hypot(*aircraft.velocity)
        afresh = Headway(None, position or self.position, aircraft.epoch, now, 0.0, speed)
        if self.way is None or position is None or aircraft.epoch != self.epoch:
            return afresh
        moved = (new - old for new, old in zip(position, self.position, strict=True))
        gained = self.gained + sum(step * way for step, way in zip(moved, self.way, strict=True))
        if gained > PROGRESS or speed < self.fastest - BRAKING:
            return afresh
        return replace(self, position=position, gained=gained, fastest=max(self.fastest, speed))

    def asking(self, target: Vector | None, position: Vector | None) -> "Headway":
        if target is None or position is None or (distance := math.dist(target, position)) < NEAR:
            return replace(self, way=None)
        north, east, down = ((there - here) / distance for there, here in zip(target, position, strict=True))
        return replace(self, way=(north, east, down))

    def is_lost(self, now: float, patience: Patience) -> bool:
        waited = now - self.since
        going_away = waited > TURNING_SECONDS and self.gained < -patience.metres
        return self.way is not None and (waited > patience.seconds or going_away)
