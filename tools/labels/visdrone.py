"""VisDrone-DET: a text file for each picture, with lines of x,y,w,h,score,class,truncation,occlusion."""

from pathlib import Path

from alight.config import read_text
from alight.errors import UserError

from .marks import Mark, Report, Sheet, numbers

NAMES = (
    *("ignored region", "pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning tricycle", "bus", "motor", "others"),
)


def read(path: Path, picture: Path, report: Report) -> Sheet:
    sheet = Sheet(picture, path)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        where, words = f"{path}:{number}", line.strip().rstrip(",").split(",")
        if not line.strip():
            continue
        with report:
            if len(words) != 8:
                raise UserError(f"{where}: expected 8 values, x,y,w,h,score,class,truncation,occlusion")
            x, y, w, h, _, kind, *_ = numbers(where, words)
            if kind not in range(len(NAMES)):
                raise UserError(f"{where}: class {kind:g} is not one of VisDrone's, 0 to 11")
            sheet.marks.append(Mark(where, NAMES[int(kind)], (x, y, x + w, y + h), ignored=kind == 0))
    return sheet
