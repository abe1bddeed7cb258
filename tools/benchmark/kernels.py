"""Each kernel against the libraries that people would otherwise use. Both sides must give the same result."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from alight import _core
from alight.arrays import Array

from .peers import Peers, Row

SIZES = (854, 480), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160)
INPUT, GAIN, BIAS, PAD, COLD_BYTES = (384, 640, 3), 0.93, -111.0, 114, 200e6
IOU, TRACKED_FRAMES = 0.5, 20


def timed(work: Callable[[], object], repeats: int) -> float:
    spans = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        spans.append(1000 * (time.perf_counter() - start))
    return statistics.median(spans)


def _by_opencv(picture: Array, out: Array, small: Array, swapped: Array) -> None:
    cv2.resize(picture, small.shape[1::-1], small, interpolation=cv2.INTER_AREA)
    cv2.cvtColor(small, cv2.COLOR_BGR2RGB, swapped)
    cv2.addWeighted(swapped, GAIN, swapped, 0, BIAS, out[: len(small)], cv2.CV_8S)
    out[len(small) :] = round(PAD * GAIN + BIAS)


def resize(picture: Array) -> Iterator[Row]:
    """The share of memory bandwidth is that of a plain read, on pictures too many for the caches."""
    for size in SIZES:
        source, (ours, theirs) = cv2.resize(picture, size), np.zeros((2, *INPUT), np.int8)
        small, swapped = np.zeros((2, 360, 640, 3), np.uint8)

        def kernel(each: Array, out: Array = ours, copy: Array = small) -> None:
            _core.letterbox(each, out, (640, 360), True, GAIN, BIAS, PAD, copy)

        times = [
            timed(work, 60) for work in (partial(kernel, source), partial(_by_opencv, source, theirs, small, swapped))
        ]
        assert np.abs(ours.astype(int) - theirs).max() <= 2
        many = np.stack([source] * round(COLD_BYTES / source.nbytes))
        cold, read = (
            sum(timed(partial(kernel, each), 1) for each in many),
            timed(many.reshape(-1).view(np.uint32).max, 3),
        )
        yield Row(f"Resize, {size[1]}p", "OpenCV", times[0], times[1], 2, f"{read / cold:.0%} of memory bandwidth")


def _people(count: int, rng: np.random.Generator) -> Array:
    corners, sides = rng.random((count, 2)) * (1900, 1040), rng.uniform((8, 16), (20, 40), (count, 2))
    return np.column_stack([corners, corners + sides, rng.uniform(0.5, 1, count), np.zeros(count)]).astype(np.float32)


def suppress(peers: Peers, rng: np.random.Generator) -> Iterator[Row]:
    """Ten candidates around each object, as a detector gives them."""
    for count in 100, 1000, 20_000:
        boxes, repeats = np.repeat(_people(count // 10, rng), 10, 0), max(20_000 // count, 3)
        boxes[:, :4] += rng.normal(0, 1.2, (count, 4))
        boxes[:, 4] = rng.permutation(count) / count * 0.9 + 0.05
        np.save(path := peers.folder / "boxes.npy", boxes)
        rects, scores = np.hstack([boxes[:, :2], boxes[:, 2:4] - boxes[:, :2]]).astype(float), boxes[:, 4].copy()
        span, kept = peers("suppress", path, repeats)
        assert abs(kept - len(_core.suppress(boxes, IOU))) <= count // 5000
        others = {"torchvision": span, "OpenCV": timed(partial(cv2.dnn.NMSBoxes, rects, scores, 0, IOU), repeats)}  # type: ignore[arg-type]
        best = min(others, key=others.__getitem__)
        yield Row(f"NMS, {count:,} boxes", best, timed(partial(_core.suppress, boxes, IOU), repeats), others[best], 3)


def graph(peers: Peers, rng: np.random.Generator) -> Iterator[Row]:
    """Linked within 4 m, at a person to 2 square metres."""
    for count in 10, 100, 1000, 10_000:
        points, repeats = (rng.random((count, 2)) * (2 * count) ** 0.5).astype(np.float32), max(1000 // count, 5)
        np.save(path := peers.folder / "points.npy", points)
        span, clustering = peers("graph", path, 4.0, repeats)
        assert abs(clustering - _core.crowd_graph(points, 4.0)[2]) < 1e-3
        yield Row(f"Crowd graph, {count:,}", "SciPy", timed(partial(_core.crowd_graph, points, 4.0), repeats), span, 5)


def track(peers: Peers, rng: np.random.Generator) -> Iterator[Row]:
    for count in 10, 100, 1000:
        start, steps = _people(count, rng), np.pad(np.tile(rng.normal(0, 0.7, (count, 2)), 2), ((0, 0), (0, 2)))
        frames, tracker = (
            np.array([start + n * steps for n in range(TRACKED_FRAMES)], np.float32),
            _core.Tracker(0.25, 0.1),
        )
        np.save(path := peers.folder / "tracks.npy", frames)
        spans = [timed(partial(tracker.update, boxes, n / 30, np.eye(3)), 1) for n, boxes in enumerate(frames)]
        span, tracks = peers("track", path)
        assert tracks > 0.95 * count
        yield Row(f"Tracking, {count:,}", "Ultralytics ByteTrack", statistics.median(spans[2:]), span, 5)
