"""Builds networks, and reads their weights from checkpoints."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import msgspec
import torch

from alight.errors import UserError
from alight.labels import TERRAIN

from ..recipe import Neck, Recipe
from .crowd import CrowdFcn
from .detector import Detector
from .layers import Network
from .mobilenet import MobileNet, SlimMobileNet
from .resnet import ResNet

Checkpoint = dict[str, Any]  # a shape, weights and has_terrain; and for a run, optimiser, step and seconds
MOBILENETS = {"mobilenet": MobileNet, "mobilenet-slim": SlimMobileNet}
DEFAULTS = {"head": "centres", "ground_kinds": len(TERRAIN)}  # for checkpoints that do not say


def shape(recipe: Recipe) -> Checkpoint:
    neck = msgspec.structs.asdict(recipe.neck)
    return {
        "network": recipe.network,
        "role": recipe.role,
        "head": recipe.head,
        "neck": neck,
        "labels": recipe.labels,
        "ground_kinds": recipe.ground_kinds,
    }


def build(wanted: Checkpoint) -> Network:
    if (name := wanted["network"]) == "crowd-fcn":
        network: Network = CrowdFcn()
    else:
        backbone = MOBILENETS[name]() if name in MOBILENETS else ResNet(int(name.removeprefix("resnet")))
        outputs: tuple[str, ...] = ("regions",) if wanted["head"] == "regions" else ("heat", "box")
        outputs += ("terrain",) * ((wanted["role"], wanted["head"]) == ("ground", "centres"))
        network = Detector(backbone, len(wanted["labels"]), Neck(**wanted["neck"]), outputs, wanted["ground_kinds"])
    return network.to(memory_format=torch.channels_last)


def read(path: Path) -> Checkpoint:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise UserError(f"checkpoint {path}: {error.strerror}") from error
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError) as error:
        raise UserError(f"checkpoint {path} is damaged, or was not written by tools.train") from error
    if not isinstance(saved, dict) or "weights" not in saved:
        raise UserError(f"checkpoint {path} was not written by tools.train")
    return DEFAULTS | saved | {"neck": msgspec.structs.asdict(Neck(**saved["neck"]))}


def write(path: Path, saved: Checkpoint) -> None:
    """A kill at any moment leaves the last checkpoint whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(saved, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def restore(saved: Checkpoint, labels: tuple[str, ...] | None = None) -> Network:
    """With other labels, those that the checkpoint knows keep what they learnt and the rest start afresh."""
    labels, weights = labels or saved["labels"], dict(saved["weights"])
    network = build(saved | {"labels": labels})
    for name in {"heat.weight", "heat.bias"} & weights.keys():
        known, fresh = dict(zip(saved["labels"], weights[name], strict=True)), network.state_dict()[name]
        weights[name] = torch.stack([known.get(label, row) for label, row in zip(labels, fresh, strict=True)])
    network.load_state_dict(weights)
    return network
