"""A survey's files: GeoJSON, CSV and the report."""

import csv
import io
import json
from collections import Counter
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry import mapping, polygon, shape
from shapely.geometry.base import BaseGeometry

from .. import pages
from ..config import read_text
from ..errors import UserError
from ..storage import Outputs
from .atlas import Atlas, Place, rings

GEOJSON = "sites.geojson"
TABLE = "sites.csv"
REPORT = "report.html"
FILES = GEOJSON, TABLE, REPORT
COLUMNS = "id", "label", "score", "area", "lat", "lon", "located", "new", "sources"
Unmapped = tuple[str, str, str]  # a picture, why, and what was found in it


def read_earlier(path: Path) -> list[tuple[str, BaseGeometry]]:
    try:
        features = [each for each in json.loads(read_text(path))["features"] if each["geometry"]]
        return [(each["properties"]["label"], shapely.make_valid(shape(each["geometry"]))) for each in features]
    except (ValueError, KeyError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
        raise UserError(f"{path}: not the {GEOJSON} of a survey") from error


def _properties(number: int, place: Place) -> dict[str, Any]:
    lat, lon = (round(value, 7) for value in place.middle)
    located = "outline" if place.exact else "circle"
    values = (
        number,
        place.label,
        round(place.score, 3),
        round(place.area, 1),
        lat,
        lon,
        located,
        place.new,
        place.sources,
    )
    return dict(zip(COLUMNS, values, strict=True))


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    value = " | ".join(value) if isinstance(value, list) else value
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def write(outputs: Outputs, atlas: Atlas, unmapped: list[Unmapped], pictures: int, compared: bool) -> None:
    places = sorted(atlas.places, key=lambda place: (place.label, -place.area))
    rows = [_properties(number, place) for number, place in enumerate(places, 1)]
    features = [
        {"type": "Feature", "properties": row, "geometry": mapping(polygon.orient(place.shape))}  # type: ignore[arg-type]
        for row, place in zip(rows, places, strict=True)
    ]
    outputs.write_text(GEOJSON, json.JSONEncoder().iterencode({"type": "FeatureCollection", "features": features}))
    table = io.StringIO()
    writer = csv.DictWriter(table, COLUMNS)
    writer.writeheader()
    rows += [{"label": labels, "located": f"no: {why}", "sources": name} for name, why, labels in unmapped]
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    outputs.write_text(TABLE, [table.getvalue()], "utf-8-sig")
    covered = rings(atlas.covered)
    corners = [(lat, lon) for ring in (*covered, *(r for p in places for r in p.rings)) for lat, lon in ring.tolist()]
    page = pages.render(
        "survey.html",
        title="Survey",
        plan=pages.Plan.around(corners) if corners else None,
        counts=Counter(place.label for place in places),
        places=places,
        covered=covered,
        unmapped=unmapped,
        pictures=pictures,
        compared=compared,
    )
    outputs.write_text(REPORT, page)
