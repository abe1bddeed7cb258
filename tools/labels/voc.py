"""Pascal VOC, as LabelImg writes it: an XML file for each picture."""

from pathlib import Path

from lxml import etree

from alight.errors import UserError

from .marks import Mark, Report, Sheet, numbers

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(path: Path, picture: Path, report: Report) -> Sheet:
    """The file's own `filename` and `path` go stale when pictures are renamed or moved, so they are not used."""
    try:
        root = etree.fromstring(path.read_bytes(), etree.XMLParser(resolve_entities=False))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path}:{error.lineno}: not valid XML: {error.msg}") from error
    if root.tag != "annotation":
        raise UserError(f"{path}:{root.sourceline}: not Pascal VOC, which starts with <annotation>")
    sheet = Sheet(picture, path)
    width, height = numbers(str(path), [root.findtext(f"size/{side}") or 0 for side in ("width", "height")])
    if width and height:  # LabelImg sometimes writes zeros
        sheet.size = round(width), round(height)
    for thing in root.iterfind("object"):
        where = f"{path}:{thing.sourceline}"
        with report:
            for tag in ("name", *(f"bndbox/{corner}" for corner in CORNERS)):
                if not (thing.findtext(tag) or "").strip():
                    raise UserError(f"{where}: the object has no <{tag}>")
            corners = [thing.find(f"bndbox/{corner}") for corner in CORNERS]
            x0, y0, x1, y1 = (numbers(f"{path}:{each.sourceline}", [each.text])[0] for each in corners)
            difficult = (thing.findtext("difficult") or "").strip().lower() in ("1", "true")
            sheet.marks.append(Mark(where, thing.findtext("name"), (x0, y0, x1, y1), ignored=difficult))
    return sheet
