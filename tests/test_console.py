"""The console, in headless Chromium."""

import asyncio
import contextlib
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from alight.cli.draw import open_video
from alight.console import pool
from alight.engines.bundle import CHECK_PICTURE, SHIPPED
from alight.errors import UserError
from alight.links import bus
from tools.labels.examples import training_examples
from tools.recipe import open_job

from .product import ALIGHT, ROOT, Running, wait_for

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
KEY = "a key for the console"
expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    opened, errors, addresses = browser.new_page(viewport={"width": 1080, "height": 760}), [], set()
    opened.on("pageerror", lambda error: errors.append(error))
    opened.on("request", lambda request: addresses.add(request.url))
    yield opened
    opened.close()
    assert not errors
    assert all(each.startswith("http://127.0.0.1:") for each in addresses)


@contextlib.contextmanager
def serving(*command):
    with subprocess.Popen(
        [*ALIGHT, *map(str, command), "--set=console.listen=127.0.0.1:0"],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            process.terminate()


def hold(page, button, milliseconds=1300):
    expect(page.locator(button)).to_be_enabled()
    page.hover(button)
    page.mouse.down()
    page.wait_for_timeout(milliseconds)
    page.mouse.up()


def on_screen(page, x, y):
    """For a frame of 640x360."""
    area = page.locator("#video").bounding_box()
    zoom = min(area["width"] / 640, area["height"] / 360)
    return area["x"] + area["width"] / 2 + (x - 320) * zoom, area["y"] + area["height"] / 2 + (y - 180) * zoom


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()


def colours(page, canvas):
    picture = cv2.imdecode(np.frombuffer(page.locator(canvas).screenshot(), np.uint8), cv2.IMREAD_COLOR)
    return {tuple(each) for each in picture[..., ::-1].reshape(-1, 3)[::3].tolist()}


def test_watching_the_demo(page, tmp_path):
    with serving("demo", "--out", tmp_path) as address:
        page.goto(address)
        expect(page.locator("#toasts")).to_contain_text(
            re.compile(r"Crowd below or ahead\d\d:\d\d:\d\d · 47\.39\d+, 8\.54")
        )
        expect(page.locator("#state")).to_have_text("Approaching")
        expect(page.locator("#reason")).to_have_text("Safe place found")
        expect(page.locator("#stale")).to_be_hidden()
        assert len(colours(page, "#video")) > 1000
        assert {(108, 196, 122), (255, 212, 0), (18, 73, 184), (11, 110, 54)} <= colours(page, "#map")


def test_following_landing_cancelling_and_losing_the_daemon(page):
    with (
        Running("--camera=sim", "--set=control=true", "--set=sim.seed=54", "--set=camera.fov=110") as daemon,
        serving("console", f"--connect={daemon.address}") as address,
    ):
        page.goto(address)
        expect(page.locator("#stale")).to_be_hidden()
        wanted = wait_for(lambda: daemon.all("detections", frame=12), "people")[0]["objects"][0]
        page.mouse.click(*on_screen(page, *np.reshape(wanted["box"], (2, 2)).mean(0)))
        expect(page.locator("#toasts")).to_contain_text(
            f"Following track {daemon.wait('gimbal', mode='follow')['track']}"
        )
        page.click("#unfollow")
        daemon.wait("gimbal", mode="released")

        hold(page, "#land", 200)
        page.wait_for_timeout(1200)
        assert not daemon.all("landing")
        hold(page, "#land")
        daemon.wait("landing", state="search")
        hold(page, "#cancel")
        expect(page.locator("#state")).to_have_text("Cancelled")

        daemon.signal(signal.SIGSTOP)
        expect(page.locator("#stale")).to_contain_text("s old")
        expect(page.locator("#health")).to_have_text("No link to the aircraft")
        expect(page.locator("#land")).to_be_disabled()
        daemon.signal(signal.SIGCONT)
        expect(page.locator("#stale")).to_be_hidden()


def test_correcting_a_frame_whose_names_hold_html(page, tmp_path):
    label, name = "<img src=x onerror=alert(1)>", "<b id=evil>.mp4"
    shutil.copytree(SHIPPED / "ground", model := tmp_path / "model")
    (model / "manifest.toml").write_text((model / "manifest.toml").read_text().replace('"person"', f'"{label}"'))
    picture, video = (
        cv2.resize(cv2.imread(str(model / CHECK_PICTURE)), (640, 360)),
        open_video(tmp_path / name, 4, (640, 360)),
    )
    for _ in range(400):
        video.write(picture)
    video.release()
    with (
        Running("--camera", tmp_path / name, "--model", model) as daemon,
        serving("console", f"--connect={daemon.address}", f"--set=console.pool={tmp_path}/pool") as address,
    ):
        page.goto(address)
        expect(page.locator("#caption")).to_contain_text(name)
        page.click("#correct")
        objects = daemon.all("detections")[-1]["objects"]
        page.mouse.click(*on_screen(page, *np.reshape(objects[0]["box"], (2, 2)).mean(0)))
        expect(page.locator("#label")).to_have_value(label)
        page.click("#remove")
        page.select_option("#label", "vehicle")
        drag(page, (10, 10), (50, 40))
        drag(page, (50, 40), (70, 60))
        page.click("#save")
        expect(page.locator("#toasts")).to_contain_text("Stored")
        assert page.locator("img, #evil").count() == 0
    (tmp_path / "recipe.toml").write_text(f'[sources]\n"pool/ground" = {{}}\n[classes]\n"{label}" = "person"')
    ((example,),) = training_examples(open_job(tmp_path / "recipe.toml")).values()
    assert (example.boxes[:, 4] == 0).sum() == len(objects) - 1
    np.testing.assert_allclose(example.boxes[-1], (10, 10, 70, 60, 1), atol=1)
    assert cv2.absdiff(example.picture(), picture).mean() < 5


def test_a_replay_can_be_paused_and_sought(page):
    with serving("replay", ROOT / "tests" / "samples" / "format-1.mcap") as address:
        page.goto(address)
        expect(page.locator("#state")).to_have_text("Cancelled")
        expect(page.locator("#land")).to_be_hidden()
        page.click("#pause")
        expect(page.locator("#pause")).to_have_text("Play")
        page.locator("#seek").fill("0.3")
        expect(page.locator("#state")).to_have_text("Not landing")


def test_a_format_1_landing_plays_to_its_end(page):
    with serving("replay", ROOT / "tests" / "samples" / "format-1-landing.mcap", "--speed=8") as address:
        page.goto(address)
        expect(page.locator("#state")).to_have_text("Landed")


def test_the_key_is_asked_for(page):
    with (
        Running("--camera=sim") as daemon,
        serving("console", f"--connect={daemon.address}", f"--set=console.key={KEY}") as address,
    ):
        page.goto(address)
        for key in "a guess", KEY:
            expect(page.locator("#login")).to_be_visible()
            expect(page.locator("#fps")).to_have_text("–")  # noqa: RUF001
            page.fill("#key", key)
            page.keyboard.press("Enter")
        expect(page.locator("#stale")).to_be_hidden()


def test_other_pages_get_nothing_and_video_is_made_only_for_a_viewer():
    async def visit(address, previews):
        async with aiohttp.ClientSession() as session:
            for headers in (
                {},
                {"Origin": "http://example.test"},
                {"Origin": "http://example.test", "Host": "example.test"},
            ):
                with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                    await session.ws_connect(f"{address}link", headers=headers)
            assert "frame-ancestors 'none'" in (await session.get(address)).headers["Content-Security-Policy"]
            assert not previews()
            async with session.ws_connect(f"{address}link", origin=address[:-1]) as link:
                await link.send_str("")
                seen = []
                while sum(each["topic"] == "status" for each in seen) < 4:
                    seen += await link.receive_json()
                assert sum(each["topic"] == "preview" for each in seen) == 1  # it never said that it had drawn one
                await link.send_json({"request": "land", "clock": seen[-1]["clock"] - 10})
                while seen[-1]["topic"] != "answer":
                    seen += [each for each in await link.receive_json() if each["topic"] == "answer"]
                assert "held up" in seen[-1]["reason"]
                assert previews()

    with (
        Running("--camera=sim") as daemon,
        serving("console", f"--connect={daemon.address}") as address,
        bus.subscriber(daemon.address, None) as everything,
    ):

        def previews():
            return sum(everything.recv().startswith(b"preview ") for _ in iter(lambda: everything.poll(0), 0))

        everything.subscribe("")
        daemon.wait("detections", frame=10)
        with ThreadPoolExecutor() as apart:  # Playwright has this thread's event loop
            apart.submit(asyncio.run, visit(address, previews)).result()
        wait_for(lambda: everything.poll(1000) and not previews(), "the video stop")


def sample(picture, *boxes):
    return pool.Sample(
        "ground", cv2.imencode(".jpg", picture)[1].tobytes(), [pool.Label("person", box) for box in boxes]
    )


def test_the_pool_drops_near_duplicates_but_no_new_label(tmp_path):
    picture, box, other = (
        cv2.imread(str(SHIPPED / "ground" / CHECK_PICTURE)),
        (0.1, 0.1, 0.2, 0.3),
        (0.6, 0.6, 0.7, 0.8),
    )
    samples = (
        sample(picture, other),
        sample(picture, box),
        sample(picture + 2, box),
        sample(picture + 3, other),
        sample(picture[::-1], box),
    )
    outcomes = [(pool.add(tmp_path, each)[:3], len(list(tmp_path.glob("ground/*.xml")))) for each in samples]
    assert outcomes == [("Sto", 1), ("Sto", 1), ("Not", 1), ("Sto", 2), ("Sto", 3)]
    with pytest.raises(UserError, match="not a JPEG"):
        pool.add(tmp_path, pool.Sample("ground", b"GIF89a", []))
