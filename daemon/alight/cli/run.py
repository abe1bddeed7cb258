"""alight run"""

import argparse
import contextlib

from msgspec.structs import replace

from ..config import Config
from ..daemon.loop import Daemon

VISION_PROCESS = "alight.cli.vision_process"


def main(args: argparse.Namespace, config: Config) -> int:
    with contextlib.ExitStack() as stack:
        if any(each.camera.kind == "sim" for each in config.each_camera()) and config.mavlink.url is None:
            from ..sim.live import LiveCopter

            copter = stack.enter_context(contextlib.closing(LiveCopter(key=config.mavlink.key)))
            config = replace(config, mavlink=replace(config.mavlink, url=copter.url))
        return Daemon(config, VISION_PROCESS).run()
