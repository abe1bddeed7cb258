"""Runs Ultralytics YOLOv5, v8, 11 and 26 exports, and YOLOX."""

from pathlib import Path

import numpy as np

from .. import _core
from ..arrays import Array
from ..engines.bundle import Input, ModelCapabilities, Thresholds
from ..engines.engine import Engine, Tensor
from ..errors import UserError
from .detect import LEAST_SCORE, Detector, Pass, onto_picture
from .network import GREY, Network
from .yolo_layout import identify

ULTRALYTICS = Input("rgb", 0, 255)
YOLOX = Input("bgr", 0, 1)
THRESHOLDS = Thresholds(score=0.25, crowd=0.25, track=0.1)  # as Ultralytics predicts and tracks


class YoloDetector:
    closer: Detector | None = None

    def __init__(self, path: Path, engine: Engine, ours: tuple[str, ...]) -> None:
        network = Network(str(path), engine, ULTRALYTICS)
        blank = np.full((1, 1, 3), GREY, np.uint8)
        shapes = [each.values.shape for each in engine.run().values()]
        self._layout = identify(path, shapes, network.size, engine.metadata, ours)
        network.levels = YOLOX if self._layout.family == "yolox" else ULTRALYTICS
        labels = tuple(label for label in ours if label in self._layout.labels.values())
        self.networks = [network]
        self.capabilities = ModelCapabilities(labels, False, THRESHOLDS)
        self._classes = np.array(list(self._layout.labels))
        self._labels = np.array([labels.index(label) for label in self._layout.labels.values()])

        # Nothing in the file says whether positions are pixels, shares or offsets from a cell. A blank picture does.
        network.fill(blank)
        table = self._table()
        probe = table.real()
        cells = self._layout.cells
        scores = probe[:, 4:5] if self._layout.family == "end-to-end" else probe[:, 4:]
        if not np.isfinite(probe).all() or scores.min() < -0.05 or scores.max() > 1.05:
            raise UserError(f"model {path}: its scores are not between 0 and 1, so its last layer is missing")
        self._offsets = False
        if self._layout.family == "yolox" and cells is not None:
            self._offsets = not probe[:, 0].std() or np.corrcoef(probe[:, 0], cells[:, 0] * cells[:, 2])[0, 1] < 0.9
        self._unit = self._units(path, table, probe[:, :4], network.size)

    def _units(self, path: Path, table: Tensor, boxes: Array, size: tuple[int, int]) -> Array:
        # One integer scale for both leaves either the scores too coarse, or the boxes cut to the range of a score.
        if table.quantisation[0] * (table.values.dtype.kind in "iu") > 0.05 or (
            self._offsets and boxes.min() >= 0 and boxes.max() <= 1
        ):
            raise UserError(f"model {path}: quantising has spoilt its boxes or scores: keep its last layer float")
        if self._layout.family == "end-to-end" and not boxes.any():
            # NMS in the file has dropped every box. Only Ultralytics' older, channels-last TFLite gives shares.
            shares = path.suffix.lower() == ".tflite" and self.networks[0].engine.input().values.shape[2] == 3
        else:
            shares = not self._offsets and np.abs(boxes).max() < 4
        return np.array(size * 2 if shares else (1,) * 4, np.float32)

    def _table(self) -> Tensor:
        values, quantisation = next(iter(self.networks[0].engine.run().values()))
        return Tensor(values.T if self._layout.transposed else values, quantisation)

    def _candidates(self, table: Tensor, min_score: float) -> Array:
        def real(values: Array) -> Array:
            return Tensor(values, table.quantisation).real()

        family = self._layout.family
        first = 4 if self._layout.family == "yolov8" else 5
        if family == "end-to-end":
            scores = real(table.values[:, 4:5]) * (real(table.values[:, 5:6]).round() == self._classes)
        else:
            scores = real(table.values[:, first + self._classes]) * (1 if first == 4 else real(table.values[:, 4:5]))
        rows, columns = np.nonzero(scores >= min_score)
        boxes = real(table.values[rows, :4]) * self._unit
        if self._offsets and self._layout.cells is not None:
            cells = self._layout.cells[rows]
            boxes = np.hstack([boxes[:, :2] + cells[:, :2], np.exp(boxes[:, 2:].clip(max=10))]) * cells[:, 2:]
        if family != "end-to-end":
            boxes = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        return np.column_stack([boxes, scores[rows, columns].clip(max=1), self._labels[columns]]).astype(np.float32)

    def __call__(self, picture: Array, min_score: float) -> Pass:
        small = self.networks[0].fill(picture)
        boxes = onto_picture(self._candidates(self._table(), max(min_score, LEAST_SCORE)), small, picture)
        return Pass(_core.suppress(boxes, THRESHOLDS.overlap), small, min(small.shape[1] / picture.shape[1], 1))
