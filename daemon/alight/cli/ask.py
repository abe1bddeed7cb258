"""alight land, cancel and follow"""

import argparse

from ..config import Config
from ..errors import UserError
from ..links import bus


def main(args: argparse.Namespace, config: Config) -> int:
    following = args.command == "follow"
    details = (args.track, args.of, args.stop) if following else ()
    answer = bus.ask(args.connect or config.zmq.publish, config.zmq.key, bus.Ask(*details, request=args.command))
    if answer.result == "refused":
        raise UserError(f"not {'following' if following else 'landing'}: {answer.reason}")
    print(answer.reason)
    return 0
