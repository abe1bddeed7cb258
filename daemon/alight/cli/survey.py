"""alight survey"""

import argparse
import contextlib
import itertools
import logging
import tempfile
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from ..arrays import Array
from ..cameras.files import Recording, expand
from ..cameras.frame import Frame
from ..config import Config
from ..errors import UserError
from ..geometry.shots import Shot
from ..perception.models import load_detector
from ..perception.regions import outline
from ..recorded.places import Hints, Places
from ..storage import Outputs
from ..survey import results
from ..survey.atlas import Atlas, Place, on_ground
from . import draw

log = logging.getLogger(__name__)
VIDEO_SECONDS = 1.0
THUMBNAIL = 320


def _thumbnail(picture: Array, ring: Array, path: Path) -> None:
    margin = 0.15 * np.ptp(ring, axis=0).max() + 8
    (x0, y0), (x1, y1) = np.maximum([ring.min(0) - margin, ring.max(0) + margin], 0).astype(int).tolist()
    part = picture[y0:y1, x0:x1]
    zoom = THUMBNAIL / max(part.shape)
    part = cv2.resize(part, [max(round(side * zoom), 1) for side in part.shape[1::-1]], interpolation=cv2.INTER_AREA)
    cv2.polylines(part, [((ring - (x0, y0)) * zoom).astype(np.int32)], True, draw.PERSON, 2, cv2.LINE_AA)
    draw.save(path, part)


class Survey:
    def __init__(self, config: Config, scratch: Path) -> None:
        self._detector = load_detector(config)
        self._thumbnails = (scratch / f"{n}.jpg" for n in itertools.count())
        self._least = self._detector.capabilities.thresholds.score if config.min_score is None else config.min_score
        self.atlas = Atlas()
        self.unmapped = list[results.Unmapped]()
        self.pictures = 0

    def look(self, frame: Frame, shot: Shot | None) -> None:
        found = self._detector(frame.picture, self._least)
        capabilities = self._detector.capabilities
        missed = set()
        name = frame.source if frame.still else f"{frame.source} at {frame.time:.0f} s"
        self.pictures += 1
        why = None
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * frame.size
        if shot is None:
            why = "no position"
        elif not shot.placeable:
            why = "no height"
        elif seen := on_ground(corners, frame.size, shot):
            self.atlas.cover(seen[0])
        for box in found.boxes:
            label = capabilities.labels[int(box[5])]
            ring = outline(found, box, frame.size, capabilities.thresholds.edge)
            if shot is None or why or (placed := on_ground(ring, frame.size, shot)) is None:
                missed.add(label)
                continue
            _thumbnail(frame.picture, ring, path := next(self._thumbnails))
            self.atlas.add(Place(label, placed[0], shot.heading is not None, float(box[4]), placed[1], [name], path))
        if why or missed:
            self.unmapped.append((name, why or "too near the horizon", ", ".join(sorted(missed))))


def main(args: argparse.Namespace, config: Config) -> int:
    files = [file for path in args.paths for file in expand(path)]
    earlier = None
    failures = 0
    if args.earlier:
        path = args.earlier / results.GEOJSON if args.earlier.is_dir() else args.earlier
        earlier = results.read_earlier(path)
        with contextlib.suppress(OSError):  # the usual case: --out holds no survey yet
            if path.samefile(args.out / results.GEOJSON):
                raise UserError("--out would overwrite the earlier survey: choose another folder")
    places = Places(files, config.camera, Hints(args.telemetry, args.offset, args.height, config.mavlink.system))
    with tempfile.TemporaryDirectory() as scratch:
        # The config's model is the one that flies, so only the flag chooses another here.
        survey = Survey(
            replace(config, model=args.model or "sites", input_size=args.input_size or "default"), Path(scratch)
        )
        outputs = Outputs(args.out)
        outputs.require(*results.FILES)
        for index, file in enumerate(tqdm(files, unit="file", disable=None, leave=False)):
            try:
                locator = places.open(index, recording := Recording(file))
                for frame in recording.every(VIDEO_SECONDS):
                    survey.look(frame, locator(frame.time))
            except UserError as error:
                failures += 1
                survey.unmapped.append((file.name, str(error).removeprefix(f"{file}: "), ""))
                log.error("%s", error)
        if not survey.pictures:
            return 2
        if earlier is not None:
            survey.atlas.compare(earlier)
        results.write(outputs, survey.atlas, survey.unmapped, survey.pictures, earlier is not None)
    log.info("%d places in %d pictures; %d not mapped", len(survey.atlas.places), survey.pictures, len(survey.unmapped))
    print(*(args.out / name for name in results.FILES), sep="\n")
    return 2 if failures else 0
