"""Run the daemon through every fault, again and again: python -m tools.soak [--minutes 60]. Prints JSON.

Faults that end a process come only before the first round and after the last, since they would hide a leak.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from .faults import cases
from .faults.bench import Bench, children

MOST_GROWTH, ON_TIME, RECOVERY_SECONDS, WARM_ROUNDS, STALL_SECONDS = 5.0, 99.9, 3.0, 2, 20.0
NICENESS = -10  # as in the systemd unit


def megabytes(pid: int) -> float:
    """What the daemon's own processes hold, less the files that they map."""
    lines = [
        line.split() for each in (pid, *children(pid)) for line in Path(f"/proc/{each}/status").read_text().splitlines()
    ]
    return sum(int(line[1]) for line in lines if line[0] in ("RssAnon:", "RssShmem:")) * 1024 / 1e6


def soak(bench: Bench, minutes: float) -> dict[str, float | dict[str, float]]:
    recoveries, sizes = defaultdict[str, float](float), list[float]()

    def apply(some: dict[str, cases.Case]) -> None:
        for name, case in some.items():
            if seconds := case(bench):
                recoveries[name] = max(recoveries[name], round(seconds, 2))
            bench.healthy()
            cases.crowd(bench)

    bench.healthy()
    apply(cases.ENDING)
    bench.messages["alert"].clear()
    first, began = bench.healthy(), time.monotonic()
    while time.monotonic() - began < 60 * minutes or len(sizes) <= WARM_ROUNDS:
        apply(cases.LASTING | {"stalled subscriber": partial(cases.stalled_subscriber, seconds=STALL_SECONDS)})
        last = bench.healthy()
        sizes.append(megabytes(bench.process.pid))
        print(
            f"{(time.monotonic() - began) / 60:.1f} min: {sizes[-1]:.1f} MB, {last['late_ticks']} late", file=sys.stderr
        )
    numbers, ticks = [each["seq"] for each in bench.messages["alert"]], last["ticks"] - first["ticks"]
    lasted = (time.monotonic() - began) / 60
    apply(cases.ENDING)
    return {
        "minutes": round(lasted, 1),
        "rounds": len(sizes),
        "megabytes": round(sizes[-1], 1),
        "memory_range": round(max(sizes[WARM_ROUNDS:]) - min(sizes[WARM_ROUNDS:]), 1),
        "alerts": len(numbers),
        "lost_alerts": numbers[-1] - numbers[0] + 1 - len(numbers),
        "ticks": ticks,
        "percent_on_time": round(100 - 100 * (last["late_ticks"] - first["late_ticks"]) / ticks, 3),
        "worst_recovery": max(recoveries.values()),
        "recoveries": dict(recoveries),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    minutes = parser.parse_args().minutes
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, NICENESS)
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Bench(Path(folder), "log.megabytes=40")) as bench:
        found = soak(bench, minutes)
    print(json.dumps(found, indent=1))
    limits = {
        "memory_range": (0, MOST_GROWTH),
        "lost_alerts": (0, 0),
        "percent_on_time": (ON_TIME, 100),
        "worst_recovery": (0, RECOVERY_SECONDS),
    }
    return 0 if all(least <= found[name] <= most for name, (least, most) in limits.items()) else 1  # type: ignore[operator]


if __name__ == "__main__":
    sys.exit(main())
