"""Label files as their tools write them, and as people spoil them."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from tools.labels import priors
from tools.labels.examples import IGNORE, read_examples
from tools.labels.marks import Report
from tools.recipe import Recipe, Source

BOXES = [[20, 10, 40, 50, 0], [100, 20, 180, 60, 1]]
LABELIMG = """<annotation verified="yes">
\t<folder>Desktop</folder>
\t<filename>old name.jpg</filename>
\t<path>C:\\Users\\pilot\\Desktop\\old name.jpg</path>
\t<size><width>200</width><height>100</height><depth>3</depth></size>
\t<object>
\t\t<name>Person </name><pose>Unspecified</pose><truncated>0</truncated><difficult>0</difficult>
\t\t<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>40</xmax><ymax>50</ymax></bndbox>
\t</object>
\t<object>
\t\t<name>car</name>
\t\t<bndbox><xmin>100.0</xmin><ymin>20</ymin><xmax>180</xmax><ymax>60</ymax></bndbox>
\t</object>
</annotation>
"""
COCO = {
    "images": [{"id": 7, "file_name": "some\\where\\a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 3, "name": "car"}, {"id": 1, "name": "person"}],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 1, "bbox": [20, 10, 20, 40], "iscrowd": 0},
        {"id": 2, "image_id": 7, "category_id": 3, "bbox": [100, 20, 80, 40], "segmentation": []},
    ],
}
YOLO = "0 0.15 0.3 0.1 0.4\n1 0.7 0.4 0.4 0.4\n"
FORMATS = {
    "labelimg": {"a.xml": LABELIMG},
    "labelimg yolo": {"a.txt": YOLO, "classes.txt": "person\ncar\n"},
    "polygons": {
        "labels/a.txt": "0 .1 .1 .2 .1 .2 .5\n1 .5 .2 .9 .2 .9 .6 .5 .6",
        "data.yaml": "names: {0: pedestrian, 1: truck}",
    },
    "coco": {"annotations/all.json": json.dumps(COCO, indent=1)},
    "visdrone": {"annotations/a.txt": "20,10,20,40,1,2,0,0,\n100,20,80,40,1,4,0,1\n5,5,9,9,1,10,0,0\n"},
}


def read(folder, files, encoding="utf-8", newline="\n", **recipe):
    if not (folder / "a.jpg").exists():
        cv2.imwrite(str(folder / "a.jpg"), np.zeros((100, 200, 3), np.uint8))
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding, newline=newline)
    return read_examples(folder, Recipe({}, **recipe), Source(), report := Report()), report


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_boxes(tmp_path, kind, saved):
    (example,), report = read(tmp_path, FORMATS[kind], *saved)
    assert (report.problems, report.notes) == ([], [])
    np.testing.assert_allclose(example.boxes, BOXES, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("labelimg", "<xmin>20<", "<xmin>2O<", "a.xml:8: '2O' is not a number"),
        ("labelimg", "car", "cra", "a.xml:10: unknown class 'cra'"),
        ("labelimg", "<xmax>40<", "<xmax>4<", "a.xml:6: the box has a negative width"),
        ("labelimg", "</annotation>", "", "not valid XML"),
        ("labelimg", "<width>200", "<width>400", "labels a picture of 400x100, but a.jpg is 200x100"),
        ("labelimg yolo", "1 0.7", "2 0.7", "a.txt:2: class 2 has no name"),
        ("labelimg yolo", "0.7 0.4 0.4 0.4", "140 40 80 40", "a.txt:2: YOLO positions are shares"),
        ("labelimg yolo", "0.15", "0,15", "a.txt:1: '0,15' is not a number"),
        ("coco", '"category_id": 3', '"category_id": 4', "all.json:33: annotation 2: no category has the id 4"),
        ("visdrone", "100,20,80", "300,20,80", "a.txt:2: the box lies outside the picture"),
        ("visdrone", "1,4,0,1", "1,4", "a.txt:2: expected 8 values"),
    ],
)
def test_a_bad_label_is_named_with_its_line(tmp_path, kind, old, new, cause):
    _, report = read(tmp_path, {name: text.replace(old, new) for name, text in FORMATS[kind].items()})
    (problem,) = report.problems
    assert cause in problem


def test_classes_can_be_mapped_skipped_or_ignored(tmp_path):
    (example,), _ = read(tmp_path, FORMATS["labelimg"], classes={"person": "skip", "Car": "ignore"})
    assert example.boxes.tolist() == [[100, 20, 180, 60, IGNORE]]


def test_an_unlabelled_picture_is_not_taken_for_empty_ground(tmp_path):
    for name in ("b.png", "c.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((9, 9, 3), np.uint8))
    examples, report = read(tmp_path, FORMATS["labelimg yolo"] | {"c.txt": ""})
    assert {each.path.name: len(each.boxes) for each in examples} == {"a.jpg": 2, "c.png": 0}
    assert "b.png" in report.notes[0]


def test_two_formats_in_one_folder_are_refused(tmp_path):
    _, report = read(tmp_path, FORMATS["labelimg"] | FORMATS["labelimg yolo"])
    assert "both voc and yolo" in report.problems[0]


@pytest.mark.parametrize("stored", [(200, 100), (100, 200)])
def test_a_turned_photograph_is_read_as_it_was_labelled(tmp_path, stored):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", stored).save(tmp_path / "a.jpg", exif=exif)
    (example,), _ = read(tmp_path, FORMATS["labelimg"])
    assert example.picture().shape == (100, 200, 3)


def test_box_priors_find_the_shapes_that_a_set_holds():
    shapes = np.array([(8, 80), (40, 30), (200, 220)])
    found, fit = priors.cluster(np.repeat(shapes, 50, 0) * np.random.default_rng(0).uniform(0.95, 1.05, (150, 2)), 3)
    np.testing.assert_allclose(found, shapes, rtol=0.03)
    assert fit > 0.9


def test_a_stored_feedback_sample_opens_whole():
    (example,) = read_examples(
        Path(__file__).parent / "samples" / "feedback-1", Recipe({}), Source(), report := Report()
    )
    assert (example.boxes.tolist(), example.picture().shape, report.problems) == (
        [[32, 19, 64, 58, 0]],
        (192, 320, 3),
        [],
    )
