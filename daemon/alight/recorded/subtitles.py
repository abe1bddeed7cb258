"""The subtitle file that a DJI aircraft writes beside its video, in each of its spellings."""

import math
import re
from pathlib import Path

from ..config import read_text
from ..errors import UserError
from ..geometry.shots import GPS_ERROR, Shot, lens_fov, on_earth
from ..records import METRES_A_DEGREE

NUMBER = r"([-+]?\d+(?:\.\d+)?)"
CUE = re.compile(r"(\d+):(\d\d):(\d\d)[,.](\d{3})\s*-->")
# Each ends in what follows the number, so that one cut short is not read.
TRIPLE = rf"\s*\(\s*{NUMBER}°?,\s*{NUMBER}°?,\s*{NUMBER}°?\s*\)"
LONGITUDE_FIRST = re.compile(rf"GPS\s*\(\s*{NUMBER},\s*{NUMBER}\s*[,)]")
HEIGHT = re.compile(rf"rel_alt\s*:\s*{NUMBER}[\s\]]|BAROMETER\s*:\s*{NUMBER}M?\s|(?<![.\w])H\s{NUMBER}m")


def _field(text: str, name: str) -> str | None:
    found = re.search(rf"{name}\s*:\s*{NUMBER}[\s\]]", text)
    return found and found[1]


def _shot(text: str) -> Shot | None:
    old = LONGITUDE_FIRST.search(text)
    lon, lat = old.groups() if old else (_field(text, "longt?itude"), _field(text, "latitude"))
    if lat is None or lon is None or not on_earth(float(lat), float(lon)):
        return None
    # `altitude` is above the sea on some aircraft and above take-off on others, so it is no height.
    height = HEIGHT.search(text)
    gimbal = re.search(rf"G\.PRY{TRIPLE}", text)
    pitch, roll, yaw = gimbal.groups() if gimbal else (_field(text, f"gb_{a}") for a in ("pitch", "roll", "yaw"))
    focal = _field(text, "focal_len") or "0"
    rounding = METRES_A_DEGREE / math.sqrt(2) / 10 ** len(lat.partition(".")[2])
    return Shot(
        float(lat),
        float(lon),
        float(next(filter(None, height.groups()))) if height else None,
        None if pitch is None else (float(roll or 0), float(pitch)),
        None if yaw is None else float(yaw),
        fov=lens_fov(float(focal) / (1 if "." in focal else 10), 16 / 9),
        error=GPS_ERROR + rounding,
    )


def read(path: Path) -> list[tuple[float, Shot | None]]:
    """Seconds into the video, and the shot then."""
    _, *parts = CUE.split(read_text(path))
    cues = [parts[at : at + 5] for at in range(0, len(parts), 5)]
    rows = [(int(h) * 3600 + int(m) * 60 + int(s) + int(ms) / 1000, _shot(text)) for h, m, s, ms, text in cues]
    if not any(shot for _, shot in rows):
        raise UserError(f"{path}: {'no subtitle in it has a position' if rows else 'it holds no subtitles'}")
    return sorted(rows, key=lambda row: row[0])
