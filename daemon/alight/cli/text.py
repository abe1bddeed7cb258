"""Messages as lines for people, or as JSON."""

from collections import Counter
from typing import Any

import msgspec

from ..messages import Message


def _metres(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.1f} m"


def describe(message: dict[str, Any]) -> str:
    match message:
        case {"topic": "detections", "crowd": crowd}:
            counts = Counter(each["label"] for each in message["objects"])
            parts = [f"{count} {label}" for label, count in sorted(counts.items())] or [message["blind"] or "nothing"]
            gathering = f"; crowd of {crowd['count']}" if crowd["present"] else ""
            if crowd["score"] is not None:
                verdict = message["blind"] or ("crowd" if crowd["present"] else "no crowd")
                parts = [verdict]
                gathering = f"; score {crowd['score']:.2f}"
            return f"{message['source']} frame {message['frame']}: {', '.join(parts)}{gathering}"
        case {"topic": "alert", "position": position}:
            where = f" at {position['lat']:.6f}, {position['lon']:.6f}" if position else ""
            frame = "" if message["frame"] is None else f" ({message['source']} frame {message['frame']})"
            if message["bearing"] is not None:
                where += f", bearing {message['bearing']:.0f}, elevation {message['elevation']:.0f}"
                if message["closing"]:
                    where += ", closing"
            return f"alert {message['id']}: {message['kind']} {message['state']}{where}{frame}"
        case {"topic": "gimbal", "pitch": None}:
            return "gimbal released"
        case {"topic": "gimbal", "track": track}:
            doing = f"following track {track}" if track else "looking down"
            return f"gimbal {doing}: pitch {message['pitch']:.1f}, yaw {message['yaw']:.1f}"
        case {"topic": "pursuit", "alert_seconds": seconds}:
            outcome = f"alert after {seconds} s, centred in {message['centred']:.0%} of frames"
            return f"intruder {message['seed']}: {'NO ALERT' if seconds is None else outcome}"
        case {"topic": "advice", "linear": (forward, right, _), "angular": (_, _, yaw)}:
            why = message["blind"] or (f"contact in {message['contact']:.1f} s" if message["contact"] else "no contact")
            return f"advice: forward {forward:.1f} m/s, right {right:.1f} m/s, turn {yaw:.0f} degrees/s; {why}"
        case {"topic": "passage"}:
            outcome = "reached the goal" if message["reached"] else "GAVE UP"
            if message["collided"]:
                outcome = "COLLIDED"
            return f"run {message['seed']}: {outcome} after {message['seconds']} s, clearance {message['clearance']} m"
        case {"topic": "summary"}:
            alerts = (f"{kind} {number} {state}" for number, kind, state, _ in message["alerts"])
            return "; ".join(filter(None, [message["health"], message["problem"], message["landing"], *alerts]))
        case {"topic": "preview", "found": found}:
            return f"preview of {found['camera']} frame {found['frame']}"
        case {"topic": "landing"}:
            return f"landing {message['state']}: {message['reason']}"
        case {"topic": "status"}:
            notes = [
                f"{message['fps']} fps",
                *message["problems"],
                *(f"{alert['kind']} alert" for alert in message["alerts"]),
            ]
            return f"status {message['health']}: {'; '.join(notes)}"
        case {"topic": "flight"}:
            ground = {True: "safe ground", False: "UNSAFE GROUND", None: f"pixel {message['touchdown']}"}[
                message["safe_ground"]
            ]
            outcome = f"landed on {ground} after {message['seconds']} s" if message["landed"] else "DID NOT LAND"
            nearest = _metres(message["nearest_person"])
            name = f"flight {message['seed']} ({message['condition']})"
            call = "called clear" if message["called_clear"] else f"forced ({message['reason']})"
            failures = f"; FAILED: {', '.join(message['failures'])}" if message["failures"] else ""
            return f"{name}: {outcome}, {call}, {message['aborts']} aborts, nearest person {nearest}{failures}"
    return str(message)


def line(message: Message | dict[str, Any], as_json: bool) -> str:
    if as_json:
        return msgspec.json.encode(message).decode()
    text = describe(msgspec.to_builtins(message))
    return text if text.isprintable() else repr(text)[1:-1]  # a file's name must not drive the terminal
