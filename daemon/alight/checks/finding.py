"""The result of one check."""

from typing import Literal

import msgspec


class Finding(msgspec.Struct):
    check: str
    result: Literal["ok", "warn", "fail"]
    found: str
    fix: str | None = None
