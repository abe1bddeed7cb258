"""The flight side: autopilot, policies and alerts. It is given the time, so `sim` runs the same code."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial

from ..config import Config
from ..engines.bundle import landing_gap
from ..links.mavlink.autopilot import Autopilot
from ..messages import Alert, Landing, Message, Position, Site
from ..policy import flight, landing_state
from ..records import (
    DISAGREES,
    FENCE_MARGIN,
    Aircraft,
    Answer,
    Briefing,
    Command,
    Inputs,
    Outlook,
    Request,
    Say,
    Sight,
    Zone,
)
from .alerting import Alerting

log = logging.getLogger(__name__)
TICK, BRIEF_SECONDS = 0.04, 0.5
CAMERA_SILENT, CAMERA_START = 1.5, 10.0  # seconds without a usable frame, and before the first
ALERT_TEXTS = {"crowd": "crowd in view", "crowd_below": "crowd below or ahead", "camera_lost": "camera lost"}


class FlightSide:
    def __init__(
        self, config: Config, autopilot: Autopilot | None, publish: Callable[[Message], None], now: float
    ) -> None:
        self._config, self.autopilot, self._publish = config, autopilot, publish
        self.state, self.alerting = flight.State(), Alerting(config)
        self.aircraft: Aircraft | None = None
        self.outlook: Outlook | None = None
        self._requests: deque[tuple[Request, Callable[[Answer], None] | None]] = deque(maxlen=16)
        self._camera_due = now + CAMERA_START
        self._told: set[str] = set()
        self._armed, self._briefed = False, now - BRIEF_SECONDS
        self._model_gap = landing_gap(config)
        if self._model_gap and config.control:
            log.warning("%s, so alight alerts but will not fly", self._model_gap)

    @property
    def position(self) -> Position | None:
        aircraft = self.aircraft
        return (
            aircraft.origin.locate(*aircraft.position) if aircraft and aircraft.origin and aircraft.position else None
        )

    def request(self, request: Request, reply: Callable[[Answer], None] | None = None) -> None:
        self._requests.append((request, reply))

    def see(self, sight: Sight, now: float) -> None:
        self.outlook = sight.outlook
        if not sight.detections.blind:
            self._camera_due = now + CAMERA_SILENT
        self._publish(sight.detections)
        self._alert(self.alerting.see(sight, self.position), now)

    def inhibit(self, now: float) -> str | None:
        """Why alight may not command the aircraft."""
        kind, autopilot = self._config.camera.kind, self.autopilot
        if self._model_gap or not self._config.control:
            return self._model_gap or "watch only"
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
        autopilot = self.autopilot
        if autopilot:
            autopilot.poll(now)
            self.aircraft = autopilot.aircraft(now)
            while autopilot.requests:
                asked, command = autopilot.requests.popleft()
                self.request(asked, command and partial(autopilot.answer, command))
        request, reply = self._requests.popleft() if self._requests else (None, None)
        inputs = Inputs(
            now, self.aircraft, self.outlook, request, "crowd_below" in self.alerting.active, self.inhibit(now)
        )
        before = self.state.descent
        self.state, commands = flight.step(self.state, inputs, self._config)
        for command in commands:
            if isinstance(command, Answer):
                if reply:
                    reply(command)
                if command.result == "refused" and self.state.descent == before:
                    self._say(f"not landing: {command.reason}", now, urgent=True)
            elif isinstance(command, Say):
                self._say(command.text, now, command.urgent)
            elif autopilot:
                autopilot.send(command, self.aircraft, now)
        self._report(before, self.state.descent, now)
        if self._config.camera.kind != "recording":
            self._alert(self.alerting.set("camera_lost", now > self._camera_due, self.position), now)
        if now - self._briefed >= BRIEF_SECONDS:
            self._brief_pilot(now)
        return commands

    def briefing(self, now: float) -> Briefing:
        if self.autopilot is None or self._config.camera.kind == "recording":
            return Briefing()  # a recording was not taken from where the aircraft is now
        telemetry, descent, fence = self.autopilot.telemetry, self.state.descent, self.autopilot.fence
        if descent.phase == "steer":
            fence = (*fence, Zone(True, (descent.start[:2],), self._config.landing.steer_metres + FENCE_MARGIN))
        choosing = descent.phase in ("search", "confirm", "steer")
        doing = "watching" if descent.phase == "idle" else f"{descent.phase}: {descent.reason}"
        series = tuple(telemetry.positions), tuple(telemetry.attitudes)
        return Briefing(self.aircraft, *series, telemetry.ground_level(now), fence, descent.goal, choosing, doing)

    def problems(self, now: float) -> list[str]:
        found = ["camera lost"] if "camera_lost" in self.alerting.active else []
        found += [self._model_gap] if self._model_gap and self._config.control else []
        if self.autopilot is None:
            return found
        if self.aircraft is None:
            return [*found, "no autopilot"]
        if self.outlook and self.outlook.blind == DISAGREES:
            found.append("check camera.mount: motion disagrees")
        return found + self.autopilot.problems(now)

    def _say(self, text: str, now: float, urgent: bool = False) -> None:
        log.info("%s", text)
        if self.autopilot and self.aircraft:
            self.autopilot.send(Say(text, urgent), self.aircraft, now)

    def _alert(self, alerts: list[Alert], now: float) -> None:
        for alert in alerts:
            self._publish(alert)
            raised = alert.state == "raised"
            self._say(ALERT_TEXTS[alert.kind] if raised else f"cleared: {ALERT_TEXTS[alert.kind]}", now, urgent=raised)

    def _report(self, before: landing_state.State, after: landing_state.State, now: float) -> None:
        if (before.phase, before.since, before.site) == (after.phase, after.since, after.site):
            return
        place = (
            self.aircraft.origin.locate(*after.site) if after.site and self.aircraft and self.aircraft.origin else None
        )
        self._publish(
            Landing(
                after.phase,
                after.reason,
                after.site and Site(*after.site, *((place.lat, place.lon) if place else (None, None))),
            )
        )
        refused = after.phase == "cancelled" and before.phase in landing_state.ENDS
        self._say(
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
            self._told = set()
            return
        if self.autopilot.armed and not self._armed:
            self._told = set()
        self._armed = self.autopilot.armed
        grounded = self.grounded(now)
        role = f"{grounded}, will not fly" if grounded else "in control when triggered"
        texts = [role, *(problem for problem in self.problems(now) if problem not in ("camera lost", grounded))]
        for text in texts:
            if text not in self._told:
                self._say(text, now, urgent=text != role)
        self._told = set(texts)
