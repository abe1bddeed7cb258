"""Stands in for gst-launch-1.0. It shows whatever the file `mode` in the bench's folder names."""

import itertools
import os
import random
import sys
import time
from pathlib import Path

FPS = 15
GRAINY_BYTES = 4096  # a few rows at the top


def _with_new_grain(frame: bytes) -> bytes:
    """A picture that has come before counts as frozen."""
    marker, _, pixels = frame.partition(b"\n")
    grain = bytes(level ^ random.getrandbits(3) for level in pixels[:GRAINY_BYTES])
    return marker + b"\n" + grain + pixels[GRAINY_BYTES:]


def main() -> None:
    folder, header = Path(os.environ["ALIGHT_BENCH"]), b""
    with os.fdopen(int(sys.argv[-1].removeprefix("fd=")), "wb") as pipe:
        for number in itertools.count():
            mode = (folder / "mode").read_text()
            if mode == "hung" and number:
                time.sleep(1e6)
            if mode in ("hung", "unplugged"):
                sys.exit("ERROR: Cannot identify device")
            frames = sorted(folder.glob(f"{mode}-*.y4m"))
            stated, _, frame = frames[number % len(frames)].read_bytes().partition(b"\n")
            if mode != "frozen":
                frame = _with_new_grain(frame)
            pipe.write((stated + b"\n") * (stated != header) + frame)
            pipe.flush()
            header = stated
            time.sleep(1 / FPS - time.monotonic() % (1 / FPS))


if __name__ == "__main__":
    main()
