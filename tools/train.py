"""Train a model. Run it again to resume; run it under torchrun to use several GPUs or machines."""

from __future__ import annotations

import argparse
import ctypes
import itertools
import os
from collections import Counter
from collections.abc import Iterator

import cv2
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from tqdm import tqdm

from alight.errors import UserError

from .networks import checkpoints
from .networks.checkpoints import Checkpoint
from .networks.layers import Network
from .recipe import Job, Recipe, parser, run
from .training import losses
from .training.batches import Batch, Batches
from .training.echo import echoed
from .training.optimiser import Optimiser
from .training.team import Team

WARM_UP_STEPS = 100
SAVE_EVERY_S = 30
STATISTICS_CROPS = 96
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from malloc.h


class Stream(IterableDataset):
    def __init__(self, batches: Batches, seed: tuple[int, ...]) -> None:
        self._batches, self._seed = batches, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        return self._batches.stream((*self._seed, worker.id if worker else 0))


def _on_device(stream: Stream, device: torch.device, workers: int) -> Iterator[losses.Tensors]:
    # Only a forked worker keeps the settings of start_team, and Python 3.14 no longer forks by default.
    context = "fork" if workers else None
    pinned = device.type == "cuda"
    for batch in DataLoader(stream, None, num_workers=workers, pin_memory=pinned, multiprocessing_context=context):
        yield {key: value.to(device, non_blocking=True) for key, value in batch.items()}


def _sample(batches: Batches, seed: int) -> torch.Tensor:
    pictures = (torch.from_numpy(batch["picture"]) for batch in batches.stream((seed,)))
    crops = itertools.chain.from_iterable(pictures)
    return torch.stack(list(itertools.islice(crops, STATISTICS_CROPS)))


def _opening(job: Job, batches: Batches) -> Checkpoint:
    """The run's own checkpoint if it has one, else the weights that it starts from."""
    recipe = job.recipe
    basis = checkpoints.shape(recipe) | {"method": recipe.optimiser}
    if job.checkpoint.exists():
        saved = checkpoints.read(job.checkpoint)
        if any(saved.get(key) != value for key, value in basis.items()):
            raise UserError(
                f"{job.checkpoint} has another network, role, head, neck, labels, ground kinds or optimiser:"
                " choose a new --out"
            )
        return saved
    torch.manual_seed(recipe.seed)
    if recipe.start is None:
        network, settled = checkpoints.build(basis), None
        network.load_pretrained()
    else:
        start = checkpoints.read(job.weights(recipe.start))
        if start["network"] != recipe.network:
            raise UserError(
                f"start {recipe.start} is a {start['network']}, but the recipe's network is {recipe.network}"
            )
        if not recipe.new_heads and all(start[key] == basis[key] for key in ("role", "head", "neck", "ground_kinds")):
            network, settled = checkpoints.restore(start, recipe.labels), "whole"
        else:
            network, settled = checkpoints.build(basis), "backbone"
            network.backbone = checkpoints.restore(start).backbone
        if not recipe.settle:
            trained = network if settled == "whole" else network.backbone
            network.measure_statistics(_sample(batches, recipe.seed), trained)
    return basis | {"settled": settled, "weights": network.state_dict(), "step": 0, "seconds": 0.0}


def _teacher(job: Job) -> Network | None:
    teacher = job.recipe.teacher
    if teacher is None:
        return None
    saved = checkpoints.read(job.weights(teacher.checkpoint))
    if saved["role"] != job.recipe.role:
        raise UserError(f"the teacher is a {saved['role']} model")
    if "crowd-fcn" in (saved["network"], job.recipe.network):
        raise UserError("crowd-fcn can be neither teacher nor pupil")
    if teacher.objects and tuple(saved["labels"]) != job.recipe.labels:
        raise UserError(f"the teacher's labels are {', '.join(saved['labels'])}: set teacher.objects = 0")
    if teacher.terrain and not saved["has_terrain"]:
        raise UserError("the teacher never learnt terrain: set teacher.terrain = 0")
    network = checkpoints.restore(saved)
    network.settle()
    return network.requires_grad_(False).eval()


def _losses(
    network: Network, teacher: Network | None, batch: losses.Tensors, recipe: Recipe, team: Team
) -> losses.Tensors:
    with torch.autocast(team.device.type, torch.bfloat16, enabled=team.bfloat16):
        outputs, taught = network.see(batch["picture"]), teacher and teacher.see(batch["picture"])
    loss = losses.crowd if "crowd" in outputs else losses.regions if "regions" in outputs else losses.detector
    parts = loss(outputs, batch, recipe.losses)
    return parts | (losses.distillation(outputs, taught, batch, recipe.teacher) if taught and recipe.teacher else {})


def train(job: Job, team: Team, workers: int = 0, compiled: bool = False) -> None:
    recipe, first = job.recipe, team.rank == 0
    batches, teacher = Batches(job, quiet=not first), _teacher(job)
    saved = team.share(_opening(job, batches) if first else None)
    saved["has_terrain"] = batches.has_terrain or bool(recipe.teacher and recipe.teacher.terrain)
    network, teacher = checkpoints.restore(saved).to(team.device), teacher and teacher.to(team.device)
    if saved["settled"] and recipe.settle:
        network.settle(saved["settled"] == "whole")
    if compiled:
        network.compile()
    optimiser = Optimiser(network, recipe, team.bfloat16)
    if "optimiser" in saved:
        optimiser.restore(saved["optimiser"])

    step, seconds, budget = saved["step"], saved["seconds"], recipe.minutes * 60
    stream = Stream(batches, (recipe.seed, step, team.rank))
    loader = _on_device(stream, team.device, workers)
    if recipe.echo:
        loader = echoed(loader)
    shape = "{l_bar}{bar}| {n:.0f}/{total:.0f} s{postfix}"
    with tqdm(total=budget, initial=min(seconds, budget), bar_format=shape, mininterval=5, disable=not first) as bar:
        while seconds < budget:
            began, before, steps, sums = team.clock(), seconds, 0, Counter[str]()
            while seconds < min(before + SAVE_EVERY_S, budget):
                parts = _losses(network, teacher, next(loader), recipe, team)
                torch.stack(list(parts.values())).sum().backward()
                step, steps, left = step + 1, steps + 1, 1 - seconds / budget
                seconds = before + team.average(network, team.clock() - began)
                optimiser.step(recipe.rate * min(step / WARM_UP_STEPS, left / recipe.cool_down, 1))
                sums.update({name: part.detach() for name, part in parts.items()})
                bar.update(min(seconds, budget) - bar.n)
            bar.set_postfix({"step": str(step)} | {name: f"{total / steps:.3f}" for name, total in sums.items()})
            if first:
                saved |= {"weights": network.state_dict(), "optimiser": optimiser.state()}
                checkpoints.write(job.checkpoint, saved | {"step": step, "seconds": seconds})


def start_team() -> Team:
    cv2.setNumThreads(1)
    # By default each large tensor goes back to the system when freed, and is faulted in again at the next step.
    for setting, value in (M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**31 - 1):
        ctypes.CDLL(None).mallopt(setting, value)
    return Team()


def main(job: Job, args: argparse.Namespace) -> int:
    team = start_team()
    spare = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
    workers = (spare if team.device.type == "cuda" else 0) if args.workers is None else args.workers
    train(job, team, workers, args.compile)
    team.close()
    if team.rank == 0:
        print(job.checkpoint)
    return 0


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--workers", type=int, help="processes that make crops (default: spare cores, with a GPU)")
    arguments.add_argument("--compile", action="store_true", help="quicker steps, after a minute or two of compiling")
    run(arguments, main)
