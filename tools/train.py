"""Train a model: python -m tools.train RECIPE --data DIR --out DIR. Run it again to resume."""

from __future__ import annotations

import argparse
import time
from pathlib import Path

import cv2
import torch
from tqdm import tqdm

from .training import losses
from .training.network import MEAN, SPREAD, GroundNet
from .training.recipe import read_recipe

WARM_UP_STEPS = 200
SAVE_EVERY_S = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="folder that holds the recipe's sources")
    parser.add_argument("--out", type=Path, required=True, help="folder for checkpoint.pt")
    parser.add_argument("--start", type=Path, help="a checkpoint whose weights a new run begins from")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    recipe = read_recipe(args.recipe)
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    cv2.setNumThreads(1)

    network = GroundNet().to(memory_format=torch.channels_last)
    matrices = [p for p in network.parameters() if p.dim() > 1]
    rest = [p for p in network.parameters() if p.dim() <= 1]
    groups = [{"params": matrices, "weight_decay": recipe.weight_decay}, {"params": rest, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    checkpoint, step, seconds = args.out / "checkpoint.pt", 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        step, seconds = saved["step"], saved["seconds"]
    else:
        args.out.mkdir(parents=True, exist_ok=True)
        if args.start:
            network.load_state_dict(torch.load(args.start)["network"])
        else:
            network.backbone.load_pretrained()

    batches = recipe.batches(args.data, recipe.batch, seed=step)
    budget = recipe.minutes * 60
    with tqdm(total=budget, initial=int(seconds), unit="s") as progress:
        while seconds < budget:
            start, first, summed = time.process_time(), step, torch.zeros(3)
            spent = 0.0
            while spent < min(SAVE_EVERY_S, budget - seconds):
                step += 1
                for group in optimiser.param_groups:
                    group["lr"] = recipe.rate * min(step / WARM_UP_STEPS, 1 - (seconds + spent) / budget)
                batch = {key: torch.from_numpy(value) for key, value in batches.draw().items()}
                with torch.autocast("cpu", torch.bfloat16):
                    outputs = network((batch["picture"].permute(0, 3, 1, 2) - MEAN) / SPREAD)
                parts = losses.total(outputs, batch)
                optimiser.zero_grad()
                torch.autograd.backward(parts.sum())
                torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0, foreach=True)
                optimiser.step()
                summed += parts.detach()
                spent = time.process_time() - start
            seconds += spent
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "step": step, "seconds": seconds}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            centre, box, terrain = (summed / (step - first)).tolist()
            progress.set_postfix(step=step, centre=centre, box=box, terrain=terrain, refresh=False)
            progress.update(min(int(seconds), budget) - progress.n)


if __name__ == "__main__":
    main()
