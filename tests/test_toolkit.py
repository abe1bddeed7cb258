"""The training tools, run as the docs give them. They need `pip install '.[train]'`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from alight.errors import UserError
from alight.labels import GROUND_KINDS
from alight.perception.crowd_network import SMOOTHING, grad_cam
from alight.sim.ground import draw_park
from tools.gate import compare
from tools.labels import kinds
from tools.labels.examples import IGNORE, UNKNOWN
from tools.prepare import drawn, folders, green_water
from tools.recipe import CHECKPOINTS, open_job
from tools.training.light import hue_turn

from .product import ROOT, Running, alight, free_port, wait_for

torch = pytest.importorskip("torch", reason="PyTorch is not installed: `make test-tools` installs it")
OBJECT = "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
QUICK = ["--set=crop=128", "--set=batch=4", "--set=sources.pictures.across=[280, 360]"]
RECIPES = ROOT / "tools" / "recipes"
MOST_MULTIPLY_ADDS = 450e6  # at the default size
MOST_ACTIVATION = 32_000  # half of what FP16 holds
PARK_VIEWS = 8
SLIM_RECIPE = """
network = "mobilenet-slim"
ground_kinds = 8
start = "runs/slim/start.pt"
minutes = 0.02
crop = 128
batch = 2
neck = { widths = [16, 40, 48], unfold = true }
sources.parks = { across = [400, 640], nadir = true }
sizes.default = { input = [320, 192] }
"""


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


@pytest.fixture(scope="module")
def parks(tmp_path_factory) -> Path:
    """Labelled views of a drawn park, a slim recipe, and the first weights that tools.shrink makes for it."""
    top = tmp_path_factory.mktemp("parks")
    ground = draw_park(drawn.FIRST_SEED)
    rng = np.random.default_rng(0)
    for index in range(PARK_VIEWS):
        folders.write(top / "parks", str(index), *drawn.labelled_view(ground, rng))
    (top / "slim.toml").write_text(SLIM_RECIPE)
    finish(start(top, "tools.shrink", "slim.toml"))
    return top


def restored(path: Path):
    from tools.networks import checkpoints

    return checkpoints.restore(checkpoints.read(path)).eval()


def park_pictures(parks: Path):
    """The views as a batch, cut to a height that the networks take."""
    pictures = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(parks.glob("parks/images/*"))]
    return torch.from_numpy(np.stack(pictures)[:, :352])


def test_a_shrunk_network_sees_the_ground_as_the_wide_one_does(parks: Path) -> None:
    from tools.networks.layers import four_kinds

    pictures = park_pictures(parks)
    with torch.no_grad():
        wide = restored(CHECKPOINTS / "ground.pt").see(pictures)["terrain"]
        slim = restored(parks / "runs/slim/start.pt").see(pictures)["terrain"]
    assert slim.shape[1] == len(GROUND_KINDS)
    assert (four_kinds(slim).argmax(1) == wide.argmax(1)).float().mean() > 0.85


def test_shrinking_refuses_a_recipe_for_another_network(parks: Path) -> None:
    process = start(parks, "tools.shrink", "slim.toml", "--set=network=mobilenet", "--out=refused")
    _, errors = process.communicate()
    assert process.returncode == 2
    assert "a mobilenet-slim recipe" in errors
    assert not (parks / "refused").exists()


@pytest.mark.parametrize("settle", [True, False])
def test_settling_keeps_the_batch_statistics_and_the_first_layer(parks: Path, settle: bool) -> None:
    out = f"settle-{settle}"
    finish(start(parks, "tools.train", "slim.toml", f"--set=settle={json.dumps(settle)}", f"--out={out}"))
    before = torch.load(parks / "runs/slim/start.pt")["weights"]
    after = torch.load(parks / out / "checkpoint.pt")["weights"]
    for name in "backbone.stem.conv.weight", "mix8.bn.running_mean":
        assert torch.equal(before[name], after[name]) == settle
    assert not torch.equal(before["heat.weight"], after["heat.weight"])


def test_a_network_keeps_what_it_learnt_when_its_statistics_are_freed(parks: Path) -> None:
    from tools.networks import checkpoints

    network = checkpoints.restore(checkpoints.read(CHECKPOINTS / "ground.pt"))
    pictures = park_pictures(parks)
    with torch.no_grad():
        before = network.eval().see(pictures)
        network.measure_statistics(pictures, network)
        stored = network.eval().see(pictures)
        live = network.train().see(pictures)
    for name, output in before.items():
        torch.testing.assert_close(stored[name], output, atol=0.01, rtol=0)
        torch.testing.assert_close(live[name], output, atol=0.1, rtol=0)


@pytest.mark.timeout(600)
def test_eight_ground_kinds_export_as_a_bundle_that_alight_runs(parks: Path) -> None:
    bundle = finish(start(parks, "tools.export", "slim.toml", "--checkpoint=runs/slim/start.pt")).strip()
    for engine in "tflite", "onnx":
        options = "--model", parks / bundle, f"--set=engine={engine}", "--out", parks / engine
        assert alight("analyze", parks / "parks/images/0.jpg", *options).returncode == 0
        assert (parks / engine / "0.risk.png").exists()


def test_the_slim_recipe_stays_within_its_multiply_adds() -> None:
    from torch.utils.flop_counter import FlopCounterMode

    from tools.networks import checkpoints

    recipe = open_job(RECIPES / "ground-slim.toml").recipe
    width, height = recipe.sizes["default"].input
    with FlopCounterMode(display=False) as counter:
        checkpoints.build(checkpoints.shape(recipe)).eval()(torch.zeros(1, 3, height, width))
    assert counter.get_total_flops() / 2 <= MOST_MULTIPLY_ADDS


def test_the_slim_checkpoint_has_its_recipes_shape_and_fits_fp16(parks: Path) -> None:
    from tools.networks import checkpoints

    saved = checkpoints.read(CHECKPOINTS / "ground-slim.pt")
    shape = checkpoints.shape(open_job(RECIPES / "ground-slim.toml").recipe)
    assert {key: saved[key] for key in shape} == shape
    network = checkpoints.restore(saved).eval()
    peaks = []
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d | torch.nn.Conv2d | torch.nn.ConvTranspose2d):
            layer.register_forward_hook(lambda layer, inputs, output: peaks.append(output.abs().max()))
    pictures = park_pictures(parks)
    harsh = torch.randint(2, pictures[:1].shape, dtype=torch.uint8) * 255
    with torch.no_grad():
        network.see(torch.cat([pictures, harsh]))
    assert max(peaks) < MOST_ACTIVATION


def test_the_teacher_trains_on_the_same_crops_as_its_pupil() -> None:
    teacher = open_job(RECIPES / "ground-teacher.toml").recipe
    pupil = open_job(RECIPES / "ground-slim.toml").recipe
    assert teacher.sources == pupil.sources
    assert teacher.augment == pupil.augment


def test_shrinking_picks_no_channel_that_another_explains() -> None:
    from tools.shrink import best_channels

    torch.manual_seed(0)
    loud, quiet = torch.randn(2, 4, 1, 8, 8)
    features = torch.cat([3 * loud, -3 * loud, quiet], 1)
    first, second = best_channels(features, torch.ones(3), 2).tolist()
    assert first in (0, 1)
    assert second == 2


def test_four_kinds_split_into_eight_and_sum_back() -> None:
    from tools.networks.layers import four_kinds
    from tools.shrink import eight_kinds

    logits = torch.randn(2, 4, 3, 3)
    torch.testing.assert_close(four_kinds(eight_kinds(logits)), logits)


@pytest.mark.parametrize(
    ("allowed", "chance"),
    [(kinds.ROAD, 0.4), (kinds.PAVED | kinds.ROAD, 0.7), (kinds.GRASS, 0.05), (UNKNOWN, 1.0)],
)
def test_a_set_of_kinds_costs_only_the_chance_outside_it(allowed: int, chance: float) -> None:
    from tools.training.losses import set_error

    chances = torch.tensor([0.05, 0.05, 0.3, 0.4, 0.05, 0.05, 0.05, 0.05])
    error = set_error(chances.log().reshape(1, -1, 1, 1), torch.tensor([[[allowed]]], dtype=torch.uint8))
    assert (-error).exp().item() == pytest.approx(chance)


def test_a_four_kind_mask_teaches_only_what_it_knows() -> None:
    grass, bare, road, obstacle, unknown = kinds.from_terrain(np.array([0, 1, 2, 3, UNKNOWN], np.uint8))
    assert grass == kinds.GRASS
    assert bare == kinds.BARE | kinds.PAVED
    assert road == kinds.ROAD
    assert obstacle == kinds.ROOF | kinds.WATER | kinds.TREES | kinds.OBSTACLE
    assert unknown == UNKNOWN


def test_an_echo_has_the_targets_of_the_mirrored_crop() -> None:
    from tools.training.batches import box_targets
    from tools.training.crops import Crop
    from tools.training.echo import DELAY, echoed

    def batch_of(crop: Crop) -> dict:
        arrays = box_targets(crop) | {"picture": crop.picture, "boxes": crop.boxes}
        return {name: torch.from_numpy(each.copy())[None] for name, each in arrays.items()}

    rng = np.random.default_rng(0)
    picture = rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
    ground = rng.integers(1, 256, size=(8, 8), dtype=np.uint8)
    crop = Crop(picture, np.float32([(5, 9, 16, 30, 0), (41, 2, 50, 8, IGNORE)]), ground)
    mirror = Crop(picture[:, ::-1], np.float32([(48, 9, 59, 30, 0), (14, 2, 23, 8, IGNORE)]), ground[:, ::-1])
    *fresh, echo = echoed(batch_of(crop) for _ in range(DELAY + 1))
    torch.testing.assert_close(fresh, [batch_of(crop)] * (DELAY + 1))
    torch.testing.assert_close(echo, batch_of(mirror))


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muon_in_float_takes_the_steps_of_pytorchs_own(shape: tuple[int, int]) -> None:
    from tools.training.optimiser import FloatMuon

    torch.manual_seed(0)
    start = torch.randn(shape)
    gradients = torch.randn(3, *shape)
    moves = []
    for muon in torch.optim.Muon, FloatMuon:
        matrix = start.clone()
        optimiser = muon([matrix], lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
        for gradient in gradients:
            matrix.grad = gradient.clone()
            optimiser.step()
        moves.append(matrix - start)
    theirs, ours = moves
    assert (ours - theirs).norm() < 0.03 * theirs.norm()


def test_a_turn_of_hue_changes_colours_but_not_greys() -> None:
    third = hue_turn(120)
    np.testing.assert_allclose(third @ (90, 90, 90), (90, 90, 90))
    np.testing.assert_allclose(third @ (200, 0, 0), (0, 200, 0), atol=1e-9)


def test_green_water_is_still_water_and_the_shore_keeps_its_colour(tmp_path: Path) -> None:
    blue = 160, 90, 40
    picture = np.full((96, 128, 3), blue, np.uint8)
    dry = np.full(picture.shape[:2], kinds.PAVED, np.uint8)
    pond = dry.copy()
    pond[:, :64] = kinds.WATER
    pond[40:44, 20:24] = kinds.WATER | kinds.GRASS
    person = np.array([(100, 40, 110, 50, 0)])
    for source in green_water.SOURCES:
        folders.write(tmp_path / source, "dry", picture, person, dry)
    folders.write(tmp_path / "graz", "pond", picture, person, pond)

    finish(start(tmp_path, "tools.prepare.green_water", "."))
    copies = list(folders.masked_pictures(tmp_path / "green-water", kinds.KINDS_FOLDER))
    assert [path.stem for path, _ in copies] == ["pond-0", "pond-1"]
    for path, sets in copies:
        turned = cv2.imread(str(path))
        assert turned[42, 22].argmax() == 1  # green
        np.testing.assert_allclose(turned[10, 120], blue, atol=3)
        assert np.all(sets[:, :64] == kinds.WATER)
        assert np.all(sets[:, 64:] == kinds.PAVED)
        assert (tmp_path / "green-water/annotations" / f"{path.stem}.txt").read_text().startswith("100.0,40.0,")


def test_dronedeploy_ground_may_be_a_road_and_its_cars_get_boxes(tmp_path: Path) -> None:
    from tools.prepare import overhead

    ground = 160
    classes = np.full((60, 60), ground, np.uint8)
    classes[10:30, 20:30] = overhead.DRONEDEPLOY_CAR
    for part in "image-chips", "label-chips":
        (tmp_path / part).mkdir()
        cv2.imwrite(str(tmp_path / part / "chip.png"), classes)
    (chip,) = overhead.dronedeploy(tmp_path)
    assert chip.boxes.tolist() == [[20, 10, 30, 30, overhead.VEHICLE]]
    assert chip.sets[0, 0] == kinds.GRASS | kinds.BARE | kinds.PAVED | kinds.ROAD
    assert chip.sets[20, 25] == kinds.OBSTACLE


def test_pictures_with_unlabelled_people_are_no_empty_ground(tmp_path: Path) -> None:
    from tools.prepare import overhead

    cv2.imwrite(str(tmp_path / "lawn.jpg"), np.zeros((54, 96, 3), np.uint8))
    (view,) = overhead.teknofest(tmp_path)
    height, width = view.picture.shape[:2]
    assert view.boxes.tolist() == [[0, 0, width, height, IGNORE]]


def test_only_the_training_scenes_are_cut_into_tiles(tmp_path: Path) -> None:
    from tools.prepare import overhead

    for scene in *overhead.TRAINING_SCENES, "portugal-village":
        (tmp_path / scene).mkdir()
        cv2.imwrite(str(tmp_path / scene / "ground.jpg"), np.zeros((overhead.TILE + 1, overhead.TILE + 1, 3), np.uint8))
    tiles = list(overhead.scenes(tmp_path))
    assert {tile.name.rsplit("-", 2)[0] for tile in tiles} == set(overhead.TRAINING_SCENES)
    assert all(tile.picture.shape == (overhead.TILE, overhead.TILE, 3) for tile in tiles)


@pytest.mark.parametrize(
    ("chances", "known", "wanted"),
    [
        ({"grass": 0.9}, UNKNOWN, kinds.GRASS),
        ({"paved": 0.45, "road": 0.45}, UNKNOWN, kinds.PAVED | kinds.ROAD),
        ({}, UNKNOWN, UNKNOWN),
        ({"roof": 0.6, "road": 0.3}, kinds.BARE | kinds.ROAD, kinds.ROAD),
        ({"grass": 0.9}, kinds.WATER, kinds.WATER),
    ],
)
def test_the_terrain_teacher_names_every_likely_kind_that_a_label_allows(
    chances: dict[str, float], known: int, wanted: int
) -> None:
    from tools.prepare.terrain_teacher import likely_sets

    grid = torch.tensor([chances.get(kind, 0.01) for kind in GROUND_KINDS]).log().expand(2, 2, -1)
    assert np.all(likely_sets(grid, np.full((4, 4), known, np.uint8)) == wanted)


def test_only_a_checkpoint_that_knows_every_kind_stands_in_for_the_terrain_teacher() -> None:
    from tools.prepare.terrain_teacher import checkpoint_logits

    picture = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8)
    pictures = [("visdrone", "plain", picture), ("visdrone", "mirrored", cv2.flip(picture, 1))]
    logits = checkpoint_logits(iter(pictures), CHECKPOINTS / "ground-slim.pt")
    assert logits["plain"].shape == (44, 80, len(GROUND_KINDS))
    assert (logits["plain"] - logits["mirrored"].flip(1)).abs().mean() < 0.05
    with pytest.raises(UserError, match="has not learnt the 8 ground kinds"):
        checkpoint_logits(iter(pictures), CHECKPOINTS / "ground.pt")
