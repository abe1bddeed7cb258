"""How the daemon is doing: the `status` message, its `summary`, and what the board must shed."""

import statistics
from collections import deque
from typing import Literal

from ..config import Config
from ..links.board import Sensors
from ..messages import Alert, Position, Rate, Site, Status, Summary
from . import load
from .flight_side import FlightSide

RATE_SECONDS = 2.0
LATE_SECONDS = 0.010
SUMMARY_ALERTS = 8
SUMMARY_SECONDS = 10.0
SUMMARY_TEXT = 60


def _pair(place: Position | Site | None) -> tuple[float, float] | None:
    return (place.lat, place.lon) if place and place.lat is not None and place.lon is not None else None


class Health:
    def __init__(self, config: Config, flight: FlightSide) -> None:
        self._config = config
        self._flight = flight
        self.sensors = Sensors()
        self._load = load.LoadState()
        self._frames = {role: deque[tuple[float, float]](maxlen=256) for role in config.by_role}  # arrival, latency
        self._cleared: deque[tuple[float, Alert]] = deque(maxlen=SUMMARY_ALERTS)
        self._ticks = self._late = 0

    def frame(self, role: str, captured: float, now: float) -> None:
        self._frames[role].append((now, now - captured))

    def tick(self, late_by: float) -> None:
        self._ticks += 1
        self._late += late_by > LATE_SECONDS

    def cleared(self, alert: Alert, now: float) -> None:
        self._cleared.appendleft((now, alert))

    def _rate(self, role: str, now: float) -> Rate:
        recent = [(at, latency) for at, latency in self._frames[role] if now - at < RATE_SECONDS]
        if not recent:
            return Rate(0.0, None)
        span = recent[-1][0] - recent[0][0]
        latency = statistics.median(latency for _, latency in recent)
        return Rate(round((len(recent) - 1) / span, 1) if span else 0.0, round(latency, 4))

    @property
    def shed(self) -> list[str]:
        return [each for each in self._load.shed if each == "previews" or "sky" in self._frames]

    def assess(self, now: float) -> list[str]:
        """Decide what to shed, and return that as problems. Only a live ground camera is worth it."""
        ground = self._config.by_role.get("ground")
        sensors = self.sensors
        if ground and ground.live:
            over = (sensors.temperature or 0) - self._config.hot
            latency = self._rate("ground", now).latency
            self._load = load.step(self._load, now, over, bool(sensors.throttled), (latency or 0) - ground.delay)
        return [f"board {self._load.reason}: {each} off" for each in self.shed]

    def status(self, request: str, now: float) -> Status:
        flight = self._flight
        rates = {role: self._rate(role, now) for role in self._frames}
        problems = flight.problems(now)
        first = rates[self._config.camera.role]
        firmware = flight.autopilot.firmware if flight.autopilot and flight.aircraft else None
        progress: Literal["ok", "starting"] = "ok" if all(self._frames.values()) else "starting"
        return Status(
            health="degraded" if problems else progress,
            problems=problems,
            fps=first.fps,
            latency=first.latency,
            temperature=self.sensors.temperature,
            alerts=flight.alerts,
            landing=flight.landing.phase.value,
            control=flight.grounded(now) is None,
            autopilot=firmware.name if firmware else None,
            position=flight.position,
            request=request,
            cameras=rates,
            throttled=self.sensors.throttled,
            shed=self.shed,
            reason=flight.landing.words,
            site=flight.site,
            ticks=self._ticks,
            late_ticks=self._late,
            clock=now,
        )

    def summary(self, status: Status, now: float) -> Summary:
        """A cleared alert stays for a while, so that a link that drops out for seconds still learns of it."""
        alerts = status.alerts + [alert for at, alert in self._cleared if now - at < SUMMARY_SECONDS]
        rows = [(a.id, a.kind, str(a.state), _pair(a.position)) for a in alerts[:SUMMARY_ALERTS]]
        problem = status.problems[0][:SUMMARY_TEXT] if status.problems else None
        return Summary(status.health, problem, status.landing, _pair(status.position), _pair(status.site), rows)
