"""The questions that the rules ask, in the order of the table in `rules`. Each one's name labels its edge."""

import math

from ..records import Blindness
from . import headway
from .altitudes import least_travel_height
from .assessment import LASTING, LIVING, Verdict, Veto
from .deadlines import LEAST_SECONDS, OVERTIME
from .setpoints import LAST_LOOK_SECONDS
from .situation import ALTITUDE_TOLERANCE, SAME_PLACE, Situation
from .state import Phase, Reason

NO_POSITION_SECONDS = 0.8  # less than either autopilot waits for a setpoint
POSITION_GONE_SECONDS = 5.0
FLICKER_SECONDS = 0.5  # of blindness, which pause a descent but do not end it
BLIND_SECONDS = 6.0  # to wait for sight to come back,
DITCHING_BLIND_SECONDS = 2.0  # or when time is short
CONFIRM_SECONDS = 1.0
WAIT_SECONDS = 1.0
UNSEEN_SITE_SECONDS = 2.0  # more than it takes to confirm one
STOPPED_SECONDS = 3.0
STOPPED_ALOFT_SECONDS = 20.0  # where two sources say that the ground is still far, as in an updraught
ALOFT = 1.0  # metres above the commit height
ARRIVED = 0.5  # metres
COMMIT_SLACK = 0.2  # metres, since the last of the descent is slow
MOST_CHANGES_OF_MIND = 2
MOST_ABORTS = 2  # after which a site is not waited for
MOST_HIDDEN_SITES = 1  # before the fault is taken to be the camera's
MOST_FAILED_SITES = 3
DOUBTED_VETOES = Veto.UNSAFE_GROUND, Veto.UNSEEN_SURROUNDINGS  # after so many
BETTER = 5.0  # in cost, for a place to be worth changing to,
BETTER_WHEN_DITCHING = 32.0
MUCH_WORSE = 100.0  # and for one to be left with nothing better on offer


# In any phase


def on_the_ground(s: Situation) -> bool:
    return not s.aircraft.flying


def position_lost(s: Situation) -> bool:
    return s.now - s.state.positioned_at > NO_POSITION_SECONDS


def position_lost_and_steerable(s: Situation) -> bool:
    """The autopilot has to land, but the position may be back in time to lead it away from people."""
    return position_lost(s) and s.aircraft.can_steer


def failsafe(s: Situation) -> bool:
    return bool(s.aircraft.failsafe) and s.aircraft.can_steer


def cannot_hold(s: Situation) -> bool:
    """If alight died now, nothing would land the aircraft."""
    return not s.aircraft.can_hold and s.aircraft.can_steer


def guided_refused(s: Situation) -> bool:
    return s.guided_refused


def not_following(s: Situation) -> bool:
    return s.state.headway.is_lost(s.now, headway.FLYING)


def not_following_and_steerable(s: Situation) -> bool:
    return not_following(s) and s.aircraft.can_steer


def out_of_time(s: Situation) -> bool:
    nothing_found = s.state.phase is Phase.SEARCH and s.ditching and s.seconds_in_phase > LEAST_SECONDS
    looked = not s.is_above(s.state.altitudes.look)
    return s.now > s.state.deadlines.last_moment or (nothing_found and looked and not s.assessment.sites)


def out_of_time_and_steerable(s: Situation) -> bool:
    return out_of_time(s) and s.aircraft.can_steer


# Blindness


def _blind_for(s: Situation, seconds: float) -> bool:
    if s.blindness is None or s.now - s.state.sighted_at <= seconds:
        return False
    return not (s.may_fly_on and s.refuge is None)


def _given_up_on_sight(s: Situation) -> bool:
    return _blind_for(s, DITCHING_BLIND_SECONDS if s.ditching else BLIND_SECONDS)


def _heading_for_refuge(s: Situation) -> bool:
    return s.state.reason is Reason.LANDING_BLIND and s.veto not in LIVING


def hazy_with_nowhere_better(s: Situation) -> bool:
    """Fog or blur hides the ground, but someone close by may still show, and a descent can be given up."""
    can_descend = s.height is not None and not s.ditching
    return s.blindness is Blindness.NO_DETAIL and can_descend and blind_with_nowhere_better(s)


def blind_with_nowhere_better(s: Situation) -> bool:
    if not _given_up_on_sight(s):
        return False
    refuge = s.state.site if _heading_for_refuge(s) else s.refuge
    return refuge is None or s.metres_to(refuge) < ARRIVED or s.blind_metres_left < -ARRIVED


def blind_with_a_refuge(s: Situation) -> bool:
    new = s.state.reason is not Reason.LANDING_BLIND or (s.veto in LIVING and s.refuge != s.state.site)
    return _given_up_on_sight(s) and new


def blind(s: Situation) -> bool:
    """A late descent only pauses, since a camera that drops out again and again would never let a new one finish."""
    pauses = s.state.phase is Phase.DESCEND and s.settling
    return _blind_for(s, FLICKER_SECONDS) and s.state.reason is not Reason.LANDING_BLIND and not pauses


# Choosing a site


def safe_site_found(s: Situation) -> bool:
    return s.blindness is None and s.safe_site is not None


def least_bad_site_will_do(s: Situation) -> bool:
    return s.blindness is None and s.least_bad_site is not None


def site_spoiled(s: Situation) -> bool:
    """The later it is, the more it takes to leave a site."""
    verdict = s.verdict
    if verdict is None or not _veto_counts(s):
        return False
    if s.ditching:
        return _worth_leaving_when_ditching(s, verdict)
    return not (s.settling and verdict.tolerable)


def _veto_counts(s: Situation) -> bool:
    """Without sight the map is only growing old, so only people and movers count. A refuge has rules of its own."""
    if s.blindness and s.state.reason is Reason.LANDING_BLIND:
        return False
    if _close_look_is_doubted(s):
        return False
    in_view = s.assessment.blind is None and s.verdict is not None and s.verdict.in_view
    if s.descending_unseen and in_view and s.veto in LASTING:
        return True
    if s.blindness or s.descending_unseen:
        return s.veto in LIVING
    return s.veto is not None


def _close_look_is_doubted(s: Situation) -> bool:
    """If site after site is safe from above and not from lower down, the fault is the model's or the height's."""
    many_failed = s.settling and len(s.state.aborted) >= MOST_FAILED_SITES
    return many_failed and s.state.phase is Phase.DESCEND and s.veto in DOUBTED_VETOES


def _worth_leaving_when_ditching(s: Situation, verdict: Verdict) -> bool:
    living = verdict.veto in LIVING
    if living and verdict.cost > s.state.site_cost + MUCH_WORSE:
        return True
    other = s.least_bad_site
    worth_the_time = living or s.state.deadlines.last_moment - s.now > OVERTIME / 2
    return other is not None and worth_the_time and other.cost < verdict.cost - BETTER_WHEN_DITCHING


def way_blocked(s: Situation) -> bool:
    return s.verdict is not None and not s.verdict.route.in_fence and not s.ditching and s.blindness is None


def much_better_site(s: Situation) -> bool:
    if s.state.changes_of_mind >= MOST_CHANGES_OF_MIND or s.ditching or s.blindness:
        return False
    kept = s.verdict
    other = s.safe_site
    if kept is None or other is None:
        return False
    return s.cost(other) < s.cost(kept) - BETTER and math.dist(other.place, kept.place) > SAME_PLACE


def _high_enough_to_look_around(s: Situation) -> bool:
    wide_view = s.height is not None and s.height > least_travel_height(s.settings) - ALTITUDE_TOLERANCE
    return wide_view or not s.is_below(s.state.altitudes.look)


def above_the_site(s: Situation) -> bool:
    at_height = _high_enough_to_look_around(s) and not s.is_above(s.state.altitudes.look)
    return s.blindness is None and s.over_the_site and at_height


# Looking at it


def _watched(s: Situation) -> bool:
    seen = s.blindness is None and s.verdict is not None and s.verdict.in_view and s.height is not None
    return seen and s.assessment.time - s.state.since >= CONFIRM_SECONDS


def watched_and_clear(s: Situation) -> bool:
    return _watched(s) and s.veto is None


def watched_and_least_bad(s: Situation) -> bool:
    return _watched(s) and s.veto is not None


def site_out_of_view(s: Situation) -> bool:
    if s.descending_unseen:
        return False
    patience = s.stale_seconds + UNSEEN_SITE_SECONDS * (s.state.phase is Phase.CONFIRM)
    return s.blindness is None and s.now - max(s.state.site_in_view_at, s.state.since) > patience


def no_site_stays_in_view(s: Situation) -> bool:
    """Part of the picture is dead, so hovering on would only spend the battery. The rest still watches for people."""
    return site_out_of_view(s) and (s.state.hidden_sites >= MOST_HIDDEN_SITES or s.ditching)


# Coming down


def _low(s: Situation) -> bool:
    """By the height at capture, so that every frame from above the commit height has been looked at."""
    height = s.assessment.height
    return s.blindness is None and height is not None and height <= s.settings.commit_height + COMMIT_SLACK


def at_commit_height(s: Situation) -> bool:
    return _low(s) and s.assessment.height_confirmed


def at_commit_height_and_clear(s: Situation) -> bool:
    return at_commit_height(s) and s.veto is None and s.state.reason is Reason.CLEAR


def at_commit_height_unseen(s: Situation) -> bool:
    return at_commit_height(s) and s.descending_unseen


def descent_stopped(s: Situation) -> bool:
    """Something holds the aircraft up, which is likely the ground. Only the autopilot's landing disarms there."""
    aloft = s.assessment.height_confirmed and (s.height or 0.0) > s.settings.commit_height + ALOFT
    return s.now - s.state.sinking_at > (STOPPED_ALOFT_SECONDS if aloft else STOPPED_SECONDS) and not _low(s)


def height_unknown(s: Situation) -> bool:
    unconfirmed = _low(s) and s.now - s.state.sinking_at > STOPPED_SECONDS
    return s.blindness is None and (s.height is None or unconfirmed)


def hazy_and_height_unknown(s: Situation) -> bool:
    """Another try would have no more to measure it by."""
    return height_unknown(s) and s.assessment.blind is Blindness.NO_DETAIL


def low_late_and_height_unknown(s: Situation) -> bool:
    """The last look found nobody, and going round again would only end the same way."""
    return height_unknown(s) and s.settling and s.state.last_look_seconds > LAST_LOOK_SECONDS


# After an abort, or blindness


def back_up(s: Situation) -> bool:
    return _high_enough_to_look_around(s)


def _waited(s: Situation) -> bool:
    """A picture with no detail gets this far only if the search is to fly on."""
    can_go_on = s.blindness is None or (s.blindness is Blindness.NO_DETAIL and not _blind_for(s, 0))
    return can_go_on and (s.seconds_in_phase >= WAIT_SECONDS or s.ditching)


def sight_is_back(s: Situation) -> bool:
    return _waited(s) and s.state.reason is Reason.BLIND and s.blindness is None and s.state.site is not None


def site_clear_again(s: Situation) -> bool:
    worth_another_try = len(s.state.aborted) < MOST_ABORTS and s.state.veto not in LASTING
    clear = s.blindness is None and s.verdict is not None and s.verdict.veto is None
    return _waited(s) and s.state.site is not None and clear and worth_another_try


def waited_in_vain(s: Situation) -> bool:
    return _waited(s) and not sight_is_back(s) and not site_clear_again(s)


# Steering the autopilot's own landing


def position_stays_lost(s: Situation) -> bool:
    return s.now - s.state.positioned_at > POSITION_GONE_SECONDS


def steering_not_followed(s: Situation) -> bool:
    return s.state.headway.is_lost(s.now, headway.STEERING)


def steering_time_spent(s: Situation) -> bool:
    return s.state.steered_seconds > s.settings.steer_seconds


def picture_and_motion_disagree(s: Situation) -> bool:
    return s.blindness is Blindness.DISAGREES and not s.assessment.people_near
