"""Each case applies one fault, waits for its message, mends it and waits for recovery.

Those that blind alight return the seconds from the mending to the next usable frame.
"""

import contextlib
import random
import resource
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec
import zmq

from alight.links import bus, shm
from alight.links.mavlink.wire import mavlink

from .bench import OTHER_SIZE, Bench, children, wait_for

now = time.monotonic


def crowd(bench: Bench) -> None:
    """No fault, but what must still work during and after each."""
    raised = bench.expect("alert", bench.show("crowd"), kind="crowd", state="raised")
    bench.expect("alert", bench.show("empty"), id=raised["id"], state="cleared")


def _seeing(bench: Bench, mended: float) -> float:
    return float(bench.expect("detections", mended, blind=None)["came"] - mended)


def camera(mode: str, bench: Bench) -> float:
    lost = bench.expect("alert", bench.show(mode), kind="camera_lost", state="raised")
    seconds = _seeing(bench, mended := bench.show("empty"))
    bench.expect("alert", mended, id=lost["id"], state="cleared")
    return seconds


def camera_changes_size(bench: Bench) -> float:
    bench.expect("detections", bench.show("resized"), size=list(OTHER_SIZE), blind=None)
    return _seeing(bench, bench.show("empty"))


def autopilot_silent(bench: Bench) -> None:
    bench.autopilot.silent = True
    bench.problem("no autopilot", now())
    assert bus.ask(bench.address, None, bus.Ask(request="land")).result == "refused"
    bench.autopilot.silent = False


def autopilot_reboots(bench: Bench) -> None:
    """It has forgotten which streams to send, and the pilot is told again what alight will do."""
    wait_for(lambda: bench.autopilot.copter.time > 4, "it run for a while")
    bench.autopilot.reboot()
    bench.autopilot.heard.clear()
    wait_for(lambda: any("in control" in getattr(m, "text", "") for m in bench.autopilot.heard[:]), "a new briefing")
    bench.expect("status", now(), lambda status: status["position"])


def serial_port_vanishes(bench: Bench) -> None:
    bench.autopilot.unplug()
    bench.problem("no autopilot", now())
    crowd(bench)
    bench.autopilot.plug()


def mavlink_garbage_and_strangers(bench: Bench) -> None:
    rng, link, began = random.Random(0), bench.autopilot, now()
    for _ in range(40):
        link.write(rng.randbytes(1500) + bytes(300))
        for system, component, kind, autopilot in (7, 1, 1, 12), (51, 68, 0, 8), (1, 156, 27, 8):
            link.send(mavlink.MAVLink_heartbeat_message(kind, autopilot, 209, 9, 5, 3), system, component)
            link.send(mavlink.MAVLink_local_position_ned_message(1, 900, 900, -900, 0, 0, 0), system, component)
        link.send(mavlink.MAVLink_command_long_message(7, 191, mavlink.MAV_CMD_USER_1, 0, 1, *[0] * 6), 255, 190)
        time.sleep(0.05)
    status = bench.expect("status", now(), lambda status: status["position"], autopilot="ArduCopter")
    assert abs(status["position"]["alt"] - link.copter.origin.alt) < 50
    assert not any(each["came"] > began for each in bench.messages["landing"].copy())


def stalled_subscriber(bench: Bench, seconds: float = 2.0) -> None:
    with zmq.Context[bus.Socket].instance().socket(zmq.SUB) as stalled:
        stalled.rcvhwm, stalled.rcvbuf, stalled.linger = 1, 1024, 0
        stalled.connect(bench.address)
        for topic in "", "preview ":
            stalled.subscribe(topic)
        time.sleep(seconds)
        crowd(bench)


def bad_requests(bench: Bench) -> None:
    address, nested = bench.healthy()["request"], b"\x91" * 900
    for body in b"", b"\xc1", nested, msgspec.msgpack.encode({"request": "explode"}), bytes(5_000_000):
        with zmq.Context[bus.Socket].instance().socket(zmq.REQ) as asking:
            asking.linger = 0
            asking.connect(address)
            asking.send(body)
            if len(body) > bus.MOST_REQUEST_BYTES:
                assert not asking.poll(300)
            else:
                assert asking.poll(20_000)
                assert msgspec.msgpack.decode(asking.recv())["reason"].startswith("bad request")
    assert bus.ask(bench.address, None, bus.Ask(request="cancel")).reason == "nothing to cancel"


def shared_memory_deleted(bench: Bench) -> None:
    crowd(bench)
    with shm.Reader(bench.shm_name, "alert") as reader:
        last = wait_for(reader.read, "an alert in shared memory")
        for segment in shm.FOLDER.glob(f"{bench.shm_name}.*"):
            segment.unlink()
        wait_for(reader.path.exists, "the segment again")
        wait_for(lambda: reader.read() == last, "its value again")


def disk_full(bench: Bench) -> None:
    """A limit on file size fails each write as a full disk does, and needs no privilege."""
    usual = resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    bench.problem("flight log", now())
    crowd(bench)
    resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE, usual)


@contextlib.contextmanager
def _marked(path: Path) -> Iterator[float]:
    path.touch()
    yield now()
    path.unlink()


def clock_stepped(bench: Bench) -> None:
    with _marked(bench.folder / "clock") as began:
        bench.expect("status", began, lambda status: status["time"] < time.time() - 86_400, health="ok")
        crowd(bench)


def engine_error(bench: Bench) -> float:
    with _marked(bench.folder / "engine") as began:
        bench.problem("vision restarted", began)
        bench.expect("alert", began, kind="camera_lost", state="raised")
    assert any("fails in TFLite" in line for line in bench.journal)
    assert not any("Traceback" in line for line in bench.journal)
    return _seeing(bench, now())


def _gone(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    return True


def killed(number: signal.Signals, bench: Bench) -> float:
    """Nothing is left holding the camera, and a successor takes over the ports and shared memory."""
    family = [pid for child in children(bench.process.pid) for pid in (child, *children(child))]
    bench.process.send_signal(number)
    assert bench.process.wait(10) == (0 if number == signal.SIGTERM else -number)
    wait_for(lambda: all(map(_gone, family)), "its children end")
    time.sleep(0.1)
    bench.start()
    return _seeing(bench, now())


Case = Callable[[Bench], float | None]
LASTING: dict[str, Case] = {
    **{f"camera {mode}": partial(camera, mode) for mode in ("unplugged", "hung", "frozen", "black")},
    **{
        case.__name__.replace("_", " "): case
        for case in (
            camera_changes_size,
            autopilot_silent,
            autopilot_reboots,
            serial_port_vanishes,
            mavlink_garbage_and_strangers,
            stalled_subscriber,
            bad_requests,
            shared_memory_deleted,
            disk_full,
            clock_stepped,
        )
    },
}
# These end a process, and so whatever it had leaked.
ENDING: dict[str, Case] = {
    "engine error": engine_error,
    **{number.name: partial(killed, number) for number in (signal.SIGTERM, signal.SIGKILL)},
}
