"""alight doctor"""

import argparse
import itertools

import msgspec

from ..checks import flying, housekeeping, seeing
from ..config import Config


def main(args: argparse.Namespace, config: Config) -> int:
    cameras = (seeing.check(each) for each in config.each_camera())
    failed = False
    for finding in itertools.chain(*cameras, flying.check(config), housekeeping.check(config)):
        failed |= finding.result == "fail"
        text = f"{finding.result.upper():5}{finding.check:15}{finding.found}"
        if finding.fix:
            text += f"\n{'':20}{finding.fix}"
        print(msgspec.json.encode(finding).decode() if args.json else text, flush=True)
    return int(failed)
