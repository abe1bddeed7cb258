"""What the board and its service manager say and need."""

import contextlib
import os
import socket
from pathlib import Path

THERMAL = Path("/sys/class/thermal/thermal_zone0/temp")


def notify(state: str) -> None:
    """sd_notify(3); nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            contextlib.suppress(OSError),
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel,
        ):
            channel.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


def temperature() -> float | None:
    try:
        return int(THERMAL.read_text()) / 1000
    except (OSError, ValueError):
        return None
