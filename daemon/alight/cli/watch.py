"""alight watch"""

import argparse
import logging

from ..config import Config
from ..errors import UserError
from ..links import bus
from ..messages import SHARED, TOPICS
from .text import line

log = logging.getLogger(__name__)
SILENCE_MS = 3000


def main(args: argparse.Namespace, config: Config) -> int:
    if unknown := set(args.topics) - set(TOPICS):
        raise UserError(f"unknown topic {min(unknown)}; the topics are {', '.join(TOPICS)}")
    address = args.connect or config.zmq.publish
    topics = args.topics or SHARED
    warned = False
    # Both come every second, so they tell a quiet topic from a dead daemon.
    pulse = "summary" if "summary" in topics else "status"
    for message in bus.subscribe(address, config.zmq.key, [*{*topics, pulse}], SILENCE_MS):
        if message is None and not warned:
            log.warning("nothing from %s; waiting", address)
        elif message and message["topic"] in topics:
            print(line(message, args.json), flush=True)
        warned = message is None
    return 0
