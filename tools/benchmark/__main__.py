"""Print the speed table: python -m tools.benchmark PICTURES --peers PYTHON. docs/speed.md gives the method.

PYTHON is an interpreter with tools/benchmark/peers.txt installed. Without --weights the peers are built untrained,
which leaves their NMS and tracker nothing to do, and so favours them.
"""

import argparse
import contextlib
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array
from alight.cameras.files import Recording, expand
from alight.cli.main import guarded

from . import commands, kernels, pipelines, running
from .peers import Peers, Row

PARTS = "ground", "small", "kernels", "running", "commands"


def _rows(args: argparse.Namespace, pictures: list[Array], peers: Peers) -> Iterator[Row]:
    for role in (each for each in args.parts if each in pipelines.SIZES):
        yield from pipelines.against_ultralytics(role, pictures, peers, args.weights)
    if "ground" in args.parts and args.trained:
        yield from pipelines.against_trained(pictures, peers, args.trained)
    if "small" in args.parts and args.crowd:
        yield pipelines.against_crowd_network(pictures, peers.folder, args.crowd)
    if "kernels" in args.parts:
        cv2.setNumThreads(len(os.sched_getaffinity(0)))
        yield from kernels.resize(pictures[0])
        for part in kernels.suppress, kernels.graph, kernels.track:
            yield from part(peers, np.random.default_rng(0))


def _without_avx512(folder: Path) -> int:
    library = folder.absolute() / "avx2.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("avx2.c"), "-o", library], check=True)
    command = [sys.executable, *(each for each in sys.orig_argv[1:] if each != "--avx2")]
    return subprocess.run(command, env=os.environ | {"LD_PRELOAD": str(library)}).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pictures", type=Path, help="a folder of real aerial pictures")
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--weights", type=Path, help="a folder with yolo11n.pt and yolo26n.pt")
    parser.add_argument("--trained", type=Path, help="a trained export of either, at 640x640")
    parser.add_argument("--crowd", type=Path, help="the `float` folder that exporting crowd-fcn leaves")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--parts", nargs="+", choices=(*PARTS, "sky", "ahead"), default=PARTS)
    parser.add_argument("--avx2", action="store_true", help="hide AVX-512 and VNNI from both sides")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark"), help="keeps the peers' exports")
    args, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    logging.getLogger("alight.daemon").setLevel(logging.WARNING)
    args.work.mkdir(parents=True, exist_ok=True)
    if args.avx2:
        return _without_avx512(args.work)
    files = expand(args.pictures)
    pictures = [
        next(iter(Recording(files[len(files) * n // pipelines.SCENES]))).picture for n in range(pipelines.SCENES)
    ]
    print("| Threads | What | Against | alight, ms | Peer, ms | Ratio | Target | |\n" + "|---" * 8 + "|")
    for threads in args.threads:
        os.sched_setaffinity(0, cores[-threads:])
        with contextlib.closing(Peers(args.peers, args.work)) as peers:
            for row in _rows(args, pictures, peers):
                ratio = row.theirs / row.ours
                verdict = f"{row.target}x, {'met' if ratio >= row.target else 'MISSED'}" if row.target else ""
                cells = threads, row.what, row.against, f"{row.ours:.3g}", f"{row.theirs:.3g}", f"{ratio:.1f}", verdict
                print("|", " | ".join(map(str, (*cells, row.note))), "|", flush=True)
    os.sched_setaffinity(0, cores)
    frames = pipelines.pans(pictures, pipelines.SIZES["ground"][0])
    if "running" in args.parts:
        print("\n| `alight run` (target) | Measured |\n|---|---|")
        for what, found in running.measure(frames, args.work):
            print(f"| {what} | {found} |", flush=True)
    if "commands" in args.parts:
        print(
            "\n| What | Seconds | Ratio | Most MB |\n|---|---|---|---|", *commands.measure(frames, args.work), sep="\n"
        )
        print("\n| Network | Million multiply-adds |\n|---|---|", *commands.operations(), sep="\n")
    return 0


sys.exit(guarded(main))
