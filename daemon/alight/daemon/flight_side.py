"""The flight side: autopilot, policies and alerts. It is given the time, so `sim` runs the same code."""

import itertools
import logging
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from ..config import Camera, Config
from ..control import flight
from ..control.pipeline import PolicyState, Tick
from ..engines.bundle import landing_gap
from ..geometry.poses import LEVEL
from ..landing import state as landing_state
from ..landing.rules import STALE
from ..links.mavlink.autopilot import Autopilot
from ..messages import Advice, Alert, Landing, Message, Position, Site
from ..obstacles import advising
from ..records import (
    DISAGREES,
    FENCE_MARGIN,
    NEVER,
    Aircraft,
    Answer,
    Command,
    GroundAssessment,
    Inputs,
    Ranges,
    Request,
    Say,
    VisionRequest,
    VisionResult,
    Zone,
)
from ..sky import intruders
from .alerting import Alerting
from .following import Following
from .pilot_messages import PilotMessages, alert_text

log = logging.getLogger(__name__)
TICK, BRIEF_SECONDS, RANGES_SECONDS = 0.04, 0.5, 0.09
CAMERA_SILENT, CAMERA_START = 1.5, 10.0  # seconds without a usable frame, and before the first


class FlightSide:
    def __init__(
        self,
        config: Config,
        autopilot: Autopilot | None,
        publish: Callable[[Message], None],
        now: float,
        record: Callable[[str, object], None] = lambda topic, value: None,
    ) -> None:
        self._config, self.autopilot, self._publish, self._record = config, autopilot, publish, record
        each: dict[str, Config] = {settings.camera.role: settings for settings in config.each_camera()}
        ids, self._cameras, self._gimbal = itertools.count(1), config.by_role, config.has_gimbal
        self.state, self._alerting = flight.State(), {role: Alerting(settings, ids) for role, settings in each.items()}
        self.following = Following(config, autopilot.telemetry if autopilot else None, publish)
        self.aircraft: Aircraft | None = None
        self.assessment: GroundAssessment | None = None
        self._board_problems, self._sky_shed = list[str](), False
        self._requests: deque[tuple[Request, Callable[[Answer], None] | None]] = deque(maxlen=16)
        self._camera_due: dict[str, float] = dict.fromkeys(each, now + CAMERA_START)
        self._heard, self._pilot_messages = dict.fromkeys(each, now), PilotMessages(self._send)
        self._armed, self._briefed, self._ranged, self._advised = False, now - BRIEF_SECONDS, NEVER, now
        self._model_gap = landing_gap(each["ground"]) if "ground" in each else None
        if self._model_gap and config.control:
            log.warning("%s, so alight alerts but will not fly", self._model_gap)

    @property
    def position(self) -> Position | None:
        return self.aircraft.place if self.aircraft else None

    @property
    def site(self) -> Site | None:
        site, origin = self.state.descent.site, self.aircraft and self.aircraft.origin
        place = origin.locate(*site) if site and origin else None
        return site and Site(*site, *((place.lat, place.lon) if place else (None, None)))

    @property
    def alerts(self) -> list[Alert]:
        return [alert for each in self._alerting.values() for alert in each.active.values()]

    @property
    def landing(self) -> bool:
        return self.state.descent.phase not in landing_state.ENDS

    def resting(self, role: str) -> bool:
        return role != "ground" and (self.landing or (role == "sky" and self._sky_shed))

    def hear_of_board(self, problems: list[str], sky_shed: bool) -> None:
        self._board_problems, self._sky_shed = problems, sky_shed

    def request(self, request: Request, reply: Callable[[Answer], None] | None = None) -> None:
        self._requests.append((request, reply))

    def see(self, vision_result: VisionResult, now: float) -> None:
        found, role, time = vision_result.detections, vision_result.detections.camera, vision_result.assessment.time
        live = self._cameras[role].live
        if not found.carried:
            self._heard[role] = now
            self.assessment = vision_result.assessment if role == "ground" else self.assessment
            if not found.blind and now - time < STALE:
                self._camera_due[role] = now + CAMERA_SILENT
        self._publish(found)
        if role == "ahead" and live and now - time > advising.FRESH_SECONDS:
            return
        if not self.resting(role):
            self.following.see(vision_result)
            carriage = LEVEL if role == "ground" else self.following.carriage(role, time)
            self._announce(self._alerting[role].see(vision_result, self.position, carriage, self.aircraft), now)

    def inhibit(self, now: float) -> str | None:
        """Why alight may not command the aircraft."""
        camera = self._cameras.get("ground")
        return self._model_gap or self._barred(camera, now) if camera else "no ground camera"

    def _barred(self, camera: Camera, now: float) -> str | None:
        """Why nothing that this camera shows may become a command."""
        kind, autopilot = camera.kind, self.autopilot
        if not self._config.control:
            return "watch only"
        if kind == "recording":
            return "recorded video"
        if autopilot is None or autopilot.firmware is None:
            return "unsupported aircraft" if autopilot and autopilot.system else "no autopilot"
        return "not a simulator" if kind == "sim" and not autopilot.simulated(now) else None

    def grounded(self, now: float) -> str | None:
        """Why a trigger would be refused."""
        unready = self.aircraft and not (self.aircraft.can_hold or self.aircraft.can_steer)
        return self.inhibit(now) or ("autopilot not set up" if unready else None)

    def tick(self, now: float) -> list[Command]:
        if autopilot := self.autopilot:
            autopilot.poll(now)
            self.aircraft = autopilot.aircraft(now)
            while autopilot.requests:
                asked, command = autopilot.requests.popleft()
                self.request(asked, command and partial(autopilot.answer, command))
        request, reply = self._requests.popleft() if self._requests else (None, None)
        before = self.state.descent
        for command in (commands := self._decide(request, now)):
            if isinstance(command, Answer):
                if reply:
                    reply(command)
                if command.result == "refused" and self.state.descent == before:
                    self._pilot_messages.say(f"not landing: {command.reason}", now, urgent=True)
            elif isinstance(command, Say):
                self._pilot_messages.say(command.text, now, command.urgent)
            else:
                self._send(command, now)
        self._report(before, self.state.descent, now)
        self._watch_cameras(now)
        if now - self._briefed >= BRIEF_SECONDS:
            self._brief_pilot(now)
        return commands

    def _decide(self, request: Request | None, now: float) -> list[Command]:
        crowd_below, unfit = any(a.kind == "crowd_below" for a in self.alerts), "ground" not in self._cameras
        inputs = Inputs(
            now, self.aircraft, self.assessment, request, crowd_below, self.inhibit(now), unfit or bool(self._model_gap)
        )
        policy_state = PolicyState(self.state, self.following.state)
        self.state, commands = flight.step(self.state, inputs, self._config)
        sky = self._alerting["sky"].sky if "sky" in self._alerting else intruders.State()
        aiming = replace(
            self.following.inputs(now, self.aircraft, sky, self.landing),
            taken_over=self.state.stood_down and not policy_state.flight_state.stood_down,
            barred=tuple(role for role, each in self._cameras.items() if not self._gimbal or self._barred(each, now)),
        )
        commands += self.following.tick(aiming)
        self._record("tick", Tick(inputs, aiming, commands, policy_state))  # type: ignore[arg-type]
        return commands

    def _send(self, command: Command, now: float) -> None:
        if self.autopilot and self.aircraft and self.autopilot.send(command, self.aircraft, now):
            self._record("command", command)

    def _announce(self, messages: Sequence[Alert | Advice], now: float) -> None:
        for message in messages:
            if isinstance(message, Advice):
                camera, self._advised = self._cameras["ahead"], now
                barred = self._barred(camera, now) if self.autopilot else not (self._config.control and camera.live)
                message.control = not (barred or self.state.stood_down or self.landing)
                self._send_ranges(message, now)
            self._publish(message)
        self._pilot_messages.alerts([each for each in messages if isinstance(each, Alert)], self.alerts, now)

    def _send_ranges(self, advice: Advice, now: float) -> None:
        spans = tuple((e.left, e.right, e.distance) for e in advice.obstacles if e.distance and e.left <= e.right)
        if spans and advice.control and self._config.avoid.send_ranges and now - self._ranged >= RANGES_SECONDS:
            self._ranged = now
            self._send(Ranges(spans), now)

    def _watch_cameras(self, now: float) -> None:
        for role, alerting in self._alerting.items():
            resting, live = self.resting(role), self._cameras[role].live
            if resting and "camera_lost" not in alerting.active:
                self._camera_due[role] = now + CAMERA_START
            self._announce(alerting.set("camera_lost", live and now > self._camera_due[role], self.position), now)
            if alerting.sky.intruders and (resting or now - self._heard[role] > CAMERA_SILENT):
                self._announce(alerting.drop_intruders(self.position), now)
            if role == "ahead" and live and now - self._advised > advising.FRESH_SECONDS:
                self._announce([advising.halt(None, "landing" if resting else "no fresh frame")], now)

    def vision_request(self, now: float, role: str = "ground") -> VisionRequest:
        if role != "ground" or self.autopilot is None or not self._cameras[role].live:
            return VisionRequest()  # a recording was not taken from where the aircraft is now
        telemetry, descent, fence = self.autopilot.telemetry, self.state.descent, self.autopilot.fence
        if descent.phase == "steer":
            fence = (*fence, Zone(True, (descent.start[:2],), self._config.landing.steer_metres + FENCE_MARGIN))
        choosing = descent.phase in ("search", "confirm", "steer")
        series = (
            tuple(telemetry.positions),
            tuple(telemetry.gimbal if self._cameras[role].gimbal else telemetry.attitudes),
        )
        return VisionRequest(
            self.aircraft, *series, telemetry.ground_level(now), fence, descent.goal, choosing, self.landing
        )

    def problems(self, now: float) -> list[str]:
        found = [alert_text(alert) for alert in self.alerts if alert.kind == "camera_lost"] + self._board_problems
        found += [self._model_gap] if self._model_gap and self._config.control else []
        if self.autopilot is None:
            return found
        if self.aircraft is None:
            return [*found, "no autopilot"]
        if self.assessment and self.assessment.blind == DISAGREES:
            found.append("check camera.mount: motion disagrees")
        return found + (self.autopilot.problems(now) if "ground" in self._cameras else [])

    def _report(self, before: landing_state.State, after: landing_state.State, now: float) -> None:
        if (before.phase, before.since, before.site) == (after.phase, after.since, after.site):
            return
        self._publish(Landing(after.phase, after.reason, self.site))
        refused = after.phase == "cancelled" and before.phase in landing_state.ENDS
        self._pilot_messages.say(
            after.reason if refused else f"{after.phase}: {after.reason}",
            now,
            after.phase in ("abort", "commit", "cancelled"),
        )
        if self.autopilot and after.phase in landing_state.ENDS:
            self.autopilot.finish(after.phase == "landed")

    def _brief_pilot(self, now: float) -> None:
        """Say whether alight will fly, and what is wrong: on connecting, on arming, and whenever it changes."""
        self._briefed = now
        if self.autopilot is None or self.aircraft is None or self.autopilot.beats < 2:
            return self._pilot_messages.forget()
        if self.autopilot.armed and not self._armed:
            self._pilot_messages.forget()
        self._armed, grounded = self.autopilot.armed, self.grounded(now)
        problems = [each for each in self.problems(now) if each != grounded and not each.endswith("camera lost")]
        self._pilot_messages.brief(
            f"{grounded}, will not fly" if grounded else "in control when triggered", problems, now
        )
        site, origin = self.state.descent.site, self.aircraft.origin
        return self._pilot_messages.places(
            origin.locate(*site) if site and origin and self.landing else None, self.alerts, now
        )
