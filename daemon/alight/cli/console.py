"""alight console"""

import argparse

from ..config import Config
from ..console.server import Server
from ..console.sources import Live


def main(args: argparse.Namespace, config: Config) -> int:
    Server(config.console, Live(args.connect or config.zmq.publish, config.zmq.key)).run()
    return 0
