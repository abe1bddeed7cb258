"""The demo's video: the camera's view beside the map that alight has built."""

import struct
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..config import Config
from ..daemon.vision import Vision
from ..links.shm import Slot
from ..perception.motion import transform
from ..records import Briefing, Sight
from ..sim.live import FPS
from ..world.groundmap import CELL, GRASS, MEMORY
from ..world.hazards import PERSON
from ..world.sites import CHOOSE_SURENESS
from . import draw

VIEW, MAP, BAR = (854, 480), 480, 44
INSET, INSET_SECONDS = (384, 216), 0.6
MAP_METRES = 56.0
UNKNOWN, UNSAFE, BARE_GROUND, LAWN = (48, 44, 42), (62, 62, 130), (130, 160, 170), (90, 160, 80)
CIRCLE = np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 40)), np.sin(turn)])


class Inset:
    """The sky camera's part. It is another process, so its picture goes through shared memory."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot

    def add(self, vision: Vision, sight: Sight, briefing: Briefing) -> None:
        picture = cv2.resize(vision.seen.frame.picture, INSET, interpolation=cv2.INTER_AREA)
        picture = draw.annotate(picture, sight.detections, [])
        draw.text(picture, "sky camera", (6, INSET[1] - 8), size=0.4)
        self._slot.write(struct.pack("d", sight.outlook.time) + picture.tobytes())

    def close(self) -> None:
        pass


class Film:
    def __init__(self, path: Path, config: Config, inset: Slot) -> None:
        self._inset = inset
        self._video, self._settings = draw.open_video(path, FPS, (VIEW[0] + MAP, VIEW[1] + BAR)), config.landing

    def add(self, vision: Vision, sight: Sight, briefing: Briefing) -> None:
        found, outlook, view = sight.detections, sight.outlook, vision.view
        alerts = ["crowd"] if found.crowd.present else []
        camera = draw.annotate(cv2.resize(vision.seen.frame.picture, VIEW), found, alerts)
        colour = draw.DANGER if outlook.goal and outlook.goal.problem else draw.SAFE
        if view and briefing.goal and outlook.height and outlook.height > 1 and outlook.level is not None:
            ring = transform(view.from_ground(outlook.level), briefing.goal + CIRCLE * self._settings.clearance)
            cv2.polylines(camera, [(ring * VIEW[0] / view.size[0]).astype(np.int32)], True, colour, 2, cv2.LINE_AA)
        if (sky := self._inset.read()) and outlook.time - struct.unpack_from("d", sky.payload)[0] < INSET_SECONDS:
            camera[-INSET[1] :, : INSET[0]] = np.frombuffer(sky.payload, np.uint8, offset=8).reshape(*INSET[::-1], 3)
        bar = np.full((BAR, VIEW[0] + MAP, 3), draw.PANEL, np.uint8)
        draw.text(bar, briefing.doing, (14, 29), draw.WHITE, 0.7)
        draw.text(
            bar, "" if outlook.height is None else f"height {outlook.height:.1f} m", (VIEW[0] + 14, 29), draw.WHITE, 0.7
        )
        self._video.write(np.vstack([np.hstack([camera, self._map(vision, sight, briefing, colour)]), bar]))

    def _map(self, vision: Vision, sight: Sight, briefing: Briefing, colour: draw.Colour) -> Array:
        if vision.view is None:
            return np.full((MAP, MAP, 3), UNKNOWN, np.uint8)
        here, zoom, surveyor = vision.view.position[:2], MAP / MAP_METRES, vision.surveyor
        to_map = np.array([[0, zoom, MAP / 2 - here[1] * zoom], [-zoom, 0, MAP / 2 + here[0] * zoom], [0, 0, 1]])

        def pixel(place: Array | tuple[float, float]) -> list[int]:
            return [round(value) for value in transform(to_map, np.array([place]))[0]]

        patch = surveyor.ground.patch(sight.outlook.time, here, MAP_METRES / 2, CHOOSE_SURENESS)
        kinds = np.select([patch.age >= MEMORY, patch.clearance == 0, patch.layers[..., GRASS] < 0.5], [0, 1, 2], 3)
        cells = np.array([UNKNOWN, UNSAFE, BARE_GROUND, LAWN], np.uint8)[kinds]
        to_world = np.array([[0, CELL, patch.corner[0]], [CELL, 0, patch.corner[1]], [0, 0, 1]])
        picture: Array = cv2.warpAffine(cells, (to_map @ to_world)[:2], (MAP, MAP), borderValue=UNKNOWN)
        zones, tinted = surveyor.hazards.zones(), picture.copy()
        shown = (zones.kinds == PERSON) & zones.sure
        people = [(pixel(a), pixel(b)) for a, b in zip(zones.starts[shown], zones.ends[shown], strict=True)]
        for start, end in people:
            cv2.line(tinted, start, end, draw.DANGER, round(2 * self._settings.person_distance * zoom))
        picture = cv2.addWeighted(picture, 0.6, tinted, 0.4, 0)
        for start, _ in people:
            cv2.circle(picture, start, 3, draw.PERSON, -1, cv2.LINE_AA)
        if briefing.goal:
            cv2.circle(picture, pixel(briefing.goal), round(self._settings.clearance * zoom), colour, 2, cv2.LINE_AA)
        cv2.drawMarker(picture, pixel(here), draw.WHITE, cv2.MARKER_TILTED_CROSS, 12, 2, cv2.LINE_AA)
        draw.text(picture, "green: landable   red: keep out   grey: unseen", (10, 22))
        return picture

    def close(self) -> None:
        self._video.release()
