"""Runs alight as a user does."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

from alight.links import bus

ROOT = Path(__file__).parents[1]
ALIGHT = [sys.executable, "-m", "alight"]


def alight(*arguments, **options):
    return subprocess.run([*ALIGHT, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"never saw {what}"
        time.sleep(0.02)
    return result


class Running:
    """`alight run`, and everything that it has published."""

    def __init__(self, *arguments, key=None):
        self.address, self.messages, self._open = f"tcp://127.0.0.1:{free_port()}", defaultdict(list), True
        self._listener = threading.Thread(target=self._listen, args=(key,), daemon=True)
        self._listener.start()
        settings = ["--set", f"zmq.publish={self.address}", "--set", "threads=1"]
        self.process = subprocess.Popen([*ALIGHT, "run", *settings, *map(str, arguments)])

    def _listen(self, key):
        for message in bus.subscribe(self.address, key, ["detections", "alert", "gimbal", "landing", "status"], 200):
            if message:
                self.messages[message["topic"]].append(message)
            elif not self._open:
                return

    def all(self, topic, **fields):
        return [m for m in list(self.messages[topic]) if fields.items() <= m.items()]

    def wait(self, topic, seconds=60, **fields):
        return wait_for(lambda: self.all(topic, **fields), f"{topic} {fields}", seconds)[-1]

    def children(self):
        pid = self.process.pid
        with contextlib.suppress(FileNotFoundError):
            return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        return []

    def signal(self, number, flight=True, vision=True):
        for pid in self.children() * vision + [self.process.pid] * (flight and self.process.poll() is None):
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
