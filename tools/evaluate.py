"""Score a model through the installed product, on the recipe's sets. Prints JSON."""

import argparse
import json

from .recipe import Job, parser, run
from .scoring.product import Product
from .scoring.sets import all_scores


def main(job: Job, args: argparse.Namespace) -> int:
    product = Product(args.model or str(job.bundle), args.input_size, args.engine, job.recipe.role, tuple(args.config))
    print(json.dumps(all_scores(job, product), indent=1))
    return 0


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--model", help="anything that alight takes (default: the run's bundle)")
    arguments.add_argument("--input-size", default="default")
    arguments.add_argument("--engine", default="tflite")
    arguments.add_argument("--config", metavar="KEY=VALUE", action="append", default=[], help="a setting of alight's")
    run(arguments, main)
