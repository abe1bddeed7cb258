"""The landing's rules. At each tick the first row that fits the phase, and whose condition holds, is taken.

`conditions` has the questions, `actions` what each change of phase remembers, and `setpoints` how each phase flies.
`progress` has what goes on within a phase: a search's next leg, and the place that steering leads to.
The pilot comes before all of this, in `control.flight`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from msgspec import structs

from ..records import Goto, SteerTo
from . import actions as do
from . import conditions as when
from . import progress, setpoints
from .situation import Situation
from .state import FLYING, LandingState, Phase, Reason

SEARCH, APPROACH, CONFIRM, DESCEND, ABORT, WAIT = FLYING
STEER = Phase.STEER
COMMIT = Phase.COMMIT
LANDED = Phase.LANDED


@dataclass(frozen=True)
class Rule:
    sources: tuple[Phase, ...]
    condition: Callable[[Situation], bool]
    target: Phase
    reason: Reason | None  # None keeps the last one
    action: Callable[[Situation], LandingState] = do.nothing


# fmt: off
RULES = (
    # Whatever fails, the aircraft comes down.
    Rule((*FLYING, STEER, COMMIT), when.on_the_ground,    LANDED,   Reason.ON_THE_GROUND),
    Rule(FLYING,     when.position_lost_and_steerable,    STEER,    Reason.NO_POSITION,      do.begin_steering),
    Rule(FLYING,     when.position_lost,                  COMMIT,   Reason.NO_POSITION),
    Rule(FLYING,     when.failsafe,                       STEER,    Reason.FAILSAFE,         do.begin_steering),
    Rule(FLYING,     when.cannot_hold,                    STEER,    Reason.CANNOT_HOLD,      do.begin_steering),
    Rule(FLYING,     when.guided_refused,                 STEER,    Reason.GUIDED_REFUSED,   do.begin_steering),
    Rule(FLYING,     when.not_following_and_steerable,    STEER,    Reason.NOT_FOLLOWING,    do.begin_steering),
    Rule(FLYING,     when.not_following,                  COMMIT,   Reason.NOT_FOLLOWING),
    Rule(FLYING,     when.out_of_time_and_steerable,      STEER,    Reason.OUT_OF_TIME,      do.begin_steering),
    Rule(FLYING,     when.out_of_time,                    COMMIT,   Reason.OUT_OF_TIME),

    # A descent is given up for anything wrong with its site, even something only remembered.
    Rule((DESCEND,), when.site_spoiled,                   ABORT,    Reason.VETOED,           do.abort),

    # Blind is not clear: wait for sight, and then land at the best place known, saying so.
    Rule(FLYING,     when.hazy_with_nowhere_better,       DESCEND,  Reason.LANDING_UNSEEN,   do.descend_here),
    Rule(FLYING,     when.blind_with_nowhere_better,      COMMIT,   Reason.LANDING_BLIND),
    Rule(FLYING,     when.blind_with_a_refuge,            APPROACH, Reason.LANDING_BLIND,    do.choose_refuge),
    Rule((SEARCH, APPROACH, CONFIRM, DESCEND), when.blind, WAIT,    Reason.BLIND,            do.stop_for_sight),

    # Find a site, and fly to it.
    Rule((SEARCH,),  when.safe_site_found,                APPROACH, Reason.SAFE_PLACE,       do.choose_safe_site),
    Rule((SEARCH,),  when.least_bad_site_will_do,         APPROACH, Reason.LEAST_BAD_CHOSEN, do.choose_least_bad_site),
    Rule((APPROACH, CONFIRM), when.site_spoiled,          SEARCH,   Reason.VETOED,           do.give_up_site),
    Rule((APPROACH,), when.way_blocked,                   SEARCH,   Reason.WAY_BLOCKED,      do.give_up_site),
    Rule((APPROACH, CONFIRM), when.much_better_site,      APPROACH, Reason.SAFE_PLACE,       do.change_site),
    Rule((APPROACH,), when.above_the_site,                CONFIRM,  Reason.CHECKING),

    # Look at it, and come straight down.
    Rule((CONFIRM,), when.watched_and_clear,              DESCEND,  Reason.CLEAR,            do.begin_descent),
    Rule((CONFIRM,), when.watched_and_least_bad,          DESCEND,  Reason.LEAST_BAD,        do.begin_descent),
    Rule((CONFIRM, DESCEND), when.no_site_stays_in_view,  DESCEND,  Reason.LANDING_UNSEEN,   do.begin_descent),
    Rule((CONFIRM, DESCEND), when.site_out_of_view,       SEARCH,   Reason.OUT_OF_VIEW,      do.give_up_hidden_site),
    Rule((DESCEND,), when.at_commit_height_and_clear,     COMMIT,   Reason.STAND_CLEAR),
    Rule((DESCEND,), when.at_commit_height_unseen,        COMMIT,   Reason.LANDING_UNSEEN),
    Rule((DESCEND,), when.at_commit_height,               COMMIT,   Reason.LEAST_BAD),
    Rule((DESCEND,), when.hazy_and_height_unknown,        COMMIT,   Reason.LANDING_UNSEEN),
    Rule((DESCEND,), when.low_late_and_height_unknown,    COMMIT,   Reason.HEIGHT_UNKNOWN),
    Rule((DESCEND,), when.height_unknown,                 SEARCH,   Reason.HEIGHT_UNKNOWN,   do.give_up_site),
    Rule((DESCEND,), when.descent_stopped,                COMMIT,   Reason.DESCENT_STOPPED),

    # After an abort or a blind spell, give the site a moment.
    Rule((ABORT,),   when.back_up,                        WAIT,     None),
    Rule((WAIT,),    when.sight_is_back,                  APPROACH, Reason.SIGHT_IS_BACK),
    Rule((WAIT,),    when.site_clear_again,               CONFIRM,  Reason.CLEAR_AGAIN),
    Rule((WAIT,),    when.waited_in_vain,                 SEARCH,   None,                    do.give_up_site),

    # The autopilot is landing. It cannot be held, only led sideways, and only for so long.
    Rule((STEER,),   when.position_stays_lost,            COMMIT,   Reason.NO_POSITION),
    Rule((STEER,),   when.steering_not_followed,          COMMIT,   Reason.NOT_FOLLOWING),
    Rule((STEER,),   when.steering_time_spent,            COMMIT,   Reason.OUT_OF_TIME),
    Rule((STEER,),   when.picture_and_motion_disagree,    COMMIT,   Reason.LANDING_BLIND),
    Rule((STEER,),   when.at_commit_height,               COMMIT,   Reason.STAND_CLEAR),
)
# fmt: on


def step(situation: Situation) -> tuple[LandingState, Goto | SteerTo | None]:
    situation = replace(situation, state=progress.noted(situation))
    phase = situation.state.phase
    rule = next((rule for rule in RULES if phase in rule.sources and rule.condition(situation)), None)
    if rule:
        situation = replace(situation, state=_taken(rule, situation))
    setpoint = setpoints.setpoint(situation)
    return progress.asking(situation, setpoint), setpoint


def _taken(rule: Rule, situation: Situation) -> LandingState:
    state = situation.state
    if rule.reason:
        state = structs.replace(state, reason=rule.reason, veto=situation.veto, blindness=situation.blindness)
    state = rule.action(replace(situation, state=state))
    return structs.replace(state, phase=rule.target, since=situation.now)
