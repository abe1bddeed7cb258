"""All that the pilot reads: alerts, the landing, what is wrong, and where things are."""

import logging
import math
from collections import deque
from collections.abc import Callable, Sequence

from ..messages import Alert, Position
from ..records import NEVER, Command, Mention, Origin, Say

log = logging.getLogger(__name__)
TEXTS = {
    "crowd": "crowd in view",
    "crowd_below": "crowd below or ahead",
    "camera_lost": "camera lost",
    "obstacle": "obstacle ahead",
}
MENTION_GAP = 2.0  # seconds between any two
MENTION_AGAIN = 30.0  # seconds between repeats
MOVED = 3.0  # metres
LEVEL = 10.0  # degrees from the horizon, within which a drone is neither high nor low


def alert_text(alert: Alert) -> str:
    if alert.bearing is None or alert.elevation is None:
        names_the_camera = alert.kind == "camera_lost" and alert.camera != "ground"
        return f"{alert.camera} {TEXTS[alert.kind]}" if names_the_camera else TEXTS[alert.kind]
    hour = round(alert.bearing / 30) % 12 or 12
    text = f"drone at {hour} o'clock"
    if abs(alert.elevation) > LEVEL:
        text += " high" if alert.elevation > 0 else " low"
    if alert.closing:
        text += ", closing"
    return text


class PilotMessages:
    def __init__(self, send: Callable[[Command, float], None]) -> None:
        self._send = send
        self._told = set[str]()
        self._announced: deque[tuple[int, bool]] = deque(maxlen=64)  # drone alerts, and whether as closing
        self._mentioned: dict[str, tuple[float, Position]] = {}
        self._mentioned_at = NEVER

    def say(self, text: str, now: float, urgent: bool = False) -> None:
        log.info("%s", text)
        self._send(Say(text, urgent), now)

    def alerts(self, changed: Sequence[Alert], standing: list[Alert], now: float) -> None:
        for alert in changed:
            if alert.kind != "drone":
                raised = alert.state == "raised"
                text = alert_text(alert)
                self.say(text if raised else f"cleared: {text}", now, urgent=raised)
        # The pilot hears of each drone once, and once more if it starts to close.
        for alert in standing:
            news = alert.id, bool(alert.closing)
            if alert.kind == "drone" and news not in self._announced and (alert.id, True) not in self._announced:
                self._announced.append(news)
                self.say(alert_text(alert), now, urgent=True)

    def brief(self, role: str, problems: list[str], notes: list[str], now: float) -> None:
        """Whatever has not been said since `forget`."""
        for text in (role, *problems, *notes):
            if text not in self._told:
                self.say(text, now, urgent=text in problems)
        self._told = {role, *problems, *notes}

    def forget(self) -> None:
        self._told = set()

    def places(self, site: Position | None, standing: list[Alert], now: float) -> None:
        """A telemetry radio carries no IP and loses packets, so each place is sent sparingly, and again."""
        wanted = {"spot": site} | {each.kind: each.position for each in standing if each.kind != "camera_lost"}
        self._mentioned = {what: last for what, last in self._mentioned.items() if wanted.get(what)}
        if now - self._mentioned_at < MENTION_GAP:
            return
        for what, place in wanted.items():
            when, was = self._mentioned.get(what, (NEVER, place))
            if place and was:
                moved = math.hypot(*Origin(was.lat, was.lon, 0).local(place.lat, place.lon)) > MOVED
                if moved or now - when >= MENTION_AGAIN:
                    self._mentioned[what] = (now, place)
                    self._mentioned_at = now
                    self._send(Mention(what, place), now)
                    return
