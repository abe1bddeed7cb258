"""One daemon goes through every fault in turn. tools/soak.py times the same cases."""

import contextlib

import pytest

from alight.links.flightlog.reader import Log
from tools.faults import cases
from tools.faults.bench import Bench


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with contextlib.closing(Bench(tmp_path_factory.mktemp("bench"))) as running:
        running.healthy()
        yield running


@pytest.mark.parametrize("name", cases.LASTING | cases.ENDING)
def test_fault(bench, name):
    (cases.LASTING | cases.ENDING)[name](bench)
    assert bench.healthy()["fps"] > 0
    cases.crowd(bench)


def test_the_log_marks_what_a_full_disk_cost(bench):
    cases.disk_full(bench)
    bench.healthy()
    newest = max((bench.folder / "logs").iterdir())
    assert sum(entry.value["records"] for entry in Log(newest) if entry.topic == "dropped") > 25
