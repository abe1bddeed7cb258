"""Walks every edge of the landing's table, and checks the command that follows it."""

import pytest
from msgspec.structs import replace

from alight.config import Landing
from alight.landing import rules
from alight.landing.altitudes import Altitudes
from alight.landing.assessment import GroundAssessment, Route, Verdict, Veto
from alight.landing.deadlines import Deadlines
from alight.landing.headway import Headway
from alight.landing.rules import RULES
from alight.landing.situation import Situation
from alight.landing.state import FLYING, LandingState, Phase, Reason
from alight.records import Aircraft, Blindness, Goto, SteerTo
from tools import diagram

NOW = 100.0
HERE = 0.0, 0.0
AWAY = 10.0, 0.0
SEARCH, APPROACH, CONFIRM, DESCEND, ABORT, WAIT = FLYING
STEER = Phase.STEER
LATE = Deadlines(settle=NOW - 1, window_began=NOW)
OVER = Deadlines(NOW - 50, NOW - 50, NOW - 1, window_began=NOW)
DARK = {"blind": Blindness.DARK}


def goal(place=HERE, cost=1.0, veto=None, **others):
    return Verdict(place, cost, veto, **{"in_view": True} | others)


def situation(phase, height=16.0, state=(), aircraft=(), seen=(), refused=False):
    """A healthy aircraft over a clear site, which has only just entered its phase. The arguments spoil that."""
    position = (*HERE, -height)
    clocks = "since", "time", "positioned_at", "sighted_at", "site_in_view_at", "sinking_at", "travelling_at"
    landing = LandingState(
        phase,
        Reason.CLEAR,
        altitudes=Altitudes(-16.0, -16.0, -16.0),
        position=position,
        hold=position,
        site=None if phase is SEARCH else HERE,
        **dict.fromkeys(clocks, NOW - 0.04),
    )
    return Situation(
        replace(landing, **dict(state)),
        NOW,
        replace(Aircraft(True, "guided", position, can_hold=True, can_steer=True), **dict(aircraft)),
        replace(GroundAssessment(NOW, 0.2, None, 0.0, height, True, 20.0, goal=goal()), **dict(seen)),
        Landing(),
        refused,
    )


def ago(seconds, *clocks):
    return dict.fromkeys(clocks, NOW - seconds)


LOST = {"position": None}
NO_HEIGHT = {"level": None, "height": None}
HIDDEN = {"goal": goal(in_view=False)}
PERSON = {"goal": goal(veto=Veto.PERSON, tolerable=False)}
STUCK = {"headway": Headway((1.0, 0.0, 0.0), (*HERE, -16.0), since=NOW - 9)}

# By each condition's name and the phase that it is tried from: the situation, and how the aircraft is then led.
EDGES = {
    ("on_the_ground", DESCEND): ({"aircraft": {"flying": False}}, None),
    ("position_lost_and_steerable", DESCEND): ({"state": ago(1, "positioned_at"), "aircraft": LOST}, None),
    ("position_lost", DESCEND): ({"state": ago(1, "positioned_at"), "aircraft": LOST | {"can_steer": False}}, None),
    ("failsafe", DESCEND): ({"aircraft": {"failsafe": 1}}, "steers"),
    ("cannot_hold", DESCEND): ({"aircraft": {"can_hold": False}}, "steers"),
    ("guided_refused", DESCEND): ({"refused": True}, "steers"),
    ("not_following_and_steerable", APPROACH): ({"state": STUCK}, "steers"),
    ("not_following", APPROACH): ({"state": STUCK, "aircraft": {"can_steer": False}}, None),
    ("steering_not_followed", STEER): ({"state": STUCK}, None),
    ("out_of_time_and_steerable", DESCEND): ({"state": {"deadlines": OVER}}, "steers"),
    ("out_of_time", DESCEND): ({"state": {"deadlines": OVER}, "aircraft": {"can_steer": False}}, None),
    ("site_spoiled", DESCEND): ({"height": 6.0, "seen": PERSON}, "climbs"),
    ("hazy_with_nowhere_better", WAIT): (
        {"state": ago(7, "sighted_at"), "seen": {"blind": Blindness.NO_DETAIL}},
        "sinks",
    ),
    ("blind_with_nowhere_better", WAIT): ({"state": ago(7, "sighted_at"), "seen": DARK}, None),
    ("blind_with_a_refuge", WAIT): ({"state": ago(7, "sighted_at") | {"site": AWAY}, "seen": DARK}, "travels"),
    ("blind", DESCEND): ({"height": 6.0, "state": ago(1, "sighted_at"), "seen": DARK}, "hovers"),
    ("safe_site_found", SEARCH): ({"seen": {"sites": (goal(AWAY),)}}, "travels"),
    ("least_bad_site_will_do", SEARCH): (
        {"state": {"deadlines": LATE}, "seen": {"sites": (goal(AWAY, veto=Veto.UNSAFE_GROUND),)}},
        "travels",
    ),
    ("site_spoiled", CONFIRM): ({"seen": PERSON}, "hovers"),
    ("way_blocked", APPROACH): ({"seen": {"goal": goal(route=Route(in_fence=False))}}, "hovers"),
    ("much_better_site", CONFIRM): ({"seen": {"goal": goal(cost=20.0), "sites": (goal(AWAY),)}}, "travels"),
    ("above_the_site", APPROACH): ({}, "hovers"),
    ("watched_and_clear", CONFIRM): ({"state": ago(2, "since")}, "sinks"),
    ("watched_and_least_bad", CONFIRM): (
        {"state": ago(2, "since") | {"deadlines": LATE}, "seen": {"goal": goal(veto=Veto.UNSAFE_GROUND)}},
        "sinks",
    ),
    ("no_site_stays_in_view", CONFIRM): (
        {"state": ago(5, "since", "site_in_view_at") | {"hidden_sites": 1}, "seen": HIDDEN},
        "sinks",
    ),
    ("site_out_of_view", CONFIRM): ({"state": ago(5, "since", "site_in_view_at"), "seen": HIDDEN}, "hovers"),
    ("at_commit_height_and_clear", DESCEND): ({"height": 2.0}, None),
    ("at_commit_height_unseen", DESCEND): ({"height": 2.0, "state": {"reason": Reason.LANDING_UNSEEN}}, None),
    ("at_commit_height", DESCEND): ({"height": 2.0, "state": {"reason": Reason.LEAST_BAD}}, None),
    ("hazy_and_height_unknown", DESCEND): (
        {"state": {"reason": Reason.LANDING_UNSEEN}, "seen": NO_HEIGHT | {"blind": Blindness.NO_DETAIL}},
        None,
    ),
    ("low_late_and_height_unknown", DESCEND): (
        {"height": 3.0, "state": {"deadlines": LATE, "last_look_seconds": 5.0}, "seen": NO_HEIGHT},
        None,
    ),
    ("height_unknown", DESCEND): ({"height": 3.0, "state": {"last_look_seconds": 5.0}, "seen": NO_HEIGHT}, "climbs"),
    ("descent_stopped", DESCEND): (
        {"height": 8.0, "state": ago(4, "sinking_at"), "seen": {"height_confirmed": False}},
        None,
    ),
    ("back_up", ABORT): ({}, "hovers"),
    ("sight_is_back", WAIT): ({"state": ago(2, "since") | {"reason": Reason.BLIND}}, "hovers"),
    ("site_clear_again", WAIT): ({"state": ago(2, "since")}, "hovers"),
    ("waited_in_vain", WAIT): ({"state": ago(2, "since"), "seen": PERSON}, "hovers"),
    ("position_stays_lost", STEER): ({"state": ago(6, "positioned_at"), "aircraft": LOST}, None),
    ("steering_time_spent", STEER): ({"state": {"steered_seconds": 16.0}}, None),
    ("picture_and_motion_disagree", STEER): ({"seen": {"blind": Blindness.DISAGREES}}, None),
    ("at_commit_height", STEER): ({"height": 2.0}, None),
}


def leading(command, position):
    match command:
        case SteerTo():
            return "steers"
        case Goto(position=(north, east, _)) if (north, east) != position[:2]:
            return "travels"
        case Goto(position=(_, _, down)) if down != position[2]:
            return "climbs" if down < position[2] else "sinks"
        case Goto():
            return "hovers"


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.condition.__name__}-{rule.target.value}")
def test_each_edge(rule):
    name = rule.condition.__name__
    (source,) = (phase for phase in rule.sources if (name, phase) in EDGES)
    spoiled, led = EDGES[name, source]
    before = situation(source, **spoiled)
    state, command = rules.step(before)
    assert (state.phase, state.since) == (rule.target, NOW)
    assert state.reason is (rule.reason or before.state.reason)
    assert leading(command, before.position) == led


@pytest.mark.parametrize("phase", [SEARCH, CONFIRM, DESCEND, WAIT, STEER, Phase.COMMIT])
def test_no_edge_is_taken_without_its_cause(phase):
    state, _ = rules.step(situation(phase))
    assert (state.phase, state.since) == (phase, NOW - 0.04)


def test_the_diagram_in_the_docs_is_the_table():
    assert diagram.diagram() in diagram.PAGE.read_text(), "run python -m tools.diagram"
