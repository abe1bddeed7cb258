"""Runs at the start of the bench's daemon. Files in the bench's folder step its clock and fail its engine."""

import os
import sys
import time
from pathlib import Path
from typing import Any

FOLDER, YEAR, true_time = Path(os.environ["ALIGHT_BENCH"]), 365 * 86_400, time.time
time.time = lambda: true_time() - YEAR * (FOLDER / "clock").exists()

if "alight.cli.vision_process" in sys.orig_argv:
    import alight  # noqa: F401, since it sets up the libraries' environment

    # isort: split
    from ai_edge_litert.interpreter import Interpreter

    true_invoke = Interpreter.invoke

    def invoke(interpreter: Any) -> None:
        if (FOLDER / "engine").exists():
            raise RuntimeError("Node number 7 (CONV_2D) failed to invoke")
        true_invoke(interpreter)

    Interpreter.invoke = invoke
