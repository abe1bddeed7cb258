"""The flight policy under any order of events."""

import math

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from alight.config import Config, Crowd
from alight.control import flight
from alight.landing import state as landing_state
from alight.records import (
    DISAGREES,
    Aircraft,
    Answer,
    Goto,
    GroundAssessment,
    Inputs,
    Origin,
    Relocate,
    Say,
    SetMode,
    SteerTo,
    Verdict,
)

TICK = 0.2
HOVER = Aircraft(
    True,
    "auto",
    (0, 0, -15),
    origin=Origin(47, 8, 400),
    battery_seconds=600,
    sticks=(1500,) * 4,
    mode_switch=1000,
    can_hold=True,
    can_steer=True,
)
CONFIG = Config(control=True)


class Bench:
    """An aircraft that does at once what it is told, under a camera that says what the test wants."""

    def __init__(self, config=CONFIG):
        self.config, self.state, self.aircraft, self.now = config, flight.State(), HOVER, 0.0
        self.problem = self.blind = self.request = self.inhibit = None
        self.obeys, self.linked, self.camera, self.sites, self.level, self.crowd = True, True, True, True, 0.0, False
        self.in_view, self.phases, self.sent = True, [], []

    @property
    def phase(self):
        return self.state.descent.phase

    def set(self, **changes):
        self.aircraft = replace(self.aircraft, **changes)

    def tick(self):
        self.now += TICK
        goal, position = self.state.descent.goal, self.aircraft.position
        height = None if self.level is None or position is None else self.level - position[2]
        sites = (Verdict((6.0 + 3 * len(self.state.descent.avoid), 0.0), 1, None, True, True),) * self.sites
        verdict = goal and Verdict(goal, 200 if self.problem else 1, self.problem, True, self.in_view)
        assessment = (
            GroundAssessment(self.now, self.blind)
            if self.blind
            else GroundAssessment(self.now, None, self.level, height, 20, sites, verdict)
        )
        inputs = Inputs(
            self.now,
            self.aircraft if self.linked else None,
            assessment if self.camera else None,
            self.request,
            self.crowd,
            self.inhibit,
        )
        (self.state, commands), self.request = flight.step(self.state, inputs, self.config), None
        self.phases += [self.phase] * (self.phases[-1:] != [self.phase])
        orders = [command for command in commands if not isinstance(command, Say | Answer)]
        self.sent += orders
        for order in orders:
            if isinstance(order, SetMode) and self.obeys:
                self.set(mode=order.mode)
            elif isinstance(order, Goto) and self.aircraft.mode == "guided":
                self.set(position=tuple(a + (b - a) * TICK for a, b in zip(position, order.position, strict=True)))
        if self.aircraft.mode == "land" and self.aircraft.flying:
            down = position[2] + TICK if position else 0
            self.set(position=position and (*position[:2], down), flying=down < 0)
        return orders

    def until(self, phase):
        for _ in range(2000):
            if self.phase == phase:
                return self
            self.tick()
        raise AssertionError(f"never {phase}: {self.phases}")

    def run(self, seconds):
        return [order for _ in range(round(seconds / TICK)) for order in self.tick()]

    def trigger(self):
        self.request = "land"
        self.tick()
        return self


def modes(orders):
    return [order.mode for order in orders if isinstance(order, SetMode)]


EVENTS = {
    "land": lambda b: setattr(b, "request", "land"),
    "cancel": lambda b: setattr(b, "request", "cancel"),
    "stick": lambda b: b.set(sticks=(3300 - b.aircraft.sticks[0], 1500, 1500, 1500)),
    "switch": lambda b: b.set(mode_switch=3000 - b.aircraft.mode_switch),
    "mode": lambda b: b.set(mode="rtl"),
    "failsafe": lambda b: b.set(failsafe=2, mode="land"),
    "person": lambda b: setattr(b, "problem", None if b.problem else "person near"),
    "ground": lambda b: setattr(b, "problem", "unsafe ground"),
    "dark": lambda b: setattr(b, "blind", None if b.blind else "too dark"),
    "disagrees": lambda b: setattr(b, "blind", DISAGREES),
    "level": lambda b: setattr(b, "level", 0.0 if b.level is None else None),
    "position": lambda b: b.set(position=None if b.aircraft.position else (1, 1, -9)),
    "safe point": lambda b: b.set(safe_point=(20, 0)),
    "jump": lambda b: b.set(epoch=b.aircraft.epoch + 1),
    "script": lambda b: b.set(can_hold=not b.aircraft.can_hold),
    "precland": lambda b: b.set(can_steer=not b.aircraft.can_steer),
    "battery": lambda b: b.set(battery_seconds=None if b.aircraft.battery_seconds else 20),
    **{
        name: lambda b, name=name: setattr(b, name, not getattr(b, name))
        for name in ("obeys", "linked", "camera", "sites", "crowd")
    },
}
configs = st.sampled_from([CONFIG, replace(CONFIG, crowd=Crowd(action="climb"))])
pauses = st.sampled_from([0.2, 0.4, 1, 3, 8])


def stories(*without):
    return st.lists(st.tuples(st.sampled_from([name for name in EVENTS if name not in without]), pauses), max_size=12)


def play(bench, story):
    for event, pause in story:
        EVENTS[event](bench)
        bench.run(pause)
    return bench


@settings(max_examples=300)
@given(configs, stories())
def test_every_command_is_finite_and_near(config, story):
    for order in play(Bench(config).trigger(), story).sent:
        assert not isinstance(order, Goto | SteerTo | Relocate) or (
            math.hypot(*order.position) < 200 and (order.position[2] < -1 or isinstance(order, SteerTo))
        )


@settings(max_examples=300)
@given(configs, stories(), st.sampled_from(["cancel", "stick", "switch"]), stories("land", "failsafe"))
def test_no_command_after_a_hand_back(config, before, takeover, after):
    bench = play(Bench(config).trigger(), before)
    if bench.state.session is None:
        return
    bench.set(sticks=(1500,) * 4)
    bench.tick()
    bench.sent.clear()
    bench.set(sticks=(1800, 1500, 1500, 1500)) if takeover == "stick" else EVENTS[takeover](bench)
    bench.tick()
    play(bench, after).run(5)
    assert bench.sent in ([], [SetMode("pilot")], [SetMode("hover")])


@settings(max_examples=200)
@given(configs, stories())
def test_every_landing_ends(config, story):
    bench = play(Bench(config).trigger(), story)
    bench.obeys = True
    for _ in range(round((config.landing.max_seconds + landing_state.OVERTIME + 30) / TICK)):
        if bench.phase in landing_state.ENDS:
            break
        bench.tick()
    assert bench.phase in ("landed", "cancelled")


@settings(max_examples=300)
@given(configs, stories(), stories("mode"))
def test_a_failsafe_landing_is_never_cancelled(config, before, after):
    bench = play(Bench(config), before)
    EVENTS["failsafe"](bench)
    bench.sent.clear()
    play(bench, after).run(3)
    assert set(modes(bench.sent)) <= {"land"}


@given(configs, stories())
def test_watching_commands_nothing(config, story):
    bench = Bench(config)
    bench.inhibit = "watch only"
    assert play(bench.trigger(), story).sent == []


def test_a_plain_landing():
    bench = Bench().trigger().until("landed")
    assert bench.phases == ["search", "approach", "confirm", "descend", "commit", "landed"]
    assert modes(bench.sent) == ["guided", "land"]
    assert all(
        order.position[2] == -15 or abs(order.position[0] - 6) < 0.01 for order in bench.sent if isinstance(order, Goto)
    )


def test_an_abort_climbs_in_the_same_tick_and_waits_for_the_spot():
    bench = Bench().trigger().until("descend")
    bench.run(5)
    bench.problem, height = "person near", -bench.aircraft.position[2]
    assert -bench.tick()[0].position[2] > height + 3
    bench.until("wait").problem = None
    assert bench.until("landed").phases[4:] == ["abort", "wait", "confirm", "descend", "commit", "landed"]


def test_nothing_climbs_after_the_commit():
    bench = Bench().trigger().until("commit")
    bench.problem = "person near"
    assert bench.run(10) == []


def test_with_nothing_in_view_it_heads_for_the_safe_point():
    bench = Bench()
    bench.set(safe_point=(55.7, 0))
    bench.sites = False
    bench.trigger().run(22)
    assert math.dist(bench.aircraft.position[:2], (55.7, 0)) < 10


def test_an_unknown_battery_gets_a_short_deadline():
    bench = Bench()
    bench.sites = False
    bench.set(battery_seconds=None)
    assert bench.trigger().until("steer").now < landing_state.UNKNOWN_BATTERY_SECONDS + 1


def test_a_pilots_own_land_is_not_steered():
    bench = Bench()
    bench.run(1)
    bench.set(failsafe=1)
    bench.run(5)
    bench.set(mode="land")
    assert bench.run(3) == []


def test_letting_go_of_a_stick_is_no_takeover():
    bench = Bench()
    bench.set(sticks=(1900, 1500, 1500, 1500))
    bench.trigger().set(sticks=(1500,) * 4)
    bench.run(1)
    assert bench.phase == "approach"


def test_a_request_that_overtook_the_pilot_is_undone():
    bench = Bench()
    bench.obeys = False
    bench.trigger().set(mode="loiter")
    bench.tick()
    bench.set(mode="guided")
    assert bench.run(3) == [SetMode("pilot")]


def test_with_no_way_to_steer_a_trigger_is_refused():
    for changes in ({"can_hold": False}, {"failsafe": 1, "mode": "rtl"}):
        bench = Bench()
        bench.set(can_steer=False, **changes)
        bench.trigger().run(2)
        assert bench.sent == []


def test_a_failsafe_flag_does_not_drop_it_on_a_person():
    bench = Bench().trigger().until("descend")
    bench.run(6)
    bench.problem = "person near"
    bench.until("abort").set(can_steer=False, failsafe=2)
    assert modes(bench.run(5)) == []


def test_one_bad_frame_does_not_commit_a_forced_landing():
    bench = Bench(replace(CONFIG, landing=replace(CONFIG.landing, max_seconds=0))).trigger().until("descend")
    bench.blind = "frozen picture"
    assert modes(bench.tick()) == []


def test_no_mode_change_while_the_pilot_cannot_be_heard():
    bench = Bench().trigger().until("descend")
    bench.set(position=None, silence=1.0)
    assert modes(bench.run(1)) == []


def test_a_switch_is_given_time_to_show_in_a_slow_heartbeat():
    bench = Bench().trigger().until("descend")
    for age in (0.2, 0.4, 0.6, 0.8, 1.0):
        bench.set(mode_switch=2000, mode_age=age)
        assert bench.tick() == []
    bench.set(mode="rtl", mode_age=0)
    assert bench.run(3) == []


def test_it_climbs_before_it_travels_blind():
    bench = Bench()
    bench.blind = "too dark"
    bench.set(position=(0, 0, -2), safe_point=(50, 0))
    bench.trigger().until("commit")
    assert bench.aircraft.position[0] > 49
    assert all(order.position[0] == 0 or order.position[2] < -9 for order in bench.sent if isinstance(order, Goto))


def test_a_descent_stops_when_its_spot_leaves_the_view():
    bench = Bench().trigger().until("descend")
    bench.in_view = False
    bench.run(2)
    assert bench.phases[4] == "search"


def test_a_flat_battery_is_not_hovered_away():
    bench = Bench()
    bench.blind = "too dark"
    bench.set(battery_seconds=10, safe_point=(500, 0))
    assert bench.trigger().until("steer").now < 25


def test_the_guard_does_not_hand_over_to_a_closed_throttle():
    bench = Bench(replace(CONFIG, crowd=Crowd(action="hold")))
    bench.set(sticks=(1500, 1500, 1000, 1500))
    bench.tick()
    bench.crowd = True
    assert bench.run(1) == [SetMode("hover")]


def test_inputs_survive_storage():
    inputs = Inputs(1.0, HOVER, GroundAssessment(0.9, sites=(Verdict((1, 2), 3, None, True, False),)), "land")
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(inputs), type=Inputs) == inputs
