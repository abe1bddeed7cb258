"""What every reader gives: boxes as their file states them, each with its place in that file."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from alight.errors import UserError


@dataclass(frozen=True)
class Mark:
    where: str  # file:line
    name: str
    box: tuple[float, float, float, float]  # x0, y0, x1, y1
    ignored: bool = False  # neither an example nor background


@dataclass
class Sheet:
    """One picture's labels."""

    picture: Path
    origin: Path
    marks: list[Mark] = field(default_factory=list)
    fractions: bool = False  # boxes are in shares of the picture, not pixels
    size: tuple[int, int] | None = None  # the picture's, if the file states it


@dataclass
class Report:
    """Problems stop a run. Notes say what was left out."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __enter__(self) -> None:
        """Within this, a UserError is kept as a problem and reading goes on."""

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, UserError):
            self.problems.append(str(error))
        return isinstance(error, UserError)


def numbers(where: str, words: Sequence[object]) -> list[float]:
    values = []
    for word in words:
        try:
            values.append(float(str(word)))
        except ValueError:
            values.append(math.nan)
        if not math.isfinite(values[-1]):
            raise UserError(f"{where}: {str(word)[:40]!r} is not a number")
    return values
