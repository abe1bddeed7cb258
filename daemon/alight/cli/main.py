"""Reads the command line, and turns a user's mistake into one line and exit status 2."""

import argparse
import importlib
import importlib.metadata
import json
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from .. import config
from ..errors import UserError
from ..links.systemd import Lines


def _between(kind: type, least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value: float = kind(text)
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"{text} is not between {least} and {most}")
        return value

    return number


# Flags that are short for a config key.
KEYS = {
    "camera": "camera.source",
    "role": "camera.role",
    "mavlink": "mavlink.url",
    "model": "model",
    "input_size": "input_size",
    "min_score": "min_score",
}
OPTIONS: dict[str, dict[str, Any]] = {
    "--camera": {
        "metavar": "SOURCE",
        "help": "/dev/videoN, csi, rtsp://, udp://, rtp://, gst:..., a file or folder, or sim",
    },
    "--role": {"help": "what the camera looks at: ground, sky or ahead"},
    "--mavlink": {"metavar": "URL", "help": "/dev/serial0, udpin:HOST:PORT, udpout:HOST:PORT or tcp:HOST:PORT"},
    "--model": {"metavar": "M", "help": "a shipped model's name, a bundle's folder, or a YOLO export"},
    "--input-size": {"metavar": "SIZE", "help": "small, default or large: trades speed for reach"},
    "--min-score": {"metavar": "X", "type": float, "help": "report objects that score at least this, from 0 to 1"},
    "--json": {"action": "store_true", "help": "one message a line"},
    "--out": {"metavar": "DIR", "type": Path, "help": "folder for annotated pictures and video"},
    "--connect": {"metavar": "ADDRESS", "help": "where the daemon publishes (default: zmq.publish)"},
    "--telemetry": {
        "metavar": "FILE",
        "type": Path,
        "help": "a DJI .srt or MAVLink .tlog (default: the one of the video's name)",
    },
    "--offset": {
        "metavar": "SECONDS",
        "type": _between(float, -1e6, 1e6),
        "help": "how far into the telemetry the video starts",
    },
    "--height": {
        "metavar": "METRES",
        "type": _between(float, 1, 1e4),
        "help": "above the ground, where no tag gives it",
    },
}
RECORDED = "--telemetry", "--offset", "--height"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see {self.prog} --help)")


def build_parser() -> Parser:
    parser = Parser(
        prog="alight", description="On-board vision for drones: people, crowds, other drones and emergency landings."
    )
    parser.add_argument("--version", action="version", version=importlib.metadata.version("alight"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *options: str, module: str = "") -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(module=module or name)
        command.add_argument("-c", "--config", metavar="FILE", type=Path, help="a TOML config file")
        command.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="override a config key")
        if "--model" in options:
            options += ("--input-size",)
        for option in options:
            command.add_argument(option, **OPTIONS[option])
        return command

    add("demo", "watch the whole system land a simulated aircraft", "--json", "--out")
    add("run", "the daemon", "--camera", "--role", "--mavlink", "--model", "--min-score")
    analyze = add(
        "analyze",
        "go through recorded pictures or video",
        "--role",
        "--model",
        "--min-score",
        "--json",
        "--out",
        *RECORDED,
    )
    analyze.add_argument("paths", metavar="PATH", type=Path, nargs="+", help="pictures, videos or folders")
    add("watch", "print what a daemon publishes", "--connect", "--json").add_argument(
        "topics", metavar="TOPIC", nargs="*"
    )
    add("land", "ask a running daemon to land", "--connect", module="ask")
    add("cancel", "ask a running daemon to hand the aircraft back", "--connect", module="ask")
    follow = add("follow", "ask a running daemon to point the gimbal at a track", "--connect", module="ask")
    follow.add_argument(
        "--camera", dest="of", metavar="ROLE", help="whose track it is, if two cameras have that number"
    )
    which = follow.add_mutually_exclusive_group()
    which.add_argument(
        "track", metavar="TRACK", nargs="?", type=_between(int, 1, 2**63 - 1), help="default: any confirmed drone"
    )
    which.add_argument("--stop", action="store_true", help="follow nothing until asked again")
    sim = add(
        "sim", "fly simulated landings; with --role, follow intruders or avoid obstacles", "--role", "--model", "--json"
    )
    sim.add_argument("--ground", metavar="PICTURE", type=Path, help="land on this picture, taken from straight above")
    sim.add_argument(
        "--width", metavar="METRES", type=_between(float, 5, 2000), help="how wide the picture's ground is"
    )
    sim.add_argument("--flights", metavar="N", type=_between(int, 1, 100_000), default=10, help="of each condition")
    sim.add_argument("--condition", metavar="NAME", help="what goes wrong: names with commas, or all (default: plain)")
    sim.add_argument("--list", action="store_true", help="show the conditions, and fly none")
    sim.add_argument("--out", metavar="DIR", type=Path, help="folder for each failed flight's log and track")
    sim.add_argument("--seed", metavar="N", type=_between(int, 0, 2**32), default=0, help="of the first flight")
    calibrate = add("calibrate", "find a camera's field of view, mount and delay in flight", "--mavlink")
    # Under names that are not in KEYS: here the role only picks a camera, and the source is that camera's.
    calibrate.add_argument(
        "--role", dest="of", metavar="ROLE", help="which configured camera: ground, sky or ahead (default: [camera])"
    )
    calibrate.add_argument("--camera", dest="source", **OPTIONS["--camera"])
    calibrate.add_argument("--seconds", type=_between(float, 15, 600), default=40, help="of flight to record")
    add("console", "serve the web console for a running daemon", "--connect")
    replay = add("replay", "play a flight log into the console, or check or report on it", "--json")
    replay.add_argument("log", metavar="LOG", type=Path)
    replay.add_argument("--check", action="store_true", help="show where today's policies would decide otherwise")
    replay.add_argument("--report", metavar="FILE", type=Path, help="write a one-page HTML report")
    replay.add_argument("--speed", metavar="X", type=_between(float, 0.1, 100), default=1, help="in the console")
    survey = add("survey", "map building sites and vacant land", "--model", "--min-score", *RECORDED)
    survey.add_argument("paths", metavar="PATH", type=Path, nargs="+", help="photos, videos or folders")
    survey.add_argument("--out", metavar="DIR", type=Path, required=True, help="for the GeoJSON, CSV and report")
    survey.add_argument("--earlier", metavar="PATH", type=Path, help="an earlier survey, to mark what is new")
    ros = add("ros", "bridge to ROS 2", "--connect", "--role", "--model", "--min-score")
    ros.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[], help="for ROS, such as -r image:=/camera")
    add(
        "doctor",
        "check the board, and say how to fix what is wrong",
        "--camera",
        "--role",
        "--mavlink",
        "--model",
        "--json",
    )
    add("engines", "build the TensorRT engines for this board's GPU", "--role", "--model")
    add("keys", "make keys for ZeroMQ and the console")
    add("bench", "time each stage on this board", "--role", "--model", "--json")
    return parser


def guarded(work: Callable[[], int]) -> int:
    logging.basicConfig(level=logging.INFO, handlers=[handler := logging.StreamHandler()])
    handler.setFormatter(Lines())
    try:
        status = work()
        sys.stdout.flush()
    except UserError as error:
        logging.error("%s", " ".join(str(error).splitlines()))
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _dispatch() -> int:
    args = build_parser().parse_args()
    given = {key: value for flag, key in KEYS.items() if (value := getattr(args, flag, None)) is not None}
    if args.command not in ("run", "doctor") and given.get("camera.role") in config.load(args.config, args.set).cameras:
        # The role picks one of the further cameras, so the other flags are that camera's.
        role = given.pop("camera.role")
        given = {f"cameras.{role}.{key}" if key in ("model", "input_size") else key: v for key, v in given.items()}
    flags = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in given.items())
    each = config.load(args.config, [*args.set, *flags]).each_camera()
    settings = next((one for one in each if one.camera.role == getattr(args, "role", None)), each[0])
    if settings is not each[0]:
        settings = replace(settings, cameras={})
    # Each command imports only what it needs: the flight side never loads OpenCV.
    status: int = importlib.import_module(f".{args.module}", __package__).main(args, settings)
    return status


def main() -> int:
    return guarded(_dispatch)
