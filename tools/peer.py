"""Times one Ultralytics model with ByteTrack on OpenVINO. `tools.benchmark` runs this in the peers' own environment.

For each line on stdin it goes through the frames once, and prints the milliseconds that each took.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from ultralytics import YOLO


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Ultralytics logs to stdout
    source, frames = Path(sys.argv[1]), np.load(sys.argv[2])
    size = int(sys.argv[4]), int(sys.argv[3])  # padded as Ultralytics does it, which is quicker for it than a square
    if source.suffix == ".pt":
        shutil.copy(source, source.name)
    model = YOLO(YOLO(source.name).export(format="openvino", imgsz=size, verbose=False), task="detect")
    for _ in sys.stdin:
        times = []
        for frame in frames:
            start = time.perf_counter()
            (result,) = model.track(frame, persist=True, tracker="bytetrack.yaml", imgsz=size, verbose=False)
            json.dumps(result.boxes.data.tolist())
            times.append(1000 * (time.perf_counter() - start))
        print(json.dumps(times), file=answers)


if __name__ == "__main__":
    main()
