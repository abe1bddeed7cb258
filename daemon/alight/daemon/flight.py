"""The flight side: autopilot, policies and alerts. It is given the time, so `sim` runs the same code."""

import itertools
import logging
from collections import deque
from collections.abc import Callable
from functools import partial

from ..config import Camera, Config
from ..engines.bundle import landing_gap
from ..links.mavlink.autopilot import Autopilot
from ..messages import Alert, Landing, Message, Position, Site
from ..policy import flight, intruders, landing_state
from ..records import (
    DISAGREES,
    FENCE_MARGIN,
    Aircraft,
    Answer,
    Briefing,
    Command,
    FreeGimbal,
    Inputs,
    Outlook,
    Request,
    Say,
    Sight,
    Zone,
)
from .alerting import Alerting
from .following import Following

log = logging.getLogger(__name__)
TICK, BRIEF_SECONDS = 0.04, 0.5
CAMERA_SILENT, CAMERA_START = 1.5, 10.0  # seconds without a usable frame, and before the first
ALERT_TEXTS = {"crowd": "crowd in view", "crowd_below": "crowd below or ahead", "camera_lost": "camera lost"}
NO_GROUND = "no ground camera"


def _alert_text(alert: Alert) -> str:
    if alert.bearing is None or alert.elevation is None:
        return f"{alert.camera} " * (alert.camera != "ground") + ALERT_TEXTS[alert.kind]
    height = " high" if alert.elevation > 10 else " low" if alert.elevation < -10 else ""
    return f"drone at {round(alert.bearing / 30) % 12 or 12} o'clock{height}" + ", closing" * bool(alert.closing)


class FlightSide:
    def __init__(
        self, config: Config, autopilot: Autopilot | None, publish: Callable[[Message], None], now: float
    ) -> None:
        self._config, self.autopilot, self._publish = config, autopilot, publish
        each: dict[str, Config] = {settings.camera.role: settings for settings in config.each_camera()}
        ids = itertools.count(1)
        self._cameras = {role: settings.camera for role, settings in each.items()}
        self.state, self._alerting = flight.State(), {role: Alerting(settings, ids) for role, settings in each.items()}
        self.following = Following(config, autopilot.telemetry if autopilot else None, publish)
        self.aircraft: Aircraft | None = None
        self.outlook: Outlook | None = None
        self._requests: deque[tuple[Request, Callable[[Answer], None] | None]] = deque(maxlen=16)
        self._camera_due: dict[str, float] = dict.fromkeys(each, now + CAMERA_START)
        self._heard = dict.fromkeys(each, now)
        self._announced: deque[tuple[int, bool]] = deque(maxlen=64)  # drone alerts, and whether as closing
        self._told: set[str] = set()
        self._armed, self._briefed = False, now - BRIEF_SECONDS
        self._model_gap = landing_gap(each["ground"]) if "ground" in each else None
        if self._model_gap and config.control:
            log.warning("%s, so alight alerts but will not fly", self._model_gap)

    @property
    def position(self) -> Position | None:
        aircraft = self.aircraft
        return (
            aircraft.origin.locate(*aircraft.position) if aircraft and aircraft.origin and aircraft.position else None
        )

    @property
    def alerts(self) -> list[Alert]:
        return [alert for each in self._alerting.values() for alert in each.active.values()]

    @property
    def landing(self) -> bool:
        return self.state.descent.phase not in landing_state.ENDS

    def request(self, request: Request, reply: Callable[[Answer], None] | None = None) -> None:
        self._requests.append((request, reply))

    def see(self, sight: Sight, now: float) -> None:
        found = sight.detections
        if not found.carried:
            self._heard[found.camera] = now
            self.outlook = sight.outlook if found.camera == "ground" else self.outlook
            if not found.blind:
                self._camera_due[found.camera] = now + CAMERA_SILENT
        self._publish(found)
        if found.camera == "ground" or not self.landing:
            self._alert(self._alerting[found.camera].see(sight, self.position, self.following.see(sight)), now)

    def inhibit(self, now: float) -> str | None:
        """Why alight may not command the aircraft."""
        camera = self._cameras.get("ground")
        return self._model_gap or self._barred(camera, now) if camera else NO_GROUND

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
        autopilot = self.autopilot
        if autopilot:
            autopilot.poll(now)
            self.aircraft = autopilot.aircraft(now)
            while autopilot.requests:
                asked, command = autopilot.requests.popleft()
                self.request(asked, command and partial(autopilot.answer, command))
        request, reply = self._requests.popleft() if self._requests else (None, None)
        crowd_below = any(alert.kind == "crowd_below" for alert in self.alerts)
        inputs = Inputs(now, self.aircraft, self.outlook, request, crowd_below, self.inhibit(now))
        before, stood_down = self.state.descent, self.state.stood_down
        self.state, commands = flight.step(self.state, inputs, self._config)
        commands += self._follow(now, self.state.stood_down and not stood_down)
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
        self._watch_cameras(now)
        if now - self._briefed >= BRIEF_SECONDS:
            self._brief_pilot(now)
        return commands

    def _follow(self, now: float, taken_over: bool) -> list[Command]:
        sky, before = self._alerting["sky"].sky if "sky" in self._alerting else intruders.State(), self.following.state
        commands = self.following.tick(now, self.aircraft, sky, self.landing, taken_over)
        if not any(camera.gimbal for camera in self._cameras.values()):
            return []
        was, drives = (
            state.camera is not None and not self._barred(self._cameras[state.camera], now)
            for state in (before, self.following.state)
        )
        if was and not drives and self.following.state.camera:
            return [FreeGimbal()]
        return commands if was or drives else []

    def _watch_cameras(self, now: float) -> None:
        for role, alerting in self._alerting.items():
            resting = self.landing and role != "ground"
            if resting and "camera_lost" not in alerting.active:
                self._camera_due[role] = now + CAMERA_START
            lost = now > self._camera_due[role] and self._cameras[role].kind != "recording"
            self._alert(alerting.set("camera_lost", lost, self.position), now)
            if alerting.sky.intruders and (resting or now - self._heard[role] > CAMERA_SILENT):
                self._alert(alerting.drop_intruders(self.position), now)

    def briefing(self, now: float, role: str = "ground") -> Briefing:
        if role != "ground" or self.autopilot is None or self._cameras[role].kind == "recording":
            return Briefing()  # a recording was not taken from where the aircraft is now
        telemetry, descent, fence = self.autopilot.telemetry, self.state.descent, self.autopilot.fence
        if descent.phase == "steer":
            fence = (*fence, Zone(True, (descent.start[:2],), self._config.landing.steer_metres + FENCE_MARGIN))
        choosing = descent.phase in ("search", "confirm", "steer")
        doing = "watching" if descent.phase == "idle" else f"{descent.phase}: {descent.reason}"
        series = (
            tuple(telemetry.positions),
            tuple(telemetry.gimbal if self._cameras[role].gimbal else telemetry.attitudes),
        )
        level = telemetry.ground_level(now)
        return Briefing(self.aircraft, *series, level, fence, descent.goal, choosing, self.landing, doing)

    def problems(self, now: float) -> list[str]:
        found = [_alert_text(alert) for alert in self.alerts if alert.kind == "camera_lost"]
        found += [self._model_gap] if self._model_gap and self._config.control else []
        if self.autopilot is None:
            return found
        if self.aircraft is None:
            return [*found, "no autopilot"]
        if self.outlook and self.outlook.blind == DISAGREES:
            found.append("check camera.mount: motion disagrees")
        return found + (self.autopilot.problems(now) if "ground" in self._cameras else [])

    def _say(self, text: str, now: float, urgent: bool = False) -> None:
        log.info("%s", text)
        if self.autopilot and self.aircraft:
            self.autopilot.send(Say(text, urgent), self.aircraft, now)

    def _alert(self, alerts: list[Alert], now: float) -> None:
        for alert in alerts:
            self._publish(alert)
            if alert.kind != "drone":
                raised = alert.state == "raised"
                self._say("cleared: " * (not raised) + _alert_text(alert), now, urgent=raised)
        # The pilot hears of each drone once, and once more if it starts to close.
        for alert in self.alerts:
            news = alert.id, bool(alert.closing)
            if alert.kind == "drone" and news not in self._announced and (alert.id, True) not in self._announced:
                self._announced.append(news)
                self._say(_alert_text(alert), now, urgent=True)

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
        texts = [role, *(each for each in self.problems(now) if each != grounded and not each.endswith("camera lost"))]
        for text in texts:
            if text not in self._told:
                self._say(text, now, urgent=text != role)
        self._told = set(texts)
