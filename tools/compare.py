"""Train each of a recipe's [variants] for the same time, and print their scores as a Markdown table.

Finished variants are not trained again. Scores are in float, on ONNX Runtime, at the default size.
"""

import argparse
import json
import re

from alight.engines.bundle import ONNX
from alight.errors import UserError

from .exporting import bundle, convert
from .networks import checkpoints
from .recipe import Job, open_job, parser, run
from .scoring.boxes import Scores
from .scoring.product import Product
from .scoring.sets import all_scores
from .train import start_team, train
from .training.team import Team


def measure(job: Job, team: Team) -> Scores:
    path = job.out / "scores.json"
    if not path.exists():
        train(job, team)
        saved = checkpoints.read(job.checkpoint)
        model = convert.Exported(checkpoints.restore(saved))
        bundle.write(job.bundle, bundle.describe(job.recipe, saved, model.network), {ONNX: convert.to_onnx(model)})
        scores = all_scores(job, Product(str(job.bundle), engine="onnx", role=job.recipe.role))
        flat = {f"{name} {key}": value for name in scores for key, value in scores[name].items()}
        path.write_text(json.dumps({"steps": saved["step"]} | flat, indent=1))
    return json.loads(path.read_text())


def main(job: Job, args: argparse.Namespace) -> int:
    if not job.recipe.variants:
        raise UserError(f"{job.path} has no [variants]")
    team, columns = start_team(), list[str]()
    jobs = {
        name: open_job(job.path, job.data, job.out / re.sub(r"\W+", "-", name.lower()), [*args.set, *settings])
        for name, settings in job.recipe.variants.items()
    }
    for name, variant in jobs.items():
        scores = measure(variant, team)
        if not columns:
            columns = [key for key in scores if re.search(args.columns, key)]
            print(f"| Variant | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
        print(f"| {name} | {' | '.join(str(scores.get(key, '')) for key in columns)} |", flush=True)
    return 0


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--columns", metavar="PATTERN", default="steps|ap50|crowd_(bal|auc)|0.25_light|people_found")
    run(arguments, main)
