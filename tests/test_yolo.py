"""Other people's models. Each stand-in has a real export's shapes, and gives a known table for a bright picture."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from alight.config import Camera, Config
from alight.engines.bundle import SHIPPED
from alight.engines.engine import Tensor
from alight.engines.tflite import TfliteEngine
from alight.errors import UserError
from alight.labels import GROUND_LABELS
from alight.perception.models import load_detector
from alight.perception.yolo import YoloDetector

from .product import alight

WIDTH, HEIGHT = 128, 96
CELLS = np.array([(x, y, s) for s in (8, 16, 32) for y in range(HEIGHT // s) for x in range(WIDTH // s)], float)
PICTURE = np.full((2 * HEIGHT, 2 * WIDTH, 3), 255, np.uint8)
THINGS = (40, (30, 20, 12, 24), 0, 0.9), (200, (90, 60, 40, 20), 7, 0.6), (7, (60, 8, 9, 9), 16, 0.8)  # 16 is a dog
WANTED = [[48, 16, 72, 64, 0.9, 0], [140, 100, 220, 140, 0.6, 1]]


def table(family, things, classes=80, shares=False):
    cells, unit = np.repeat(CELLS, 3 if family == "yolov5" else 1, 0), (WIDTH, HEIGHT) * 2 if shares else 1
    boxes, scores = (
        np.hstack([cells[:, :2] + 0.5, np.full((len(cells), 2), 3)]) * cells[:, 2:],
        np.zeros((len(cells), 80)),
    )
    for row, box, kind, score in things:
        boxes[row], scores[row, kind] = box, score
    scores, best = scores[:, :classes], scores.max(1, keepdims=True)
    if family == "end-to-end":
        corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        return np.column_stack([corners / unit, best, scores.argmax(1)])[np.argsort(-best[:, 0])[:100]]
    if family == "yolox":
        boxes = np.hstack([boxes[:, :2] / cells[:, 2:] - cells[:, :2], np.log(boxes[:, 2:] / cells[:, 2:])])
    return (
        np.hstack([boxes / unit, scores]).T if family == "yolov8" else np.hstack([boxes / unit, best**0.5, scores**0.5])
    )


def export(path, family, things=THINGS, metadata=None, **options):
    """Only a picture that is scaled as its family wants counts as bright."""
    white = 255 if family == "yolox" else 1
    values = {"full": [table(family, things, **options)], "empty": [table(family, (), **options)]}
    constants = [numpy_helper.from_array(np.array(v, np.float32), k) for k, v in values.items()]
    constants += [numpy_helper.from_array(np.float32(v), k) for k, v in (("white", white), ("near", white / 100))]
    nodes = [
        helper.make_node("ReduceMax", ["images"], ["most"], keepdims=0),
        helper.make_node("Sub", ["most", "white"], ["gap"]),
        helper.make_node("Abs", ["gap"], ["size"]),
        helper.make_node("Less", ["size", "near"], ["bright"]),
        helper.make_node("Where", ["bright", "full", "empty"], ["output0"]),
    ]
    ends = [
        [helper.make_tensor_value_info(*end)] for end in (("images", 1, (1, 3, HEIGHT, WIDTH)), ("output0", 1, None))
    ]
    graph = helper.make_graph(nodes, family, *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {key: str(value) for key, value in (metadata or {}).items()})
    onnx.save(model, path)
    return path


def detect(path):
    return load_detector(Config(model=str(path), threads=1))(PICTURE, 0.25).boxes


@pytest.mark.parametrize(
    ("family", "shares"),
    [("yolox", False), *((f, s) for f in ("yolov5", "yolov8", "end-to-end") for s in (False, True))],
)
def test_each_family_gives_the_same_people_and_vehicles(tmp_path, family, shares):
    names = {i: {0: "person", 7: "truck"}.get(i, f"thing {i}") for i in range(80)}
    path = export(
        tmp_path / "m.onnx", family, metadata={"names": names} if family == "end-to-end" else {}, shares=shares
    )
    np.testing.assert_allclose(detect(path), WANTED, atol=1e-3)


def test_an_ambiguous_layout_is_refused_until_it_is_named(tmp_path):
    path = export(tmp_path / "m.onnx", "yolov8", [(40, (30, 20, 12, 24), 1, 0.9)], classes=3)
    with pytest.raises(UserError, match=r"yolov8 with 3 classes or yolox with 2 classes.*`names` in .*m\.toml"):
        detect(path)
    (tmp_path / "m.toml").write_text('names = ["buoy", "swimmer", "boat"]')
    with pytest.raises(UserError, match=r"none of its classes \(buoy, swimmer, boat\).*\[classes\]"):
        detect(path)
    (tmp_path / "m.toml").write_text('names = ["buoy", "swimmer", "boat"]\n[classes]\nSwimmer = "person"')
    np.testing.assert_allclose(detect(path), WANTED[:1], atol=1e-3)


def test_a_pose_model_is_refused(tmp_path):
    with pytest.raises(UserError, match="exported for pose"):
        detect(export(tmp_path / "m.onnx", "yolov8", metadata={"task": "pose"}))


def test_it_alerts_but_calls_no_ground_safe_and_flies_no_landing(tmp_path):
    model = export(tmp_path / "m.onnx", "yolov8")
    cv2.imwrite(str(tmp_path / "a.png"), PICTURE)
    found = json.loads(alight("analyze", tmp_path / "a.png", "--model", model, "--json", "--out", tmp_path).stdout)
    assert [each["label"] for each in found["objects"]] == ["person", "vehicle"]
    assert cv2.imread(str(tmp_path / "a.risk.png")).min() >= 128
    refused = alight("sim", "--model", model)
    assert refused.returncode == 2
    assert "sees no terrain" in refused.stderr


def quantised(scale, shares):
    """An engine whose one output has that scale."""
    values = (table("yolov8", THINGS, shares=shares) / scale - 128).round().astype(np.int8)
    source = Tensor(np.zeros((HEIGHT, WIDTH, 3), np.float32))
    return SimpleNamespace(metadata={}, input=lambda: source, run=lambda: {"out": Tensor(values, (scale, -128))})


def test_a_quantised_output_is_scaled_or_else_refused_as_too_coarse(tmp_path):
    found = YoloDetector(tmp_path / "x.tflite", quantised(1 / 200, True), GROUND_LABELS)(PICTURE, 0.25)
    np.testing.assert_allclose(found.boxes, WANTED, atol=1)
    with pytest.raises(UserError, match="quantising has spoilt"):
        YoloDetector(tmp_path / "x.tflite", quantised(0.9, False), GROUND_LABELS)


def test_a_float_tensors_scale_of_zero_is_not_applied():
    engine = TfliteEngine("sites", (SHIPPED / "sites" / "default.tflite").read_bytes(), 1)
    engine.input().values[:] = 0
    assert engine.run()["regions"].real().std() > 0


def test_a_coco_model_can_watch_ahead(tmp_path):
    things = *THINGS, (100, (110, 30, 6, 40), 9, 0.7)  # a traffic light
    found = load_detector(Config(model=str(export(tmp_path / "x.onnx", "yolov8", things)), camera=Camera(role="ahead")))
    assert [found.capabilities.labels[int(each)] for each in found(PICTURE, 0.25).boxes[:, 5]] == [
        "person",
        "pole",
        "vehicle",
    ]
