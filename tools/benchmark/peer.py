"""The peers' side, run in their own environment. Each line on stdin is a job, and is answered by one on stdout."""

import functools
import json
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
import torch
import torchvision
from scipy import sparse, spatial
from ultralytics import YOLO
from ultralytics.engine.results import Boxes
from ultralytics.nn.backends import litert
from ultralytics.trackers import BYTETracker
from ultralytics.utils import YAML, IterableSimpleNamespace
from ultralytics.utils.checks import check_yaml

THREADS = len(os.sched_getaffinity(0))
Times = list[list[float]]


def _limit_threads() -> None:
    """Left alone, these count the machine's cores and not the ones that they may use."""
    options, session = onnxruntime.SessionOptions(), onnxruntime.InferenceSession
    options.intra_op_num_threads, litert.NUM_THREADS = THREADS, THREADS
    onnxruntime.InferenceSession = lambda model, sess_options=None, **rest: session(model, options, **rest)
    cv2.setNumThreads(THREADS)


def _export(source: str, runtime: str, int8: bool, size: tuple[int, int]) -> str:
    """Kept in the working folder, since an export takes up to a minute."""
    folder = Path(f"{Path(source).name}-{runtime}-{'int8' if int8 else 'float'}-{size[0]}x{size[1]}").absolute()
    if not (folder / "done").exists():
        folder.mkdir(exist_ok=True)
        weights = folder / f"{Path(source).stem}.pt"
        shutil.copy(source, weights) if source.endswith(".pt") else YOLO(source).save(weights)
        extra = {"quantize": 8, "data": "calibration.yaml"} if int8 else {}
        (folder / "done").write_text(str(YOLO(weights).export(format=runtime, imgsz=size[::-1], **extra)))
    return (folder / "done").read_text()


@functools.cache
def _model(source: str, runtime: str, int8: bool, size: tuple[int, int]) -> Any:
    return YOLO(_export(source, runtime, int8, size) if runtime else source, task="detect")


def pipeline(frames: str, count: int, source: str, runtime: str, int8: bool, size: list[int]) -> Times:
    """For each frame: the whole, the part outside the network, and the objects. With no runtime, it runs `source`."""
    model, times = _model(source, runtime, int8, (size[0], size[1])), []
    for frame in np.load(frames)[:count]:
        torch.set_num_threads(THREADS)
        start = time.perf_counter()
        (result,) = model.track(frame, persist=True, tracker="bytetrack.yaml", imgsz=size[::-1], verbose=False)
        json.dumps(result.boxes.data.tolist())
        whole = 1000 * (time.perf_counter() - start)
        times.append([whole, whole - result.speed["inference"], len(result.boxes)])
    return times


def _timed(work: Any, repeats: int) -> tuple[float, Any]:
    spans = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        spans.append(1000 * (time.perf_counter() - start))
    return float(np.median(spans)), result


def suppress(path: str, repeats: int) -> list[float]:
    """The time, and how many are kept."""
    boxes = torch.from_numpy(np.load(path))
    corners, scores = boxes[:, :4].contiguous(), boxes[:, 4].contiguous()
    span, kept = _timed(lambda: torchvision.ops.nms(corners, scores, 0.5), repeats)
    return [span, len(kept)]


def graph(path: str, radius: float, repeats: int) -> list[float]:
    """The time, and the mean clustering coefficient."""
    points = np.load(path)

    def work() -> float:
        pairs, shape = spatial.cKDTree(points).query_pairs(radius, output_type="ndarray"), (len(points),) * 2
        upper = sparse.csr_array((np.ones(len(pairs), np.float32), pairs.T), shape)
        links = upper + upper.T
        sparse.csgraph.connected_components(upper, directed=False)
        degree = np.diff(links.indptr)
        return float(((links @ upper).multiply(links).sum(1) * 2 / np.maximum(degree * (degree - 1), 1)).mean())

    return list(_timed(work, repeats))


def track(path: str) -> list[float]:
    """The time for a frame, and how many tracks there are at the end."""
    tracker = BYTETracker(IterableSimpleNamespace(**YAML.load(check_yaml("bytetrack.yaml"))))
    steps = [_timed(functools.partial(tracker.update, Boxes(boxes, (1080, 1920))), 1) for boxes in np.load(path)]
    return [float(np.median([span for span, _ in steps[2:]])), len(steps[-1][1])]


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Ultralytics logs to stdout
    _limit_threads()
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        try:
            print(json.dumps(globals()[job](*arguments)), file=answers)
        except Exception as error:
            print(json.dumps({"error": repr(error)}), file=answers)


if __name__ == "__main__":
    main()
