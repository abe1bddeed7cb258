"""What a landing remembers from one tick to the next."""

from enum import Enum

from msgspec.structs import replace

from ..config import Landing as Settings
from ..geometry.plane import shifted
from ..records import FENCE_MARGIN, NEVER, Aircraft, Blindness, Point, Record, Vector, Zone
from .altitudes import Altitudes
from .assessment import Question, Veto
from .deadlines import FAR_OFF, Deadlines
from .headway import Headway


class Phase(Enum):
    IDLE = "idle"
    SEARCH = "search"
    APPROACH = "approach"
    CONFIRM = "confirm"
    DESCEND = "descend"
    ABORT = "abort"
    WAIT = "wait"
    STEER = "steer"
    COMMIT = "commit"
    LANDED = "landed"
    CANCELLED = "cancelled"


FLYING = (Phase.SEARCH, Phase.APPROACH, Phase.CONFIRM, Phase.DESCEND, Phase.ABORT, Phase.WAIT)  # alight flies
AUTOPILOT_LANDS = (Phase.STEER, Phase.COMMIT)


class Reason(Enum):
    """Why a phase began. A rule may ask that: a descent that began as CLEAR ends differently from one begun blind.

    The values are what people are told, and nothing but `LandingState.words` reads them.
    """

    NONE = ""
    TRIGGERED = "triggered"
    SAFE_PLACE = "safe place found"
    LEAST_BAD_CHOSEN = "least bad place ({veto})"
    CHECKING = "checking the spot"
    CLEAR = "spot is clear"
    CLEAR_AGAIN = "spot is clear again"
    LEAST_BAD = "least bad place"
    STAND_CLEAR = "stand clear"
    VETOED = "{veto}"
    WAY_BLOCKED = "way blocked"
    OUT_OF_VIEW = "spot out of view"
    HEIGHT_UNKNOWN = "height unknown"
    DESCENT_STOPPED = "descent stopped"
    BLIND = "{blindness}"
    SIGHT_IS_BACK = "sight is back"
    LANDING_BLIND = "blind: {blindness}"
    LANDING_UNSEEN = "blind: spot out of view"
    FAILSAFE = "failsafe"
    CANNOT_HOLD = "cannot hold"
    GUIDED_REFUSED = "guided mode refused"
    NOT_FOLLOWING = "aircraft not following"
    OUT_OF_TIME = "out of time"
    NO_POSITION = "no position"
    ON_THE_GROUND = "on the ground"
    STOPPED = "{note}"


class LandingState(Record, frozen=True):
    phase: Phase = Phase.IDLE
    reason: Reason = Reason.NONE
    veto: Veto | None = None  # these three complete the reason
    blindness: Blindness | None = None
    note: str = ""
    since: float = 0.0  # when the phase began
    time: float = 0.0  # of the last tick
    deadlines: Deadlines = Deadlines()
    altitudes: Altitudes = Altitudes()
    headway: Headway = Headway()

    # Places
    placed: bool = True  # false until the aircraft has had a position, which the places below then start from
    start: Point = (0.0, 0.0)  # of the landing, or of its steering
    position: Vector = (0.0, 0.0, 0.0)  # the last that was known
    hold: Vector = (0.0, 0.0, 0.0)  # where to hover when there is nowhere to go
    watch_from: float = -FAR_OFF  # metres down; an abort need not climb back to the top
    sank_to: float = 0.0  # metres down, at `sinking_at`
    site: Point | None = None
    site_cost: float = 0.0  # when it was chosen
    waypoint: Point | None = None  # the end of a search's present leg
    tried: tuple[Point, ...] = ()  # places that looked good from above and were not
    aborted: tuple[Point, ...] = ()  # places at which a descent was given up

    # When each was last true
    positioned_at: float = NEVER
    sighted_at: float = 0.0
    height_known_at: float = FAR_OFF
    site_in_view_at: float = 0.0
    sinking_at: float = 0.0  # or not asked to sink
    travelling_at: float = 0.0  # a search was on its way, and not looking from a stop

    # Tallies
    safe_point_visited: bool = False
    changes_of_mind: int = 0
    hidden_sites: int = 0  # that could not be seen from right above
    blind_metres: float = 0.0
    last_look_seconds: float = 0.0  # of this descent
    steered_seconds: float = 0.0  # by which steering has put the touchdown off

    @property
    def under_way(self) -> bool:
        return self.phase in (*FLYING, *AUTOPILOT_LANDS)

    @property
    def words(self) -> str:
        veto = self.veto.value if self.veto else "tried before"  # nothing else makes a safe place the least bad
        blindness = self.blindness.value if self.blindness else ""
        return self.reason.value.format(veto=veto, blindness=blindness, note=self.note)


def begin(now: float, aircraft: Aircraft, settings: Settings, reason: Reason) -> LandingState:
    state = LandingState(
        phase=Phase.SEARCH,
        reason=reason,
        since=now,
        time=now,
        deadlines=Deadlines.starting(now, aircraft.battery_seconds, settings),
        placed=False,
        positioned_at=now,
        sighted_at=now,
        height_known_at=now,
        travelling_at=now,
    )
    return placed(state, aircraft, settings)


def placed(state: LandingState, aircraft: Aircraft, settings: Settings) -> LandingState:
    """A landing starts from its first position, which may come a moment after the trigger."""
    position = aircraft.position
    if state.placed or position is None:
        return state
    altitudes = Altitudes.starting(position[2], aircraft.ceiling, settings)
    return replace(state, placed=True, altitudes=altitudes, start=position[:2], position=position, hold=position)


def stopped(state: LandingState, now: float, note: str) -> LandingState:
    """Whoever ends a landing from outside says why, in words that no decision reads."""
    return replace(state, phase=Phase.CANCELLED, reason=Reason.STOPPED, note=note, since=now)


def after_jump(state: LandingState, shift: Vector) -> LandingState:
    """The autopilot's frame has jumped, so every remembered place moves with it."""
    return replace(
        state,
        altitudes=state.altitudes.shifted(shift[2]),
        start=shifted(state.start, shift),
        position=(*shifted(state.position[:2], shift), state.position[2] + shift[2]),
        hold=(*shifted(state.hold[:2], shift), state.hold[2] + shift[2]),
        watch_from=state.watch_from + shift[2],
        sank_to=state.sank_to + shift[2],
        site=state.site and shifted(state.site, shift),
        waypoint=state.waypoint and shifted(state.waypoint, shift),
        tried=tuple(shifted(place, shift) for place in state.tried),
        aborted=tuple(shifted(place, shift) for place in state.aborted),
    )


def question(state: LandingState, settings: Settings) -> Question:
    """What the rules will want to know of the map at this tick."""
    if not state.under_way:
        return Question()
    steering = state.phase is Phase.STEER
    middle = state.start if state.phase is Phase.SEARCH else None
    return Question(
        goal=state.site or state.waypoint,
        choosing=state.phase not in (Phase.DESCEND, Phase.COMMIT),
        confirming=state.phase is Phase.CONFIRM,
        blind=state.sighted_at < state.time,
        search_from=middle,
        limit=Zone(True, (state.start,), settings.steer_metres + FENCE_MARGIN) if steering else None,
    )
