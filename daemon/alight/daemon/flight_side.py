"""The flight side: the autopilot, the pipeline and the cameras' roles. It is given the time, so `sim` runs it too."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from ..config import Config
from ..control.flight import FlightInputs
from ..control.pipeline import Pipeline, Tick
from ..geometry.poses import LEVEL
from ..landing.mapper import GroundMapper
from ..landing.state import LandingState, Phase
from ..links.mavlink.autopilot import Autopilot
from ..messages import Advice, Alert, Landing, Message, Position, Site
from ..obstacles.advising import FRESH_SECONDS
from ..records import NEVER, Aircraft, Answer, Command, Ranges, Request, Say, VisionRequest, VisionResult
from ..roles import Context
from ..sky.intruders import SkyState
from ..sky.role import SkyRole
from .camera_watch import CameraWatch
from .following import Following
from .permission import Permission
from .pilot_messages import PilotMessages, alert_text
from .roles import role_for

TICK = 0.04  # seconds
BRIEF_SECONDS = 0.5
RANGES_SECONDS = 0.09
RANGES_ALIVE_SECONDS = 0.25
MAP_SECONDS = 30.0  # between the copies of the map that the log gets in a landing, from which a replay can start
URGENT = (Phase.ABORT, Phase.COMMIT, Phase.CANCELLED)
Reply = Callable[[Answer], None]


class FlightSide:
    def __init__(
        self,
        config: Config,
        autopilot: Autopilot | None,
        publish: Callable[[Message], None],
        now: float,
        record: Callable[[str, object], None] = lambda topic, value: None,
    ) -> None:
        self._config = config
        self.autopilot = autopilot
        self._publish = publish
        self._record = record
        self._cameras = config.by_role
        self._permission = Permission(config, autopilot)
        alert_ids = itertools.count(1)
        self._roles = {str(each.camera.role): role_for(each, alert_ids) for each in config.each_camera()}
        self._watches = {role: CameraWatch(now) for role in self._roles}
        self._pilot = PilotMessages(self._send)
        self.mapper = GroundMapper(config)
        self.pipeline = Pipeline(config, self.mapper)
        self.following = Following(config, autopilot.telemetry if autopilot else None, publish)
        self.aircraft: Aircraft | None = None
        self._requests: deque[tuple[Request, Reply | None]] = deque(maxlen=16)
        self._board_problems: list[str] = []
        self._sky_shed = False
        self._armed = False
        self._briefed_at = self._ranged_at = self._map_recorded_at = NEVER

    @property
    def landing(self) -> LandingState:
        return self.pipeline.state.flight_state.landing

    @property
    def position(self) -> Position | None:
        return self.aircraft.place if self.aircraft else None

    @property
    def site(self) -> Site | None:
        if self.landing.site is None:
            return None
        place = self._site_on_earth
        return Site(*self.landing.site, place.lat if place else None, place.lon if place else None)

    @property
    def _site_on_earth(self) -> Position | None:
        origin = self.aircraft.origin if self.aircraft else None
        return origin.locate(*self.landing.site) if origin and self.landing.site else None

    @property
    def alerts(self) -> list[Alert]:
        return [alert for role in self._roles.values() for alert in role.active.values()]

    def resting(self, role: str) -> bool:
        return role != "ground" and (self.landing.under_way or (role == "sky" and self._sky_shed))

    def grounded(self, now: float) -> str | None:
        """Why a trigger would be refused."""
        unready = self.aircraft and not (self.aircraft.can_hold or self.aircraft.can_steer)
        return self._permission.inhibit(now) or ("autopilot not set up" if unready else None)

    def problems(self, now: float) -> list[str]:
        lost_cameras = [alert_text(alert) for alert in self.alerts if alert.kind == "camera_lost"]
        return lost_cameras + self._other_problems(now)

    def hear_of_board(self, problems: list[str], sky_shed: bool) -> None:
        self._board_problems = problems
        self._sky_shed = sky_shed

    def request(self, request: Request, reply: Reply | None = None) -> None:
        self._requests.append((request, reply))

    def vision_request(self, now: float, role: str = "ground") -> VisionRequest:
        if role != "ground" or self.autopilot is None or not self._cameras[role].live:
            return VisionRequest()  # a recording was not taken from where the aircraft is now
        telemetry = self.autopilot.telemetry
        estimate = self.mapper.notes.height
        position = self.aircraft.position if self.aircraft and self.aircraft.flying else None
        return VisionRequest(
            aircraft=self.aircraft,
            positions=tuple(telemetry.positions),
            attitudes=tuple(telemetry.gimbal if self._cameras[role].gimbal else telemetry.attitudes),
            ground_level=estimate.level if position and estimate.height(position[2]) else None,
            rough_level=estimate.level if position and estimate.rough_height(position[2]) else None,
            level_confirmed=position is not None and estimate.confirmed(now, position[2]),
            landing=self.landing.under_way,
        )

    def see(self, result: VisionResult, now: float) -> None:
        role = result.detections.camera
        self._watches[role].see(result, now)
        self._publish(result.detections)
        too_late = role == "ahead" and self._cameras[role].live and now - result.time > FRESH_SECONDS
        if too_late or self.resting(role):
            return
        crowd_on_path = False
        if result.observation and self.aircraft:
            self.pipeline.observe(result.observation)
            crowd_on_path = self.mapper.crowd_on_path(self.aircraft)
            if self.landing.under_way:
                self._record("observation", result.observation)
        self.following.see(result)
        carriage = LEVEL if role == "ground" else self.following.carriage(role, result.time)
        context = Context(self.position, carriage, self.aircraft, crowd_on_path)
        self._announce(self._roles[role].see(result, context), now)

    def tick(self, now: float) -> list[Command]:
        self._listen(now)
        request, reply = self._requests.popleft() if self._requests else (None, None)
        before = self.landing
        commands = self._decide(request, now)
        for command in commands:
            if isinstance(command, Answer):
                if reply:
                    reply(command)
                if command.result == "refused" and self.landing == before:
                    self._pilot.say(f"not landing: {command.reason}", now, urgent=True)
            elif isinstance(command, Say):
                self._pilot.say(command.text, now, command.urgent)
            else:
                self._send(command, now)
        self._report_landing(before, now)
        self._watch_cameras(now)
        self._keep_ranges_alive(now)
        if now - self._briefed_at >= BRIEF_SECONDS:
            self._brief_pilot(now)
        return commands

    def _listen(self, now: float) -> None:
        if autopilot := self.autopilot:
            autopilot.poll(now)
            self.aircraft = autopilot.aircraft(now)
            while autopilot.requests:
                asked, command = autopilot.requests.popleft()
                self.request(asked, command and partial(autopilot.answer, command))

    def _decide(self, request: Request | None, now: float) -> list[Command]:
        was_landing = self.landing.under_way
        inputs = FlightInputs(
            now,
            self.aircraft,
            request=request,
            crowd_below=any(alert.kind == "crowd_below" for alert in self.alerts),
            inhibit=self._permission.inhibit(now),
            unfit=self._permission.unfit,
        )
        sky = self._roles.get("sky")
        barred = (role for role in self._cameras if not self._config.has_gimbal or self._permission.barred(role, now))
        gimbal_inputs = self.following.inputs(
            now, self.aircraft, sky.state if isinstance(sky, SkyRole) else SkyState(), was_landing, tuple(barred)
        )
        fence = self.autopilot.fence if self.autopilot else ()
        tick = self.pipeline.decide(Tick(inputs, gimbal_inputs, fence=fence, observed=was_landing))
        self.following.note(self.pipeline.state.gimbal_state, tick.gimbal_inputs)
        self._record("tick", tick)
        if self.landing.under_way and (not was_landing or now - self._map_recorded_at >= MAP_SECONDS):
            self._map_recorded_at = now
            self._record("map", self.mapper.stored())
        return list(tick.commands)

    def _send(self, command: Command, now: float) -> None:
        if self.autopilot and self.aircraft and self.autopilot.send(command, self.aircraft, now):
            self._record("command", command)

    def _announce(self, messages: Sequence[Alert | Advice], now: float) -> None:
        for message in messages:
            if isinstance(message, Advice):
                others_fly = self.pipeline.state.flight_state.stood_down or self.landing.under_way
                message.control = self._permission.may_advise(now) and not others_fly
                self._send_ranges(message, now)
            self._publish(message)
        self._pilot.alerts([each for each in messages if isinstance(each, Alert)], self.alerts, now)

    def _send_ranges(self, advice: Advice, now: float) -> None:
        measured = (each for each in advice.obstacles if each.left <= each.right)
        spans = tuple((each.left, each.right, each.distance) for each in measured if each.distance)
        if spans and advice.control and self._config.avoid.send_ranges and now - self._ranged_at >= RANGES_SECONDS:
            self._ranged_at = now
            self._send(Ranges(spans), now)

    def _keep_ranges_alive(self, now: float) -> None:
        """With a silent obstacle sensor ArduCopter does not arm, and PX4 takes the aircraft from the pilot."""
        ahead = self._roles.get("ahead")
        if ahead is None or not self._config.avoid.send_ranges or now - self._ranged_at < RANGES_ALIVE_SECONDS:
            return
        if self._permission.may_advise(now) and "camera_lost" not in ahead.active:
            self._ranged_at = now
            self._send(Ranges(()), now)

    def _watch_cameras(self, now: float) -> None:
        context = Context(self.position)
        for name, role in self._roles.items():
            watch = self._watches[name]
            resting = self.resting(name)
            if resting and "camera_lost" not in role.active:
                watch.rest(now)
            lost = role.set("camera_lost", self._cameras[name].live and watch.lost(now), context.position)
            self._announce([*lost, *role.tick(now, watch.silent(now), resting, context)], now)

    def _other_problems(self, now: float) -> list[str]:
        found = list(self._board_problems)
        if self._permission.model_gap and self._config.control:
            found.append(self._permission.model_gap)
        if self.autopilot is None:
            return found
        if self.aircraft is None:
            return [*found, "no autopilot"]
        if not self.mapper.notes.height.parallax.agrees:
            found.append("check camera.mount: motion disagrees")
        if self.mapper.notes.height.rangefinder.stuck:
            found.append("rangefinder stuck: not used")
        return found + self.autopilot.problems(now)

    def _report_landing(self, before: LandingState, now: float) -> None:
        after = self.landing
        if (before.phase, before.since, before.site) == (after.phase, after.since, after.site):
            return
        self._publish(Landing(after.phase.value, after.words, self.site))
        refused = after.phase is Phase.CANCELLED and not before.under_way
        text = after.words if refused else f"{after.phase.value}: {after.words}"
        self._pilot.say(text, now, urgent=after.phase in URGENT)
        if self.autopilot and not after.under_way:
            self.autopilot.finish(after.phase is Phase.LANDED)

    def _brief_pilot(self, now: float) -> None:
        """Say whether alight will fly, and what is wrong: on connecting, on arming, and whenever it changes."""
        self._briefed_at = now
        if self.autopilot is None or self.aircraft is None or self.autopilot.beats < 2:
            self._pilot.forget()
            return
        if self.autopilot.armed and not self._armed:
            self._pilot.forget()
        self._armed = self.autopilot.armed
        grounded = self.grounded(now)
        problems = [each for each in self._other_problems(now) if each != grounded]
        role = f"{grounded}, will not fly" if grounded else "in control when triggered"
        self._pilot.brief(role, problems, [] if grounded else self.autopilot.notes(), now)
        self._pilot.places(self._site_on_earth if self.landing.under_way else None, self.alerts, now)
