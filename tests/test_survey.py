"""`alight survey`, on drawn photos with a model that takes red for a building site, and on a real park."""

import csv
import json
import subprocess

import cv2
import numpy as np
import onnx
import pytest
import shapely
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from alight.cli.draw import open_video
from alight.engines.bundle import ONNX, Input, Manifest, Size, Thresholds
from alight.geometry.shots import lens_fov
from alight.geometry.view import View
from alight.labels import SITE_LABELS
from alight.perception.motion import transform
from alight.records import Origin
from tools.exporting import bundle

from .product import alight, needs

HOME, SIZE, HEIGHT = Origin(-33.9, 151.2, 0), (640, 480), 50.0
SITE = np.array([(-10, -15), (-10, 15), (10, 15), (10, -15)], float)  # metres north and east


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    graph = """<ir_version: 8, opset_import: ["": 18]>
    red (float[1, 480, 640, 3] picture) => (float[1, 120, 160, 2] regions) {
        weights = Constant <value = float[2, 3, 1, 1] {8, -8, 0, -8, -8, -8}> ()
        planar = Transpose <perm = [0, 3, 1, 2]> (picture)
        cells = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (planar)
        logits = Conv (cells, weights)
        regions = Transpose <perm = [0, 2, 3, 1]> (logits)
    }"""
    sizes, folder = {"default": Size(SIZE, Thresholds(score=0.7, edge=0.8))}, tmp_path_factory.mktemp("model")
    manifest = Manifest(1, "ground", "regions", SITE_LABELS, False, Input("rgb", 0, 255), sizes, {})
    bundle.write(folder, manifest, {ONNX: onnx.parser.parse_model(graph).SerializeToString()})
    return folder


def photo(path, north=0.0, east=0.0, heading=0.0, sites=(SITE,), tags=("position", "height", "heading")):
    view = View.of((north, east, -HEIGHT), np.eye(3), (0, -90, heading), SIZE, lens_fov(24, 4 / 3))
    picture, exif, place = np.full((*SIZE[::-1], 3), (60, 140, 60), np.uint8), Image.Exif(), HOME.locate(north, east)
    for corners in sites:
        cv2.fillPoly(picture, [transform(view.from_ground(0), corners).round().astype(np.int32)], (230, 30, 30))
    exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = 24
    if "position" in tags:
        lat, lon = ((int(value), 0, value % 1 * 3600) for value in (-place.lat, place.lon))
        exif.get_ifd(IFD.GPSInfo).update(
            {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: lat, GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: lon}
        )
    xmp = f'drone-dji:RelativeAltitude="+{HEIGHT}" ' * ("height" in tags)
    xmp += f'drone-dji:GimbalPitchDegree="-90" drone-dji:GimbalYawDegree="{heading}"' * ("heading" in tags)
    Image.fromarray(picture).save(path, exif=exif, xmp=f"<x {xmp}/>".encode())
    return path


def survey(model, out, *arguments):
    done = alight("survey", *arguments, "--out", out, "--model", model, "--set=engine=onnx")
    assert done.returncode == 0, done.stderr
    return json.loads((out / "sites.geojson").read_text())["features"]


def in_metres(feature):
    return shapely.Polygon([HOME.local(lat, lon) for lon, lat in feature["geometry"]["coordinates"][0]])


def test_overlapping_views_give_one_polygon_in_the_right_place(model, tmp_path):
    names = "=cmd|calc.jpg", "<script>alert(1)<script>.jpg", "c.jpg"
    for name, east, heading in zip(names, (-32, 2, 30), (0, 125, 180), strict=True):
        photo(tmp_path / name, 3, east, heading)
    (feature,) = survey(model, out := tmp_path / "out", *(tmp_path / name for name in names))
    assert in_metres(feature).hausdorff_distance(shapely.Polygon(SITE)) < 1
    assert shapely.is_ccw(shapely.linearrings(feature["geometry"]["coordinates"][0]))
    found = feature["properties"]
    assert (found["label"], found["area"], found["sources"]) == (
        "construction_site",
        pytest.approx(600, rel=0.05),
        list(names),
    )
    (row,) = csv.DictReader((out / "sites.csv").open(encoding="utf-8-sig"))
    assert (row["sources"][:5], float(row["lat"])) == ("'=cmd", pytest.approx(HOME.lat, abs=1e-4))
    page = (out / "report.html").read_text()
    assert (
        "<script" in page,
        "&lt;script" in page,
        "http:" in page or "https:" in page,
        "data:image/jpeg" in page,
    ) == (False, True, False, True)


@needs("ogrinfo")
def test_gdal_reads_it(model, tmp_path):
    survey(model, tmp_path / "out", photo(tmp_path / "a.jpg"))
    query = ["-spat", "151.19", "-33.91", "151.21", "-33.89"]
    report = subprocess.check_output(["ogrinfo", "-al", "-so", *query, tmp_path / "out" / "sites.geojson"], text=True)
    assert all(part in report for part in ("Geometry: Polygon", "Feature Count: 1", "WGS 84", "Extent: (151.1998"))


def test_missing_tags(model, tmp_path):
    (circle,) = survey(
        model, out := tmp_path / "out", photo(tmp_path / "a.jpg", 5, 12, 70, tags=("position", "height"))
    )
    assert in_metres(circle).contains(shapely.Polygon(SITE))
    assert (circle["properties"]["located"], circle["properties"]["area"]) == ("circle", pytest.approx(600, rel=0.05))
    lacking = photo(tmp_path / "b.jpg", tags=("position", "heading")), photo(tmp_path / "c.jpg", tags=())
    assert survey(model, out, *lacking) == []
    rows = [
        (row["sources"], row["located"], row["label"])
        for row in csv.DictReader((out / "sites.csv").open(encoding="utf-8-sig"))
    ]
    assert rows == [("b.jpg", "no: no height", "construction_site"), ("c.jpg", "no: no position", "construction_site")]
    (placed,) = survey(model, out, *lacking, "--height", HEIGHT)
    assert in_metres(placed).hausdorff_distance(shapely.Polygon(SITE)) < 1
    assert "c.jpg" in (out / "report.html").read_text()


def test_new_sites_are_marked(model, tmp_path):
    survey(model, first := tmp_path / "first", photo(tmp_path / "a.jpg"))
    later = photo(tmp_path / "b.jpg", 1, 5, 10, (SITE + 1, SITE / 3 + (0, 28)))
    assert [each["properties"]["new"] for each in survey(model, tmp_path / "out", later, "--earlier", first)] == [
        False,
        True,
    ]
    assert "overwrite" in alight("survey", later, "--out", first, "--earlier", first).stderr
    assert (
        "not the sites.geojson" in alight("survey", later, "--out", tmp_path, "--earlier", first / "sites.csv").stderr
    )


def test_a_video_with_its_subtitles(model, tmp_path):
    video, cues = open_video(tmp_path / "v.mp4", 2, SIZE), []
    for second in range(4):
        for _ in range(2):
            video.write(cv2.imread(str(photo(tmp_path / "a.png", 0, 20 * second - 30, 90, tags=()))))
        place = HOME.locate(0, 20 * second - 30)
        cues.append(
            f"00:00:0{second},000 --> 00:00:0{second + 1},000\n[focal_len: 240] "
            f"GPS ({place.lon:.7f}, {place.lat:.7f}, 9), H {HEIGHT}m, G.PRY (-90°, 0°, 90°)\n\n"
        )
    video.release()
    (tmp_path / "v.SRT").write_text("".join(cues), encoding="utf-8")
    (feature,) = survey(model, tmp_path / "out", tmp_path / "v.mp4")
    assert in_metres(feature).hausdorff_distance(shapely.Polygon(SITE)) < 1
    assert feature["properties"]["sources"] == [f"v.mp4 at {second} s" for second in range(4)]


def test_a_park_has_no_building_site(data, tmp_path):
    assert alight("survey", data / "flights" / "brighton-beach", "--out", tmp_path).returncode == 0
    assert "construction_site" not in (tmp_path / "sites.geojson").read_text()
    assert "<b>18</b>" in (tmp_path / "report.html").read_text()
