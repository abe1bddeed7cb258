"""The link to the autopilot, and its parameters. It only listens and asks."""

import contextlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..cameras.devices import denied
from ..config import Config, Mavlink
from ..errors import UserError
from ..links.mavlink.autopilot import WHICH_AIRCRAFT, Autopilot
from ..links.mavlink.wire import Port
from .finding import Finding

BAUDS = (921_600, 57_600, 115_200, 460_800, 1_500_000, 230_400, 500_000)
LEAST_BAUD = 115_200
LISTEN_SECONDS = 3.0
GUESS_SECONDS = 1.3
SETTLE_SECONDS = 15.0
KERNEL_LINE = Path("/proc/cmdline")


def _heard(settings: Mavlink, seconds: float) -> tuple[bool, str | None]:
    """Whether any sound MAVLink came, and what went wrong with the port."""
    with contextlib.closing(Port(settings)) as port:
        due = time.monotonic() + seconds
        while time.monotonic() < due and not port.problem:
            if port.receive():
                return True, None
            time.sleep(0.02)
        return False, port.problem


def _serial(settings: Mavlink) -> Finding:
    path = Path(settings.url or "")
    name = "serial port"
    if not path.exists():
        return Finding(
            name, "fail", f"there is no {path}", "Check the cable, and turn the port on: see the board's page"
        )
    if problem := denied(path):
        return Finding(name, "fail", problem, f"sudo usermod -aG {path.group()} USER, and log in again")
    if f"console={path.resolve().name}," in KERNEL_LINE.read_text():
        return Finding(
            name, "fail", f"the kernel's console is on {path}", "Turn off the serial login shell, and reboot"
        )
    heard, problem = _heard(settings, LISTEN_SECONDS)
    if problem:
        return Finding(name, "fail", f"{path}: {problem}", "Stop what holds it, such as: sudo systemctl stop alight")
    if not heard:
        others = (baud for baud in BAUDS if baud != settings.baud)
        if right := next((baud for baud in others if _heard(replace(settings, baud=baud), GUESS_SECONDS)[0]), None):
            return Finding(name, "fail", f"MAVLink comes at {right} baud", f"Set mavlink.baud = {right}")
        fix = "Cross TX and RX, join the grounds, set the autopilot's port to MAVLink 2, and check mavlink.key"
        return Finding(name, "fail", f"no MAVLink on {path} at any usual baud", fix)
    if settings.baud < LEAST_BAUD:
        return Finding(name, "warn", f"{settings.baud} baud is too slow for the poses", "Use 921600 at both ends")
    return Finding(name, "ok", f"MAVLink on {path} at {settings.baud} baud")


def _autopilot(config: Config) -> Iterator[Finding]:
    with contextlib.closing(Port(config.mavlink)) as port:
        autopilot = Autopilot(port, config)
        start = time.monotonic()
        while (now := time.monotonic()) < start + (SETTLE_SECONDS if autopilot.system else LISTEN_SECONDS):
            autopilot.poll(now)
            if autopilot.settled:
                break
            time.sleep(0.02)
    if autopilot.system is None:
        found = f"no heartbeat on {port.url}" + (f": {port.problem}" if port.problem else "")
        yield Finding("autopilot", "fail", found, "Power it, and check mavlink.url, mavlink.system and mavlink.key")
    elif autopilot.refusal == WHICH_AIRCRAFT:
        yield Finding("autopilot", "fail", "several aircraft share the link", WHICH_AIRCRAFT.capitalize())
    elif autopilot.firmware is None:
        fix = "Use an ArduCopter or PX4 multicopter, or only alerts"
        yield Finding("autopilot", "fail", autopilot.refusal or "", fix)
    elif not autopilot.parameters:
        yield Finding("autopilot", "fail", "it is heard, but does not answer", "Check the wire from TX to its RX")
    else:
        yield Finding("autopilot", "ok", f"{autopilot.firmware.name}, system {autopilot.system}")
        problems = autopilot.problems(now)
        for problem in problems:
            yield Finding(
                "parameters", "fail", problem, "Follow the set-up and the table of texts in docs/autopilots.md"
            )
        if not problems:
            yield Finding("parameters", "ok", "all are as alight needs them")
        for note in autopilot.notes():
            fix = "Only ArduCopter's Land action is steered: see docs/autopilots.md"
            yield Finding("failsafe", "warn", note, fix)


def check(config: Config) -> Iterator[Finding]:
    logging.getLogger("alight.links").setLevel(logging.ERROR)  # the findings say it better
    if config.mavlink.url is None:
        yield Finding("autopilot", "fail" if config.control else "warn", "none is set", "Set mavlink.url to land")
        return
    try:
        if config.mavlink.url.startswith("/dev/"):
            yield (finding := _serial(config.mavlink))
            if finding.result == "fail":
                return
        yield from _autopilot(config)
    except UserError as error:
        yield Finding("autopilot", "fail", str(error), "Correct mavlink.url, or: sudo systemctl stop alight")
