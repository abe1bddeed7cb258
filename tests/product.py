"""Runs alight as a user does."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from pathlib import Path

import pytest

from alight.links import bus
from alight.messages import SHARED
from tools.faults.bench import children, free_port, wait_for

__all__ = ["ALIGHT", "ROOT", "Running", "alight", "free_port", "needs", "wait_for"]
ROOT = Path(__file__).parents[1]
ALIGHT = [sys.executable, "-m", "alight"]


def alight(*arguments, **options):
    return subprocess.run([*ALIGHT, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


class Running:
    """`alight run`, and everything that it has published."""

    def __init__(self, *arguments, key=None):
        self.address, self.messages, self._open = f"tcp://127.0.0.1:{free_port()}", defaultdict(list), True
        self._listener = threading.Thread(target=self._listen, args=(key,), daemon=True)
        self._listener.start()
        settings = ["--set", f"zmq.publish={self.address}", "--set", "threads=1"]
        self.process = subprocess.Popen([*ALIGHT, "run", *settings, *map(str, arguments)])

    def _listen(self, key):
        for message in bus.subscribe(self.address, key, ["summary", *SHARED], 200):
            if message:
                self.messages[message["topic"]].append(message)
            elif not self._open:
                return

    def all(self, topic, **fields):
        return [m for m in list(self.messages[topic]) if fields.items() <= m.items()]

    def wait(self, topic, seconds=60, **fields):
        return wait_for(lambda: self.all(topic, **fields), f"{topic} {fields}", seconds)[-1]

    def signal(self, number, flight=True, vision=True):
        for pid in children(self.process.pid) * vision + [self.process.pid] * (flight and self.process.poll() is None):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait(10)
        self._open = False
        self._listener.join()
        for leftover in Path("/dev/shm").glob(f"alight-{self.address.rpartition(':')[2]}.*"):
            leftover.unlink()
