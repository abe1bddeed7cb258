"""Compare ways to fill the frames between key frames: python -m tools.carrying VIDEO...

Each is scored by its F1, at IoU 0.5, against what the network finds when it does see the frame.
"""

import argparse
import statistics
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from alight import _core
from alight.arrays import Array
from alight.cameras.files import Recording
from alight.cameras.frame import Frame
from alight.config import Config
from alight.perception.carry import Carrier
from alight.perception.detect import STRIDE, Detector, onto_picture
from alight.perception.models import load_detector
from alight.perception.motion import thumbnails
from alight.perception.scene import describe

from .scoring.product import sized

EVERY = 4


class FeatureCarrier:
    """As published: dense flow warps the key frame's last features, and the heads run on those.

    The heads are 1x1 convolutions, so warping their outputs gives the same.
    """

    def __init__(self, key: Frame, detector: Detector) -> None:
        network, self._limits = detector.networks[0], detector.capabilities.thresholds
        self._small, self._flow = network.fill(key.picture), cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._outputs, self._key = network.engine.run(), self._grey(key)

    def _grey(self, frame: Frame) -> Array:
        return thumbnails(frame.picture, frame.size[0] / self._small.shape[1])[1]

    def __call__(self, frame: Frame) -> Array:
        flow = self._flow.calc(self._grey(frame), self._key, np.zeros(0))
        flow = cv2.resize(flow, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA) / STRIDE
        places = flow + np.indices(flow.shape[:2], np.float32)[::-1].transpose(1, 2, 0)
        heat, box = (
            cv2.remap(self._outputs[name].real(), places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            for name in ("heat", "box")
        )
        boxes = _core.decode(heat, (1, 0), box, (1, 0), self._limits.score)
        return _core.suppress(onto_picture(boxes, self._small, frame.picture, STRIDE), self._limits.overlap, vote=True)


def _agreement(found: list[list[float]], wanted: list[list[float]]) -> tuple[int, int]:
    overlaps = np.array(coco_mask.iou([*map(sized, found)], [*map(sized, wanted)], [0] * len(wanted)))
    return (2 * int(np.sum(overlaps.max(0) >= 0.5)) if overlaps.size else 0), len(found) + len(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    detector, rows = load_detector(Config(threads=1)), defaultdict(list)
    for frame in (frame for video in parser.parse_args().videos for frame in Recording(video)):
        boxes = detector(frame.picture, detector.capabilities.thresholds.score).boxes
        if frame.number % EVERY == 0:
            objects = describe(detector.capabilities.labels, boxes, np.zeros(len(boxes), int))
            held, by_box, by_feature = boxes, Carrier(frame, objects), FeatureCarrier(frame, detector)
            continue
        for name in ("held still", "boxes", "features"):
            start = time.perf_counter()
            found = (
                [each.box for each in by_box(frame)]
                if name == "boxes"
                else by_feature(frame)
                if name == "features"
                else held
            )
            took = 1000 * (time.perf_counter() - start)
            rows[name].append((*_agreement([list(box[:4]) for box in found], boxes[:, :4].tolist()), took))
    for name, each in rows.items():
        agreed, total, times = zip(*each, strict=True)
        print(f"{name:12} F1 {100 * sum(agreed) / sum(total):.1f}, {statistics.median(times):.2f} ms a frame")


if __name__ == "__main__":
    main()
