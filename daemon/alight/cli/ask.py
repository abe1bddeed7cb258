"""alight land, and alight cancel"""

import argparse

from ..config import Config
from ..errors import UserError
from ..links import bus


def main(args: argparse.Namespace, config: Config) -> int:
    answer = bus.ask(args.connect or config.zmq.publish, config.zmq.key, args.command)
    if answer.result == "refused":
        raise UserError(f"not landing: {answer.reason}")
    print(answer.reason)
    return 0
