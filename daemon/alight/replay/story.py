"""What a flight's report tells, gathered in one pass over its log."""

import base64
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..links.flightlog.reader import Entry, Log

MOST_PICTURES, PICTURE_AFTER = 12, 0.4  # a picture is taken from within this many seconds of its event
MARKED = "abort", "landed", "cancelled"
FOR_THE_MAP = "observation", "map"  # large, and of no use to a report
LatLon = tuple[float, float]


@dataclass(frozen=True)
class Event:
    at: float  # seconds into the log
    kind: str
    text: str
    place: LatLon | None = None


def _place(position: dict[str, float] | None) -> LatLon | None:
    return (position["lat"], position["lon"]) if position else None


@dataclass
class Story:
    start: float = 0.0
    seconds: float = 0.0
    outcome: str = "none"
    aborts: int = 0
    alerts: int = 0
    dropped: int = 0
    path: list[LatLon] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    pictures: list[tuple[str, bytes]] = field(default_factory=list)
    _spans: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    _last: dict[str, float] = field(default_factory=dict)
    _problems: list[str] = field(default_factory=list)
    _unpictured: list[tuple[str, float, Event]] = field(default_factory=list)

    @property
    def timings(self) -> dict[str, tuple[float, ...]]:
        return {name: (len(s), *np.percentile(s, (50, 99, 100)) * 1000) for name, s in sorted(self._spans.items()) if s}

    def _gap(self, name: str, time: float) -> None:
        self._spans[name] += [time - self._last[name]] if name in self._last else []
        self._last[name] = time

    def _tell(self, value: dict[str, Any], text: str, place: LatLon | None) -> None:
        self.events.append(Event(self.seconds, value["topic"], text, place))
        if place or value.get("state") == "raised":
            self._unpictured.append((value.get("camera", "ground"), value["time"], self.events[-1]))

    def _status(self, value: dict[str, Any]) -> None:
        self.path += filter(None, [_place(value["position"])])
        self.events += [
            Event(self.seconds, "problem", each) for each in value["problems"] if each not in self._problems
        ]
        self._problems = value["problems"]
        for role, rate in value["cameras"].items():
            self._spans[f"{role} camera: capture to message, each second's median"] += filter(None, [rate["latency"]])

    def _preview(self, value: dict[str, Any]) -> None:
        due = [e for e in self._unpictured if e[0] == value["found"]["camera"] and value["time"] > e[1] - PICTURE_AFTER]
        self._unpictured = [each for each in self._unpictured if each not in due]
        if due and value["time"] - due[-1][1] < 2 and len(self.pictures) < MOST_PICTURES:
            self.pictures.append((f"{due[-1][2].at:.0f} s, {due[-1][2].text}", base64.b64decode(value["data"])))

    def add(self, entry: Entry) -> None:
        self.start = self.start or entry.time
        self.seconds = entry.time - self.start
        if entry.topic == "tick":
            return self._gap("between control ticks", entry.time)
        if entry.topic in FOR_THE_MAP:
            return None
        match value := entry.value:
            case {"topic": "detections"}:
                self._gap(f"{value['camera']} camera: between frames", entry.time)
            case {"topic": "alert"}:
                raised = value["state"] == "raised"
                self.alerts += raised
                self._tell(value, f"{value['kind']}: {value['state']}", _place(value["position"]) if raised else None)
            case {"topic": "landing", "state": state}:
                self.outcome, self.aborts = state, self.aborts + (state == "abort")
                self._tell(
                    value, f"{state}: {value['reason']}", self.path[-1] if self.path and state in MARKED else None
                )
            case {"topic": "dropped"}:
                self.dropped += value["records"]
                self._last.clear()
                self.events.append(Event(self.seconds, "log", f"{value['records']} records dropped"))
            case {"topic": "status"}:
                self._status(value)
            case {"topic": "preview"}:
                self._preview(value)
        return None


def story(log: Log) -> Story:
    told = Story()
    for entry in log:
        told.add(entry)
    return told
