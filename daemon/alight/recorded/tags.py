"""A photo's EXIF and XMP."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from ..geometry.shots import Shot, lens_fov, on_earth

# As an attribute, or as an element, which is how editors write them back.
XMP = re.compile(r"""drone-dji:(\w+)\s*(?:=\s*["']|>)\s*([-+]?\d+\.?\d*)""")


def _degrees(gps: dict[int, Any], value: int, side: int, letters: str) -> float:
    letter = str(gps.get(side, "")).strip("\0 ").upper()[:1]
    parts = gps.get(value)
    if not letter or letter not in letters or not isinstance(parts, tuple):
        return math.nan
    return sum(float(part) / 60**index for index, part in enumerate(parts)) * (-1 if letter == letters[1] else 1)


def read(path: Path) -> Shot | None:
    """None if it has no position."""
    try:
        with warnings.catch_warnings(), Image.open(path) as image:
            warnings.simplefilter("ignore")
            exif = image.getexif()
            xmp = image.info.get("xmp", b"")
            aspect = max(image.size) / min(image.size)
            gps = exif.get_ifd(IFD.GPSInfo)
            lens = exif.get_ifd(IFD.Exif)
        lat = _degrees(gps, GPS.GPSLatitude, GPS.GPSLatitudeRef, "NS")
        lon = _degrees(gps, GPS.GPSLongitude, GPS.GPSLongitudeRef, "EW")
        fov = lens_fov(float(lens.get(Base.FocalLengthIn35mmFilm, 0)), aspect)
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError):
        return None  # whoever decodes it reports a bad picture
    if not on_earth(lat, lon):
        return None
    dji = {name: float(value) for name, value in XMP.findall(xmp.decode(errors="replace"))}
    # A picture that was turned after it was taken no longer faces the way of its tags.
    heading = dji.get("GimbalYawDegree") if exif.get(Base.Orientation, 1) in (0, 1) else None
    attitude = (dji.get("GimbalRollDegree", 0.0), dji["GimbalPitchDegree"]) if "GimbalPitchDegree" in dji else None
    return Shot(lat, lon, dji.get("RelativeAltitude"), attitude, heading, fov=fov)
