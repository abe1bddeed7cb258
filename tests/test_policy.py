"""The flight policy under any order of events."""

import math

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from alight.config import Config, Crowd
from alight.control import flight
from alight.landing.assessment import GroundAssessment, Verdict, Veto
from alight.landing.deadlines import OVERTIME, UNKNOWN_BATTERY_SECONDS
from alight.records import NEVER, Aircraft, Answer, Blindness, Goto, Origin, Relocate, Say, SetMode, SteerTo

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
        self.config = config
        self.state = flight.FlightState()
        self.aircraft = HOVER
        self.now = 0.0
        self.veto = self.blind = self.request = self.inhibit = None
        self.obeys = self.linked = self.camera = self.sites = self.in_view = True
        self.crowd = False
        self.level = 0.0
        self.assessment = GroundAssessment(NEVER)
        self.phases = []
        self.sent = []

    @property
    def phase(self):
        return self.state.landing.phase.value

    def set(self, **changes):
        self.aircraft = replace(self.aircraft, **changes)

    def _look(self):
        landing = self.state.landing
        position = self.aircraft.position
        goal = landing.site or landing.waypoint
        harmless = self.veto is None
        return GroundAssessment(
            time=self.now,
            period=TICK,
            blind=self.blind,
            level=self.level,
            height=None if self.level is None or position is None else self.level - position[2],
            height_confirmed=True,
            sight_height=20,
            sites=(Verdict((6.0 + 3 * len(landing.tried), 0.0), 1),) * (self.sites and not self.blind),
            goal=goal and Verdict(goal, 1 if harmless else 200, self.veto, harmless, in_view=self.in_view),
        )

    def tick(self):
        self.now += TICK
        position = self.aircraft.position
        self.state = flight.in_present_frame(self.state, self.aircraft)
        if self.camera:
            self.assessment = self._look()
        aircraft = self.aircraft if self.linked else None
        inputs = flight.FlightInputs(self.now, aircraft, self.assessment, self.request, self.crowd, self.inhibit)
        self.state, commands = flight.step(self.state, inputs, self.config)
        self.request = None
        self.phases += [self.phase] * (self.phases[-1:] != [self.phase])
        orders = [command for command in commands if not isinstance(command, Say | Answer)]
        self.sent += orders
        self.set(velocity=(0, 0, 0))
        if self.aircraft.battery_seconds:
            self.set(battery_seconds=max(self.aircraft.battery_seconds - TICK, TICK))
        for order in orders:
            if isinstance(order, SetMode) and self.obeys:
                self.set(mode=order.mode)
            elif isinstance(order, Goto) and self.aircraft.mode == "guided":
                velocity = tuple(b - a for a, b in zip(position, order.position, strict=True))
                moved = tuple(a + speed * TICK for a, speed in zip(position, velocity, strict=True))
                self.set(position=moved, velocity=velocity)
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
    "person": lambda b: setattr(b, "veto", None if b.veto else Veto.PERSON),
    "ground": lambda b: setattr(b, "veto", Veto.UNSAFE_GROUND),
    "dark": lambda b: setattr(b, "blind", None if b.blind else Blindness.DARK),
    "disagrees": lambda b: setattr(b, "blind", Blindness.DISAGREES),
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
    bench = Bench(config)
    bench.set(battery_seconds=100)
    play(bench.trigger(), story).obeys = True
    for _ in range(round((100 + OVERTIME) / TICK)):
        if not bench.state.landing.under_way:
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
    assert bench.phases == ["approach", "confirm", "descend", "commit", "landed"]
    assert modes(bench.sent) == ["guided", "land"]
    assert all(
        order.position[2] == -15 or abs(order.position[0] - 6) < 0.01 for order in bench.sent if isinstance(order, Goto)
    )


def test_an_abort_climbs_in_the_same_tick_and_waits_for_the_spot():
    bench = Bench().trigger().until("descend")
    bench.run(5)
    bench.veto = Veto.PERSON
    height = -bench.aircraft.position[2]
    assert -bench.tick()[0].position[2] > height + 3
    bench.until("wait").veto = None
    assert bench.until("landed").phases[3:] == ["abort", "wait", "confirm", "descend", "commit", "landed"]


def test_nothing_climbs_after_the_commit():
    bench = Bench().trigger().until("commit")
    bench.veto = Veto.PERSON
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
    assert bench.trigger().until("steer").now < UNKNOWN_BATTERY_SECONDS + OVERTIME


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
    bench.veto = Veto.PERSON
    bench.until("abort").set(can_steer=False, failsafe=2)
    assert modes(bench.run(5)) == []


def test_one_bad_frame_does_not_commit_a_forced_landing():
    bench = Bench(replace(CONFIG, landing=replace(CONFIG.landing, max_seconds=0))).trigger().until("descend")
    bench.blind = Blindness.FROZEN
    assert modes(bench.tick()) == []


def test_no_mode_change_while_the_pilot_cannot_be_heard():
    bench = Bench().trigger().until("descend")
    bench.set(position=None, silence=1.0)
    assert modes(bench.run(2)) == []


def test_a_switch_is_given_time_to_show_in_a_slow_heartbeat():
    bench = Bench().trigger().until("descend")
    for age in (0.2, 0.4, 0.6, 0.8, 1.0):
        bench.set(mode_switch=2000, mode_age=age)
        assert bench.tick() == []
    bench.set(mode="rtl", mode_age=0)
    assert bench.run(3) == []


def test_it_climbs_before_it_travels_blind():
    bench = Bench()
    bench.blind = Blindness.DARK
    bench.set(position=(0, 0, -2), safe_point=(40, 0))
    bench.trigger().until("commit")
    assert bench.aircraft.position[0] > 39
    assert all(order.position[0] == 0 or order.position[2] < -9 for order in bench.sent if isinstance(order, Goto))


def test_a_descent_stops_when_its_spot_leaves_the_view():
    bench = Bench().trigger().until("descend")
    bench.in_view = False
    bench.run(2)
    assert bench.phases[2:4] == ["descend", "search"]


def test_a_flat_battery_is_not_hovered_away():
    bench = Bench()
    bench.blind = Blindness.DARK
    bench.set(battery_seconds=10, safe_point=(40, 0))
    assert bench.trigger().until("commit").now < 25


def test_the_guard_does_not_hand_over_to_a_closed_throttle():
    bench = Bench(replace(CONFIG, crowd=Crowd(action="hold")))
    bench.set(sticks=(1500, 1500, 1000, 1500))
    bench.tick()
    bench.crowd = True
    assert bench.run(1) == [SetMode("hover")]


def test_inputs_survive_storage():
    inputs = flight.FlightInputs(1.0, HOVER, GroundAssessment(0.9, sites=(Verdict((1, 2), 3, Veto.MOVER),)), "land")
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(inputs), type=flight.FlightInputs) == inputs
