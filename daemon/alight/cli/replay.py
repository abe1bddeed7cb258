"""alight replay"""

import argparse
import logging
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from ..config import Config, Console
from ..links.flightlog.reader import Log
from ..messages import TOPICS
from ..storage import Outputs

log = logging.getLogger(__name__)
SAME_STRETCH = 0.2  # seconds; differences closer than this are shown as one


def _words(commands: list[dict[str, Any]]) -> str:
    def values(command: dict[str, Any]) -> str:
        parts = (v if not isinstance(v, list) else [round(n, 2) for n in v] for k, v in command.items() if k != "type")
        return ", ".join(map(repr, parts))

    return " ".join(f"{each['type']}({values(each)})" for each in commands) or "nothing"


def _check(flight: Log, args: argparse.Namespace, config: Config) -> int:
    from ..replay.recheck import recheck

    ticks = 0
    differing = 0
    last = -1.0
    for difference in recheck(flight, config if args.config else flight.config(args.set)):
        ticks += 1
        differing += bool(difference)
        if difference and args.json:
            print(msgspec.json.encode(difference).decode())
        elif difference:
            if difference.seconds - last > SAME_STRETCH:
                logged = _words(difference.logged)
                today = _words(difference.today)
                print(f"from {difference.seconds:.2f} s: logged {logged}; today {today}")
            last = difference.seconds
    log.info("%d of %d ticks differ", differing, ticks)
    return 1 if differing else 0


def _report(flight: Log, path: Path) -> None:
    from .. import pages
    from ..replay.story import story

    outputs = Outputs(path.parent)
    outputs.require(path.name)
    told = story(flight)
    page = pages.render(
        "flight.html",
        title=f"Flight {flight.path.stem}",
        began=time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(told.start)),
        version=flight.about.get("alight"),
        whole=flight.whole,
        plan=pages.Plan.around(told.path) if told.path else None,
        story=told,
    )
    outputs.write_text(path.name, page)


def main(args: argparse.Namespace, config: Config) -> int:
    flight = Log(args.log)
    if args.report:
        _report(flight, args.report)
    if args.check:
        return _check(flight, args, config)
    if args.json:
        sys.stdout.buffer.writelines(entry.data + b"\n" for entry in flight if entry.topic in (*TOPICS, "dropped"))
    elif not args.report:
        from ..console.server import Server
        from ..console.sources import Replay

        Server(config.console, Replay(flight, args.speed), any_port=config.console.listen == Console().listen).run()
    return 0
