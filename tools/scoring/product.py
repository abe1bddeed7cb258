"""Runs alight as a user does, so that a score covers everything between the file and the message."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alight.errors import UserError

Message = dict[str, Any]
MOST_PATHS = 1000  # on one command line


def alight(*arguments: object) -> list[Message]:
    """Run a command, and return the messages that it prints."""
    done = subprocess.run([sys.executable, "-m", "alight", *map(str, arguments), "--json"], capture_output=True)
    if done.returncode:
        raise UserError(done.stderr.decode(errors="replace").removeprefix("alight: "))
    return [json.loads(line) for line in done.stdout.splitlines()]


@dataclass(frozen=True)
class Product:
    model: str
    size: str = "default"
    engine: str = "tflite"
    role: str = "ground"
    settings: tuple[str, ...] = ()

    @property
    def options(self) -> list[str]:
        settings = f"input_size={self.size}", f"engine={self.engine}", *self.settings
        return [f"--model={self.model}", f"--role={self.role}", *(f"--set={each}" for each in settings)]

    def analyze(self, paths: Sequence[Path], *options: str) -> list[Message]:
        parts = ([path.absolute() for path in paths[at : at + MOST_PATHS]] for at in range(0, len(paths), MOST_PATHS))
        found = (message for part in parts for message in alight("analyze", *part, *self.options, *options))
        return [message for message in found if message["topic"] == "detections"]


def sized(box: Sequence[float]) -> list[float]:
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def boxes_of(message: Message, label: str) -> list[list[float]]:
    return [each["box"] for each in message["objects"] if each["label"] == label]


def holds(boxes: list[list[float]], x: float, y: float) -> bool:
    return any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in boxes)
