"""Starts the peers' process, and gives it jobs."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from alight.errors import UserError


class Row(NamedTuple):
    """One line of the table. Times are in milliseconds."""

    what: str
    against: str
    ours: float
    theirs: float
    target: float | None
    note: str = ""


class Peers:
    def __init__(self, python: Path, folder: Path) -> None:
        self.folder, threads = folder.absolute(), str(len(os.sched_getaffinity(0)))
        quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0", "YOLO_CONFIG_DIR": str(self.folder)}
        with (folder / "peers.log").open("a") as log:
            self._process = subprocess.Popen(
                [python.absolute(), "-I", Path(__file__).with_name("peer.py")],
                cwd=folder,
                env=os.environ | quiet | {"OMP_NUM_THREADS": threads, "CI": "true"},  # the last stops telemetry
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def __call__(self, *job: object) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(job, default=str), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline() or '{"error": "they ended"}')
        if isinstance(answer, dict):
            raise UserError(f"the peers failed at {job}: {answer['error']}; see {self.folder / 'peers.log'}")
        return answer

    def close(self) -> None:
        self._process.communicate()
