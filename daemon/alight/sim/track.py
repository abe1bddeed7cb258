"""The true path of a flight, and where people have lately been."""

from collections import deque
from dataclasses import dataclass

from .actors import Actor
from .rig import Rig

TRAIL_SECONDS = 20.0
TRAIL_STEP = 1.0  # seconds


@dataclass(frozen=True)
class Sample:
    time: float
    place: complex
    height: float
    state: str  # the last that alight published


class Track:
    def __init__(self, rig: Rig) -> None:
        self.samples: list[Sample] = []
        self._rig = rig
        self._places: deque[dict[int, complex]] = deque(maxlen=round(TRAIL_SECONDS / TRAIL_STEP))  # by a person's id
        self._next_places = 0.0

    def watch(self) -> None:
        rig = self._rig
        self.samples.append(Sample(rig.time, rig.body.place, rig.body.height, rig.landing.state))
        if rig.time >= self._next_places:
            self._next_places += TRAIL_STEP
            self._places.append({id(person): complex(*person.position) for person in rig.world.people()})

    def trail(self, person: Actor) -> list[complex]:
        """It ends where the person is now."""
        earlier = [places[id(person)] for places in self._places if id(person) in places]
        return [*earlier, complex(*person.position)]
