"""No command writes over a file that alight did not make."""

import os
import resource
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from alight.cli.draw import open_video
from alight.errors import UserError
from alight.storage import LEDGER, Outputs

from .product import ROOT, alight, needs

LOG = ROOT / "tests" / "samples" / "format-1.mcap"
SIZE = 320, 192
FRAMES = 4
CARD_BYTES = 16 << 20
OWN = b"the user's own"


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, (*SIZE[::-1], 3), np.uint8)


def photo(path, seed=0):
    path.write_bytes(cv2.imencode(path.suffix.lower(), noise(seed))[1].tobytes())
    return path


def film(path):
    video = open_video(path, 10, SIZE)
    for seed in range(FRAMES):
        video.write(noise(seed))
    video.release()
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LEDGER}


def analyze(*arguments):
    done = alight("analyze", *arguments, "--input-size", "small")
    assert done.returncode == 0, done.stderr


@pytest.fixture
def earlier(tmp_path):
    """An output of an earlier run."""
    Outputs(tmp_path / "out").write("a.jpg", b"first")
    return tmp_path / "out" / "a.jpg"


@pytest.fixture
def card(tmp_path):
    """A real exFAT filesystem."""
    image = tmp_path / "card.img"
    folder = tmp_path / "card"
    folder.mkdir()
    image.write_bytes(bytes(CARD_BYTES))
    subprocess.run(["mkfs.exfat", image], check=True, capture_output=True)
    mounted = subprocess.run(["mount", "-t", "exfat-fuse", "-o", "loop", image, folder], capture_output=True, text=True)
    if mounted.returncode:
        pytest.skip(f"cannot mount exFAT here: {mounted.stderr.strip()}")
    yield folder
    subprocess.run(["umount", folder], check=True)


def test_an_earlier_output_is_replaced_even_after_its_folder_is_copied(earlier, tmp_path):
    copy = shutil.copytree(earlier.parent, tmp_path / "copy")
    Outputs(copy).write("a.jpg", b"second")
    assert contents(copy) == {"a.jpg": b"second"}


def edit_in_place(path):
    before = path.stat()
    path.write_bytes(path.read_bytes().upper())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_with_another(path):
    path.unlink()
    path.write_bytes(OWN)


def link_to_the_same_bytes(path):
    path.symlink_to(path.rename(path.with_name("target")))


def link_to_nothing(path):
    path.unlink()
    path.symlink_to("target")


def replace_with_a_folder(path):
    path.unlink()
    path.mkdir()


def replace_with_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


def lose_the_ledger(path):
    path.with_name(LEDGER).unlink()


@pytest.mark.parametrize(
    "change",
    [
        edit_in_place,
        replace_with_another,
        link_to_the_same_bytes,
        link_to_nothing,
        replace_with_a_folder,
        replace_with_a_pipe,
        lose_the_ledger,
    ],
)
def test_what_the_user_leaves_in_an_outputs_place_stays(earlier, change):
    def files():
        statuses = {path.name: path.lstat() for path in earlier.parent.iterdir() if path.name != LEDGER}
        return {name: (each.st_ino, each.st_size, each.st_mtime_ns) for name, each in statuses.items()}

    change(earlier)
    before = files()
    outputs = Outputs(earlier.parent)
    assert outputs.free_name("a", ".jpg") == "a-2.jpg"
    with pytest.raises(UserError, match="will not overwrite"):
        outputs.write("a.jpg", b"second")
    assert files() == before


def test_a_hard_link_to_an_output_keeps_its_bytes(earlier):
    earlier.with_name("kept.jpg").hardlink_to(earlier)
    Outputs(earlier.parent).write("a.jpg", b"second")
    assert contents(earlier.parent) == {"a.jpg": b"second", "kept.jpg": b"first"}


def test_a_file_that_arrives_while_the_output_is_written_stays(tmp_path):
    def slow_text():
        yield "output"
        (tmp_path / "a.txt").write_bytes(OWN)

    with pytest.raises(UserError, match="will not overwrite"):
        Outputs(tmp_path).write_text("a.txt", slow_text())
    assert contents(tmp_path) == {"a.txt": OWN}


@pytest.mark.parametrize("name", ["two words\n.jpg", "100%41 é.jpg", os.fsdecode(b"\xff.jpg")], ids=ascii)
def test_an_output_with_an_odd_name_is_known_again(tmp_path, name):
    Outputs(tmp_path).write(name, b"first")
    assert Outputs(tmp_path).made(tmp_path / name)


def test_runs_that_share_a_folder_forget_nothing(tmp_path):
    one = Outputs(tmp_path)
    other = Outputs(tmp_path)
    one.write("a.jpg", b"a")
    other.write("b.jpg", b"b")
    assert [Outputs(tmp_path).made(tmp_path / name) for name in ("a.jpg", "b.jpg")] == [True, True]


def test_the_ledgers_name_is_no_exception(tmp_path):
    (tmp_path / LEDGER).write_bytes(OWN)
    with pytest.raises(UserError, match="will not overwrite"):
        Outputs(tmp_path)
    (tmp_path / LEDGER).unlink()
    (tmp_path / LEDGER).symlink_to("elsewhere")
    with pytest.raises(UserError, match="will not overwrite"):
        Outputs(tmp_path)


def test_analyze_keeps_files_that_are_not_among_its_inputs(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    own = dict.fromkeys(["a.jpg", "a.risk.png", "b.mp4", "b.risk.mp4"], OWN)
    for name in own:
        (out / name).write_bytes(OWN)
    analyze(photo(tmp_path / "a.png"), film(tmp_path / "b.avi"), "--out", out)
    assert own.items() <= contents(out).items()
    assert contents(out).keys() - own.keys() == {"a-2.jpg", "a-2.risk.png", "b-2.mp4", "b-2.risk.mp4"}
    assert cv2.VideoCapture(str(out / "b-2.risk.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == FRAMES


def test_two_inputs_of_one_stem_keep_their_outputs_on_a_second_run(tmp_path):
    out = tmp_path / "out"
    inputs = photo(tmp_path / "a.jpg", seed=1), photo(tmp_path / "a.png", seed=2)
    analyze(*inputs, "--out", out)
    first = contents(out)
    assert first.keys() == {"a.jpg", "a-2.jpg", "a.risk.png", "a-2.risk.png"}
    photo(inputs[1], seed=3)
    analyze(*inputs, "--out", out)
    second = contents(out)
    assert second.keys() == first.keys()
    assert second["a.jpg"] == first["a.jpg"]
    assert second["a-2.jpg"] != first["a-2.jpg"]


def test_an_earlier_output_that_is_now_an_input_stays(tmp_path):
    out = tmp_path / "out"
    analyze(photo(tmp_path / "a.png"), "--out", out)
    before = (out / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").symlink_to(out / "a.jpg")
    analyze(tmp_path / "a.jpg", "--out", out)
    assert (out / "a.jpg").read_bytes() == before
    assert (out / "a-2.jpg").is_file()
    assert "only alight's own outputs" in alight("analyze", out, "--out", out).stderr


def check_two_runs_in_place(folder, made):
    photo(folder / "DJI_0030.JPG")
    film(folder / "DJI_0031.MP4")
    originals = contents(folder)
    for _ in range(2):
        analyze(folder, "--out", folder)
        assert originals.items() <= contents(folder).items()
        assert contents(folder).keys() - originals.keys() == {*made, "DJI_0030.risk.png", "DJI_0031.risk.mp4"}


def test_a_folder_analysed_into_itself_twice(tmp_path):
    check_two_runs_in_place(tmp_path, ["DJI_0030.jpg", "DJI_0031.mp4"])


@needs("mkfs.exfat", "mount.exfat-fuse")
def test_a_card_that_ignores_case_analysed_into_itself_twice(card):
    check_two_runs_in_place(card, ["DJI_0030-2.jpg", "DJI_0031-2.mp4"])


@pytest.mark.parametrize("make, name", [(photo, "a.jpg"), (film, "a.mp4")])
def test_a_write_that_fails_is_reported_and_keeps_the_earlier_output(tmp_path, make, name):
    out = tmp_path / "out"
    Outputs(out).write(name, b"first")
    most_bytes = 4096

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    done = alight("analyze", make(tmp_path / name), "--out", out, preexec_fn=limit_files)
    assert done.returncode == 2
    assert str(out / name) in done.stderr
    assert contents(out)[name] == b"first"
    assert not [each for each in contents(out) if each.startswith(".")]


def test_survey_replaces_its_own_files_and_stops_at_an_edited_one(tmp_path):
    out = tmp_path / "out"
    for name in ("a.jpg", "b.jpg"):
        assert alight("survey", photo(tmp_path / name), "--out", out).returncode == 0
        assert name in (out / "report.html").read_text()
    (out / "report.html").write_bytes(OWN)
    before = contents(out)
    done = alight("survey", tmp_path / "a.jpg", "--out", out)
    assert done.returncode == 2
    assert f"will not overwrite {out / 'report.html'}" in done.stderr
    assert contents(out) == before


def test_a_report_replaces_only_a_report(tmp_path):
    for _ in range(2):
        assert alight("replay", LOG, "--report", "flight.html", cwd=tmp_path).returncode == 0
    (tmp_path / "DJI_0031.MP4").write_bytes(OWN)
    assert alight("replay", LOG, "--report", "DJI_0031.MP4", cwd=tmp_path).returncode == 2
    assert (tmp_path / "DJI_0031.MP4").read_bytes() == OWN
