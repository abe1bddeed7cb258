"""The table that sums up simulated landings, with a row for each condition."""

import statistics
from collections import Counter

from ..messages import Flight

HEADINGS = "condition", "flights", "landed", "called clear", "forced", "median s", "failed", "failures"


def _row(name: str, flights: list[Flight]) -> tuple[str, ...]:
    seconds = [flight.seconds for flight in flights if flight.landed]
    kinds = Counter(kind for flight in flights for kind in flight.failures)
    return (
        name,
        str(len(flights)),
        str(len(seconds)),
        str(sum(flight.called_clear for flight in flights)),
        str(sum(flight.landed and not flight.called_clear for flight in flights)),
        f"{statistics.median(seconds):.1f}" if seconds else "-",
        str(sum(bool(flight.failures) for flight in flights)),
        ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()) or "-",
    )


def table(flights: list[Flight]) -> str:
    by_condition: dict[str, list[Flight]] = {}
    for flight in flights:
        by_condition.setdefault(flight.condition, []).append(flight)
    if len(by_condition) > 1:
        by_condition["all"] = flights
    rows = [HEADINGS, *(_row(name, flown) for name, flown in by_condition.items())]
    name_width, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for name, *numbers, failures in rows:
        cells = [name.ljust(name_width), *map(str.rjust, numbers, widths), failures]
        lines.append("  ".join(cells))
    return "\n".join(lines)
