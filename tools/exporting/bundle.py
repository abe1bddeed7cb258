"""Writes a bundle: weights, manifest, and the check that every engine must pass."""

from __future__ import annotations

import hashlib
import io
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import msgspec
import numpy as np

from alight.arrays import Array
from alight.config import Config
from alight.engines.bundle import (
    CHECK_OUTPUTS,
    CHECK_PICTURE,
    MANIFEST,
    ONNX,
    Bundle,
    Input,
    Manifest,
    Size,
    Thresholds,
)
from alight.errors import UserError
from alight.geometry.view import View
from alight.perception import selfcheck
from alight.perception.models import open_network
from alight.sim.render import render
from alight.sim.world import CROWD_PLACE, park

from ..recipe import Recipe

if TYPE_CHECKING:  # writing a bundle needs no PyTorch
    from ..networks.checkpoints import Checkpoint
    from ..networks.layers import Network


def _check_picture() -> bytes:
    """A drawn crowd, so that no bundle carries someone's photograph."""
    world, view = park(0), View.of((*CROWD_PLACE, -12.0), np.eye(3), (0, -90, 0), (320, 192), 80)
    return cv2.imencode(".png", render(world.ground, world.actors, view, 0.0)[0])[1].tobytes()


def describe(recipe: Recipe, saved: Checkpoint, network: Network) -> Manifest:
    sizes, judges = {}, saved["network"] == "crowd-fcn"
    for name, size in recipe.sizes.items():
        try:
            limits = msgspec.convert(msgspec.structs.asdict(recipe.thresholds) | size.thresholds, Thresholds)
        except msgspec.ValidationError as error:
            raise UserError(f"sizes.{name}.thresholds: {error}") from error
        sizes[name] = Size(size.input, limits, size.also)
    head, labels = ("crowd", ()) if judges else (saved["head"], tuple(saved["labels"]))
    levels = Input("rgb", network.mean, network.spread, recipe.widen)
    return Manifest(1, saved["role"], head, labels, saved["has_terrain"] and not judges, levels, sizes, {})  # type: ignore[arg-type]


def _without_nulls(table: dict[str, object]) -> dict[str, object]:
    return {k: _without_nulls(v) if isinstance(v, dict) else v for k, v in table.items() if v is not None}


def _store(folder: Path, manifest: Manifest, files: dict[str, bytes]) -> Manifest:
    for name, content in files.items():
        (folder / name).write_bytes(content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return msgspec.structs.replace(manifest, sha256=manifest.sha256 | hashes)


def write(folder: Path, manifest: Manifest, weights: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    picture, expected, packed = _check_picture(), dict[str, Array](), io.BytesIO()
    manifest = _store(folder, manifest, weights | {CHECK_PICTURE: picture})
    for size in manifest.sizes:
        for engine, name in ("onnx", ONNX), ("tflite", f"{size}.tflite"):
            if name in weights:
                network = open_network(Bundle(folder, manifest, size), size, engine, Config(threads=1))
                expected |= selfcheck.answers(network, picture, f"{size}.{engine}")
    np.savez_compressed(packed, allow_pickle=False, **expected)
    manifest = _store(folder, manifest, {CHECK_OUTPUTS: packed.getvalue()})
    (folder / MANIFEST).write_bytes(msgspec.toml.encode(_without_nulls(msgspec.to_builtins(manifest))))
