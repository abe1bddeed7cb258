"""What the landing remembers as it changes phase. The table in `rules` says when each is done."""

from msgspec.structs import replace

from .assessment import LIVING, Verdict
from .headway import Headway
from .situation import FLY_ON_METRES, Situation
from .state import LandingState, Phase, Reason

MOST_TRIED = 16  # places remembered
ABORT_HEIGHT = 13.5  # metres
LEAST_ABORT_CLIMB = 1.5
STEP_ASIDE = 10.0  # metres


def nothing(s: Situation) -> LandingState:
    return s.state


def _choose(s: Situation, site: Verdict | None) -> LandingState:
    assert site
    return replace(s.state, site=site.place, site_cost=site.cost, veto=site.veto, waypoint=None, hold=s.position)


def choose_safe_site(s: Situation) -> LandingState:
    return replace(_choose(s, s.safe_site), changes_of_mind=0)


def choose_least_bad_site(s: Situation) -> LandingState:
    return _choose(s, s.least_bad_site)


def change_site(s: Situation) -> LandingState:
    return replace(_choose(s, s.safe_site), changes_of_mind=s.state.changes_of_mind + 1)


def choose_refuge(s: Situation) -> LandingState:
    return replace(s.state, site=s.refuge, waypoint=None, hold=s.position)


def give_up_site(s: Situation) -> LandingState:
    """Seen from higher up again, the map will soon forget what was wrong with a place that was seen from close by."""
    state = s.state
    seen_close = state.phase is not Phase.APPROACH and state.reason is not Reason.BLIND
    if state.site and seen_close and state.veto not in LIVING:
        state = replace(state, tried=(*state.tried, state.site)[-MOST_TRIED:])
    return replace(state, site=None, waypoint=None, hold=s.position, travelling_at=s.now)


def give_up_hidden_site(s: Situation) -> LandingState:
    return replace(give_up_site(s), hidden_sites=s.state.hidden_sites + 1)


def begin_descent(s: Situation) -> LandingState:
    return replace(s.state, last_look_seconds=0.0, sinking_at=s.now, sank_to=s.position[2])


def descend_here(s: Situation) -> LandingState:
    return replace(begin_descent(s), site=s.here, waypoint=None)


def abort(s: Situation) -> LandingState:
    """Climb until the site's surroundings are in view again, and a little in any case."""
    climb = max(ABORT_HEIGHT - (s.height or 0.0), LEAST_ABORT_CLIMB)
    aborted = (*s.state.aborted, s.here)[-MOST_TRIED:]
    state = replace(s.state, aborted=aborted, changes_of_mind=0, hold=s.position, watch_from=s.position[2] - climb)
    if state.blindness:
        return state
    # In haze it could otherwise neither land here nor leave.
    return replace(state, blind_metres=min(state.blind_metres, FLY_ON_METRES - STEP_ASIDE))


def stop_for_sight(s: Situation) -> LandingState:
    return replace(s.state, waypoint=None, hold=s.position)


def begin_steering(s: Situation) -> LandingState:
    site = s.state.site if s.metres_to(s.state.site) <= s.settings.steer_metres else None
    return replace(s.state, start=s.here, site=site, waypoint=None, headway=Headway())
