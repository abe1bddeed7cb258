"""The clock, the disk, the ports and the board's heat."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from ..config import Config
from ..errors import UserError
from ..links import board, bus, shm
from .finding import Finding

SLACK_SECONDS = 86_400


def _clock() -> Finding:
    shown = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    if time.time() < Path(__file__).stat().st_mtime - SLACK_SECONDS:
        fix = "sudo timedatectl set-ntp true, or fit a clock. Logs and MAVLink signing need the date; control does not"
        return Finding("clock", "fail", f"{shown} is before alight was installed", fix)
    return Finding("clock", "ok", shown)


def _disk(config: Config) -> Finding:
    folder = config.log.path.absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return Finding(
            "disk", "fail", f"{nearest} cannot be written", "Set log.folder, or run this as the service's user"
        )
    room = (shutil.disk_usage(nearest).free + sum(each.stat().st_size for each in folder.glob("*.mcap"))) / 1e6
    found = f"{room:.0f} MB for logs in {folder}, and log.megabytes is {config.log.megabytes:.0f}"
    if room < config.log.megabytes:
        return Finding("disk", "fail", found, "Free some space, or lower log.megabytes")
    return Finding("disk", "ok", found)


def _ports(config: Config) -> Finding:
    try:
        with contextlib.closing(bus.Bus(config.zmq)) as opened:
            if config.shm.enabled:
                shm.Writer(shm.default_name(config), "status").close()
            return Finding("ports", "ok", f"{opened.address} is free")
    except UserError as error:
        fix = "Stop the other program (sudo systemctl stop alight), or change zmq.publish; `alight keys` makes a key"
        return Finding("ports", "fail", str(error), fix)


def check(config: Config) -> Iterator[Finding]:
    yield _clock()
    if config.log.enabled:
        yield _disk(config)
    yield _ports(config)
    sensors = board.Sensors()
    found = "no sensor" if sensors.temperature is None else f"{sensors.temperature:.0f} degrees"
    if sensors.throttled or (sensors.temperature or 0) >= config.hot:
        if sensors.throttled:
            found += ", throttled"
        yield Finding("heat", "fail", found, "Cool it, and check its supply")
    else:
        yield Finding("heat", "ok", found)
