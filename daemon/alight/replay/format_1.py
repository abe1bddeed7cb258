"""Reads the ticks of a format-1 flight log as today's. That format has no observations, so no map is drawn again."""

from typing import Any

import msgspec

from ..control.pipeline import Tick
from ..landing.state import Reason
from ..records import NEVER, STICK_CENTRE, Blindness

Fields = dict[str, Any]
SAME_IN_A_LANDING = "phase", "since", "time", "site", "waypoint", "aborts"
RENAMED_IN_A_LANDING = {
    "avoid": "tried",
    "changes": "changes_of_mind",
    "sighted": "sighted_at",
    "viewed": "site_in_view_at",
    "looked": "last_look_seconds",
    "paused": "steered_seconds",
}


def tick(old: Fields) -> Tick:
    new = old | {"inputs": _inputs(old["inputs"])}
    if before := old.get("before"):
        new["before"] = {
            "flight_state": _flight(before["flight_state"]),
            "gimbal_state": _gimbal(before["gimbal_state"]),
        }
    return msgspec.convert(new, Tick)


def _inputs(old: Fields) -> Fields:
    return old | {"assessment": _assessment(old["outlook"]) if old["outlook"] else {"time": NEVER}}


def _assessment(old: Fields) -> Fields:
    return old | {
        "height_confirmed": old["height"] is not None,
        "sites": [_verdict(each) for each in old["sites"]],
        "goal": old["goal"] and _verdict(old["goal"]),
    }


def _verdict(old: Fields) -> Fields:
    return old | {"veto": old["problem"], "tolerable": not old["problem"], "route": {"in_fence": old["route_clear"]}}


def _flight(old: Fields) -> Fields:
    last = old["last"] and _inputs(old["last"])
    return old | {"landing": _landing(old["descent"]), "session": _session(old["grip"], last), "last": last}


def _session(old: Fields | None, last: Fields | None) -> Fields | None:
    """Format 1 kept how far each stick was from the centre, and not on which side."""
    sticks = last and last["aircraft"] and last["aircraft"]["sticks"]
    if not (old and old["sticks"] and sticks):
        return old
    signed = [-size if stick < STICK_CENTRE else size for size, stick in zip(old["sticks"], sticks, strict=True)]
    return old | {"sticks": signed}


def _landing(old: Fields) -> Fields:
    cruise = old["cruise"]
    return {
        **{name: old[name] for name in SAME_IN_A_LANDING},
        **{new: old[name] for name, new in RENAMED_IN_A_LANDING.items()},
        **_reason(old["reason"]),
        "deadlines": {"settle": old["deadline"], "ditch": old["deadline"], "last_moment": old["last_moment"]},
        "altitudes": {"trigger": old["start"][2], "travel": cruise, "look": cruise},
        "start": old["start"][:2],
        "hold": [*old["hold"], cruise],
        "positioned_at": old["time"],
        "sinking_at": old["time"],
    }


def _reason(words: str) -> Fields:
    """Format 1 kept only the words."""
    for blindness in Blindness:
        for reason in Reason.BLIND, Reason.LANDING_BLIND:
            if words == reason.value.format(blindness=blindness.value):
                return {"reason": reason.value, "blindness": blindness.value}
    known = any(words == reason.value for reason in Reason)
    return {"reason": words} if known else {"reason": Reason.STOPPED.value, "note": words}


def _gimbal(old: Fields) -> Fields:
    chase = old["chase"]
    return old | {"chase": chase and chase | {"sightings": chase["sights"]}}
