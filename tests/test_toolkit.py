"""The training tools, run as the docs give them. They need `pip install '.[train]'`."""

import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from alight.perception.crowd_network import SMOOTHING, grad_cam
from tools.gate import compare

from .product import ROOT, Running, alight, free_port, wait_for

torch = pytest.importorskip("torch", reason="PyTorch is not installed: `make test-tools` installs it")
OBJECT = "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
QUICK = ["--set=crop=128", "--set=batch=4", "--set=sources.pictures.across=[280, 360]"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Orange cones on grass, labelled as by LabelImg, and the recipe from the docs."""
    top, rng = tmp_path_factory.mktemp("site"), np.random.default_rng(0)
    (top / "pictures").mkdir()
    for index in range(30):
        picture, things = rng.integers((20, 90, 30), (70, 150, 80), (192, 320, 3)).astype(np.uint8), ""
        for x, y in zip(range(30, 300, 90) + rng.integers(0, 50, 3), rng.integers(20, 170, 3), strict=True):
            cv2.fillConvexPoly(picture, np.array([(x, y - 10), (x - 8, y + 10), (x + 8, y + 10)]), (0, 120, 255))
            things += OBJECT.format("Cone", x - 8, y - 10, x + 8, y + 10)
        cv2.imwrite(str(top / "pictures" / f"DJI {index}.JPG"), picture)
        (top / "pictures" / f"DJI {index}.xml").write_text(f"<annotation>{things}</annotation>")
    recipe = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "training.md").read_text(), re.DOTALL)[1]
    (top / "site.toml").write_text(recipe + "\n[sizes]\ndefault = { input = [320, 192] }\n")
    return top


def start(folder, *command):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", *command], cwd=folder, env=environment, **pipes)


def finish(process, status=0):
    out, errors = process.communicate()
    assert process.returncode == status, errors
    return out


def tool(folder, name, *options, status=0):
    return finish(start(folder, f"tools.{name}", "site.toml", *QUICK, *options), status)


@pytest.mark.timeout(600)
def test_labelimg_files_become_a_model_that_alight_runs(folder):
    assert "cone" in tool(folder, "check")
    checkpoint = folder / "runs" / "site" / "checkpoint.pt"
    with start(folder, "tools.train", "site.toml", *QUICK) as first:
        wait_for(checkpoint.exists, "a checkpoint", 200)
        first.kill()
    before = torch.load(checkpoint)
    tool(folder, "train", f"--set=minutes={(before['seconds'] + 5) / 60}")
    after = torch.load(checkpoint)
    assert before["step"] < after["step"] < 1.6 * before["step"]

    bundle = tool(folder, "export").strip()
    assert "INT8 loses" in (folder / bundle / "card.md").read_text()
    assert json.loads(tool(folder, "evaluate"))["pictures held out"]["cone_ap50"] > 80
    with Running("--camera", folder / "pictures", "--model", folder / bundle) as daemon:
        assert [each["label"] for each in daemon.wait("detections")["objects"]] == ["cone"] * 3
    assert alight("sim", "--model", folder / bundle).returncode == 2
    assert "landing: model locates nobody" in tool(folder, "gate", status=1)


def test_two_machines_train_one_model_from_a_teacher(folder):
    options = ['--set=labels=["person", "vehicle"]', "--set=classes.cone=person", "--set=minutes=0.05", *QUICK]
    options += ["--set=teacher.checkpoint=ground", "--set=losses.graph=1", "--set=augment.mosaic=0.5"]
    meeting = ["--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    for process in [
        start(folder, "torch.distributed.run", *meeting, f"--node-rank={rank}", "-m", "tools.train", "site.toml", *more)
        for rank in (0, 1)
        for more in [[*options, f"--out=machine-{rank}"]]
    ]:
        finish(process)
    saved = torch.load(folder / "machine-0" / "checkpoint.pt")
    assert saved["step"] > 0
    assert saved["has_terrain"]
    assert all(each.isfinite().all() for each in saved["weights"].values())
    assert not (folder / "machine-1").exists()


def test_the_board_computes_grad_cam_without_a_backward_pass():
    from tools.networks.crowd import CrowdFcn

    torch.manual_seed(1)
    network, kept = CrowdFcn().eval(), []
    network.features.register_forward_hook(lambda *call: kept.append(call[2]))
    outputs = network(torch.rand(1, 3, 128, 128) * 40)
    (gradient,) = torch.autograd.grad(outputs["crowd"], kept)
    heat = (gradient.mean((2, 3), keepdim=True) * kept[0]).sum(1)[0].relu().detach().numpy()
    heat = cv2.GaussianBlur(heat, (0, 0), SMOOTHING)
    np.testing.assert_allclose(grad_cam(outputs["evidence"][0, 0].detach().numpy()), heat / heat.max(), atol=1e-4)


@pytest.mark.parametrize(
    ("measure", "old", "new", "worse"),
    [
        ("person_ap50", 40, 39.6, False),
        ("person_ap50", 40, 39.0, True),
        ("person_ap50", 40, None, True),
        ("a_track_changes", 2, 0, False),
        ("a_track_changes", 2, 5, True),
        ("milliseconds", 5, 5.3, False),
        ("milliseconds", 5, 6, True),
    ],
)
def test_the_gate_fails_on_a_regression_alone(measure, old, new, worse):
    (row,) = compare({"set": {measure: old}}, {"set": {measure: new}}, "default")
    assert row.worse == worse


@pytest.mark.parametrize(("page", "name"), [("surveys", "pictures"), ("console", "ground")])
def test_the_docs_recipes_for_sites_and_the_pool_train(tmp_path, page, name):
    recipe = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.DOTALL)[1]
    (tmp_path / "site.toml").write_text(recipe)
    shutil.copytree(ROOT / "tests" / "samples" / "feedback-1", tmp_path / name)
    if page == "surveys":
        (labels,) = (tmp_path / name).glob("*.xml")
        labels.write_text(labels.read_text().replace("person", "Construction site"))
    finish(start(tmp_path, "tools.train", "site.toml", "--set=minutes=0.02", "--set=batch=2"))
    saved = torch.load(tmp_path / "runs" / "site" / "checkpoint.pt")
    assert (saved["step"] > 0, saved["settled"], saved["has_terrain"]) == (True, "whole", page == "console")
