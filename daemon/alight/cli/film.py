"""The demo's video: the camera's view beside the map. It is drawn from the daemon's messages, as the console is."""

import threading

import cv2
import msgspec
import numpy as np

from ..arrays import Array
from ..landing.chart import LEVELS
from ..links import bus
from ..messages import Chart, Preview
from ..perception.motion import transform
from ..sim.live import FPS
from ..storage import Outputs
from . import draw

VIEW = (854, 480)
MAP = 480
BAR = 44
INSET = (384, 216)
INSET_SECONDS = 0.6
SIZE = VIEW[0] + MAP, VIEW[1] + BAR
MAP_METRES = 56.0
GROUNDS = np.array([(48, 44, 42), (62, 62, 130), (130, 160, 170), (90, 160, 80)], np.uint8)  # for the chart's levels


def _decode(content: bytes, flags: int = cv2.IMREAD_COLOR) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), flags))


def _annotated(preview: Preview, size: tuple[int, int]) -> Array:
    picture = cv2.resize(_decode(preview.data), size, interpolation=cv2.INTER_AREA)
    return draw.annotate(picture, preview.found, ["crowd"] if preview.found.crowd.present else [])


def _map(chart: Chart | None, colour: draw.Colour) -> Array:
    if chart is None:
        return np.full((MAP, MAP, 3), GROUNDS[0], np.uint8)
    here = chart.aircraft
    zoom = MAP / MAP_METRES
    to_map = np.array([[0, zoom, MAP / 2 - here[1] * zoom], [-zoom, 0, MAP / 2 + here[0] * zoom], [0, 0, 1]])

    def pixel(place: tuple[float, ...]) -> list[int]:
        return [round(value) for value in transform(to_map, np.array([place]))[0]]

    cells = GROUNDS[_decode(chart.ground, cv2.IMREAD_GRAYSCALE) // LEVELS[1]]
    to_world = np.array([[0, chart.cell, chart.corner[0]], [chart.cell, 0, chart.corner[1]], [0, 0, 1]])
    picture: Array = cv2.warpAffine(cells, (to_map @ to_world)[:2], (MAP, MAP), borderValue=GROUNDS[0].tolist())
    people = [(pixel(each[:2]), pixel(each[2:])) for each in chart.people]
    tinted = picture.copy()
    for start, end in people:
        cv2.line(tinted, start, end, draw.DANGER, round(2 * chart.keep_out * zoom))
    picture = cv2.addWeighted(picture, 0.6, tinted, 0.4, 0)
    for start, _ in people:
        cv2.circle(picture, start, 3, draw.PERSON, -1, cv2.LINE_AA)
    if chart.site:
        cv2.circle(picture, pixel(chart.site), round(chart.clearance * zoom), colour, 2, cv2.LINE_AA)
    cv2.drawMarker(picture, pixel(here), draw.WHITE, cv2.MARKER_TILTED_CROSS, 12, 2, cv2.LINE_AA)
    draw.text(picture, "green: landable   red: keep out   grey: unseen", (10, 22))
    return picture


def _compose(ground: Preview, sky: Preview | None, doing: str) -> Array:
    chart = ground.chart
    camera = _annotated(ground, VIEW)
    bar = np.full((BAR, VIEW[0] + MAP, 3), draw.PANEL, np.uint8)
    colour = draw.DANGER if chart and chart.site_problem else draw.SAFE
    if chart and chart.site_outline:
        ring = np.multiply(chart.site_outline, VIEW[0] / ground.found.size[0]).astype(np.int32)
        cv2.polylines(camera, [ring], True, colour, 2, cv2.LINE_AA)
    if sky and ground.clock - sky.clock < INSET_SECONDS:
        camera[-INSET[1] :, : INSET[0]] = _annotated(sky, INSET)
        draw.text(camera, "sky camera", (6, VIEW[1] - 8), size=0.4)
    draw.text(bar, doing, (14, 29), draw.WHITE, 0.7)
    if chart and chart.height is not None:
        draw.text(bar, f"height {chart.height:.1f} m", (VIEW[0] + 14, 29), draw.WHITE, 0.7)
    return np.vstack([np.hstack([camera, _map(chart, colour)]), bar])


class Film:
    def __init__(self, outputs: Outputs, name: str) -> None:
        self._video = draw.Video(outputs, name, FPS, SIZE)
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, address: str, key: str | None) -> None:
        self._thread = threading.Thread(target=self._record, args=(address, key), daemon=True, name="film")
        self._thread.start()

    def _record(self, address: str, key: str | None) -> None:
        sky = None
        doing = "watching"
        written = None
        for message in bus.subscribe(address, key, ["preview", "landing"], 200):
            if message is None:
                if self._closing.is_set():
                    return
            elif message["topic"] == "landing":
                doing = f"{message['state']}: {message['reason']}"
            elif (preview := msgspec.convert(message, Preview)).found.camera == "sky":
                sky = preview
            else:
                picture = _compose(preview, sky, doing)
                written = written or preview.clock - 1 / FPS
                while written < preview.clock - 0.5 / FPS:  # so that it plays in real time
                    self._video.write(picture)
                    written += 1 / FPS

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
        self._video.close()
