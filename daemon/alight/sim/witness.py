"""Watches a landing from the simulator's truth and from what alight says, never from what it thinks."""

import math
from collections import Counter
from dataclasses import dataclass

from ..messages import Landing
from .actors import Actor
from .low_travel import LowTravel
from .rig import Rig, Sight

NEAR = 3.0  # metres from a person
FRAMES_TO_COUNT = 3  # in which a person must be, to count as seen
FRAMES_TO_ABORT = 2
CLIMB = 1.0  # metres above the aircraft, for a setpoint to be a command to climb
MOVING = 0.5  # m/s; anything slower is a hover's drift
SIGHT_SETTLES = 2.0  # seconds for which the camera must have seen, for alight to know it


@dataclass(frozen=True)
class Commit:
    height: float
    reason: str
    sight: Sight


def distance(rig: Rig, actor: Actor) -> float:
    return abs(complex(*actor.position) - rig.body.place)


class Witness:
    """Call `watch` after every tick."""

    def __init__(self, rig: Rig) -> None:
        self.landings: list[Landing] = []
        self.commit: Commit | None = None  # the highest
        self.climbed = 0.0
        self.blind_metres = 0.0
        self.lowest_abort_height: float | None = None
        self.abort_delay: float | None = None
        self.low_travel = LowTravel(rig)
        self._rig = rig
        self._trigger_down: float | None = None
        self._place = rig.body.place
        self._heard = 0  # published messages
        self._saw_nothing_at = -math.inf
        self._frames: Counter[int] = Counter()  # by each person's id
        self._close_frames = 0
        self._abort_due = math.inf

    def triggered(self) -> None:
        self._trigger_down = self._rig.body.down

    @property
    def aborts(self) -> int:
        states = [landing.state for landing in self.landings]
        return sum(state == "abort" and before != "abort" for before, state in zip(["", *states], states, strict=False))

    @property
    def called_clear(self) -> bool:
        descents = [index for index, landing in enumerate(self.landings) if landing.state == "descend"]
        if not descents:
            return False
        ending = [(landing.state, landing.reason) for landing in self.landings[descents[-1] :]]
        return ending[:2] == [("descend", "spot is clear"), ("commit", "stand clear")]

    @property
    def reason(self) -> str:
        """The last that alight gave. "Stand clear" tells nothing of a forced landing, so the one before stands in."""
        reasons = [landing.reason for landing in self.landings]
        if not self.called_clear:
            reasons = [reason for reason in reasons if reason != "stand clear"]
        return reasons[-1] if reasons else ""

    def saw(self, person: Actor) -> bool:
        return self._frames[id(person)] >= FRAMES_TO_COUNT

    def watch(self) -> None:
        rig = self._rig
        moved = abs(rig.body.place - self._place)
        self._place = rig.body.place
        if rig.board.sight is Sight.NOTHING:
            self._saw_nothing_at = rig.time
        self._listen()
        self._watch_people()
        self._time_abort()
        if self._trigger_down is None:
            self.low_travel.remember_picture()
            return
        self.low_travel.watch(moved)
        self.climbed = max(self.climbed, self._trigger_down - rig.body.down)
        if rig.board.sight is Sight.NOTHING and abs(rig.body.velocity) > MOVING:
            self.blind_metres += moved
        lowest = self.lowest_abort_height
        if self._state == "abort" and (lowest is None or rig.body.height < lowest):
            self.lowest_abort_height = rig.body.height

    @property
    def _state(self) -> str:
        return self.landings[-1].state if self.landings else "idle"

    def _listen(self) -> None:
        for message in self._rig.published[self._heard :]:
            if isinstance(message, Landing):
                self.landings.append(message)
                if message.state == "commit":
                    self._note_commit(message.reason)
        self._heard = len(self._rig.published)

    def _note_commit(self, reason: str) -> None:
        rig = self._rig
        lately_blind = rig.time - self._saw_nothing_at < SIGHT_SETTLES
        if self.commit is None or rig.body.height > self.commit.height:
            self.commit = Commit(rig.body.height, reason, Sight.NOTHING if lately_blind else rig.board.sight)

    def _watch_people(self) -> None:
        rig = self._rig
        if rig.shown is None or rig.body.height <= rig.config.landing.commit_height:
            return
        people = [actor for actor in rig.shown if actor.kind == "person"]
        self._frames.update(map(id, people))
        if self._state in ("descend", "commit") and any(distance(rig, person) < NEAR for person in people):
            self._close_frames += 1
        if self._close_frames == FRAMES_TO_ABORT and self._abort_due == math.inf:
            self._abort_due = rig.time + rig.board.delay

    def _time_abort(self) -> None:
        rig = self._rig
        if self._abort_due < math.inf:
            self.abort_delay = max(self.abort_delay or 0, round(rig.time - self._abort_due, 3))
        _, down = rig.body.estimate
        setpoints = (message for message in rig.sent if message.get_type() == "SET_POSITION_TARGET_LOCAL_NED")
        if any(setpoint.z < down - CLIMB for setpoint in setpoints):
            self._close_frames = 0
            self._abort_due = math.inf
