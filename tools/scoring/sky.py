"""Scores for the sky role. A hit is a `drone` box whose middle lies in a labelled drone's."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from alight.cameras.files import Recording, expand

from ..labels.clips import read_clip
from ..labels.examples import Example
from .boxes import Scores
from .product import Message, Product, alight, boxes_of, holds

Boxes = list[list[float]]


def _hits(frames: Iterable[tuple[Boxes, Message]]) -> Scores:
    """A second box on one drone counts as a false one."""
    hits = wanted = said = 0
    for truths, message in frames:
        middles = [((x0 + x1) / 2, (y0 + y1) / 2) for x0, y0, x1, y1 in boxes_of(message, "drone")]
        wanted, said = wanted + len(truths), said + len(middles)
        for truth in truths:
            if hit := next((middle for middle in middles if holds([truth], *middle)), None):
                hits += 1
                middles.remove(hit)
    return {"drone_recall": 100 * hits / wanted, "drone_precision": 100 * hits / max(said, 1)} if wanted else {}


def stills(examples: list[Example], product: Product, drone: int) -> Scores:
    truths = [each.boxes[each.boxes[:, 4] == drone, :4].tolist() for each in examples]
    return _hits(zip(truths, product.analyze([each.path for each in examples]), strict=True))


def judge_clips(videos: list[Path], messages: list[Message], labelled: bool = True) -> Scores:
    by_source, frames, delays, sums = defaultdict(list), list[tuple[Boxes, Message]](), [], Counter[str]()
    for message in messages:
        by_source[message["source"], message["topic"]].append(message)
    for video in videos:
        truth, found, fps = (
            read_clip(video) if labelled else {},
            by_source[video.name, "detections"],
            Recording(video).fps,
        )
        drones = {n: boxes for n, marks in truth.items() if (boxes := [b.tolist() for k, b in marks if k == "drone"])}
        frames += [(drones.get(message["frame"], []), message) for message in found]
        raised = [each for each in by_source[video.name, "alert"] if each["state"] == "raised"]
        if drones:
            sums.update(drone_clips=1, alerted_clips=bool(raised), alerts=len({each["id"] for each in raised}))
            delays += [max(raised[0]["frame"] - min(drones), 0) / fps] if raised else []
        else:
            sums.update(other_clips=1, false_clips=bool(raised), false_alerts=len({each["id"] for each in raised}))
            sums.update(other_seconds=round(len(found) / fps))
    delay = {"alert_milliseconds": 1000 * statistics.median(delays)} if delays else {}
    return _hits(frames) | {name: float(count) for name, count in sums.items()} | delay


def clips(folder: Path, product: Product, labelled: bool) -> Scores:
    """Videos with labels, or else videos known to show no drone."""
    return judge_clips(videos := expand(folder), alight("analyze", *videos, *product.options), labelled)
