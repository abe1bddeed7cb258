"""Scores for the sky role. A hit is a `drone` box whose middle lies in a labelled drone's."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from sklearn.metrics import average_precision_score, precision_recall_curve

from alight.cameras.files import Recording, expand

from ..labels.clips import read_clip
from ..labels.examples import Example
from .boxes import Scores
from .product import Message, Product, alight, holds

Boxes = list[list[float]]


def _matches(frames: Iterable[tuple[Boxes, Message]]) -> tuple[list[tuple[bool, float]], int]:
    """Whether each drone box is a hit, and its score; and how many drones there are. A second box on one is false."""
    rows, wanted = [], 0
    for truths, message in frames:
        wanted, free = wanted + len(truths), list(truths)
        for each in (each for each in message["objects"] if each["label"] == "drone"):
            x0, y0, x1, y1 = each["box"]
            if hit := next((truth for truth in free if holds([truth], (x0 + x1) / 2, (y0 + y1) / 2)), None):
                free.remove(hit)
            rows.append((bool(hit), each["score"]))
    return rows, wanted


def _hits(frames: Iterable[tuple[Boxes, Message]]) -> Scores:
    rows, wanted = _matches(frames)
    hits = sum(hit for hit, _ in rows)
    return {"drone_recall": 100 * hits / wanted, "drone_precision": 100 * hits / max(len(rows), 1)} if wanted else {}


def stills(examples: list[Example], found: list[Message], product: Product | None, drone: int) -> Scores:
    """Average precision of hits among all boxes found, and with `product`, its hits at default settings."""
    truths = [each.boxes[each.boxes[:, 4] == drone, :4].tolist() for each in examples]
    rows, wanted = _matches(zip(truths, found, strict=True))
    scores = {"drone_hit_ap": 0.0, "drone_recall_at_80_precision": 0.0}
    if hits := sum(hit for hit, _ in rows):
        (precision, recall, _), reach = precision_recall_curve(*zip(*rows, strict=True)), 100 * hits / wanted
        scores["drone_hit_ap"] = reach * average_precision_score(*zip(*rows, strict=True))
        scores["drone_recall_at_80_precision"] = reach * recall[precision >= 0.8].max()
    usual = _hits(zip(truths, product.analyze([each.path for each in examples]), strict=True)) if product else {}
    return scores | usual if wanted else {}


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
