import math
import os
import select
import socket
import time

import pytest

from alight.config import Camera, Config, Mavlink
from alight.links.mavlink.attitudes import quaternion
from alight.links.mavlink.autopilot import Autopilot
from alight.links.mavlink.telemetry import Telemetry
from alight.links.mavlink.triggers import SwitchTrigger
from alight.links.mavlink.wire import Port, mavlink
from alight.records import Answer, Goto, Relocate, SteerTo
from alight.sim.body import Body
from alight.sim.copter import Copter
from alight.sim.rig import Pipe

from .product import wait_for

BEAT = mavlink.MAVLink_heartbeat_message(2, 3, 0, 0, 0, 3)


class Link:
    def __init__(self):
        self.wire, self.sent = Pipe(), []
        self.copter, self.autopilot = (
            Copter(Body(0j, 10, 0), self.wire.other),
            Autopilot(self.wire, Config(camera=Camera("sim"))),
        )
        send = self.wire.send
        self.wire.send = lambda message, *source: (self.sent.append(message), send(message, *source))

    def run(self, seconds):
        self.sent.clear()
        for _ in range(round(seconds / 0.04)):
            self.copter.advance(0.04)
            self.autopilot.poll(self.copter.time)
        return self.autopilot.aircraft(self.copter.time)

    def acks(self):
        return [message.result for message in self.sent if message.get_type() == "COMMAND_ACK"]


def test_foreign_heartbeats_are_not_the_autopilot():
    link = Link()
    link.copter.send(mavlink.MAVLink_heartbeat_message(mavlink.MAV_TYPE_GCS, 8, 0, 0, 0, 3), 255, 1)
    link.copter.send(mavlink.MAVLink_heartbeat_message(mavlink.MAV_TYPE_ADSB, 3, 0, 9, 0, 3), 1, 156)
    link.run(2)
    link.copter.send(mavlink.MAVLink_heartbeat_message(2, 3, 0, 9, 0, 3), 7, 1)
    link.autopilot.poll(link.copter.time)
    assert link.autopilot.system == 1
    assert link.autopilot.aircraft(link.copter.time).flying


def test_wrong_parameters_are_named_and_never_set():
    link = Link()
    link.copter.parameters.update(PLND_STRICT=2, FS_OPTIONS=16)
    assert not link.run(6).can_steer
    assert link.autopilot.problems(link.copter.time) == ["set PLND_STRICT to 0", "set FS_OPTIONS to bit 2+3"]
    assert "PARAM_SET" not in {message.get_type() for message in link.sent}


def test_acknowledgements():
    link = Link()
    link.run(2)

    def command(*params, kind=mavlink.MAV_CMD_USER_1, retry=0, component=191):
        link.copter.send(mavlink.MAVLink_command_long_message(1, component, kind, retry, *params, *[0] * 6), 255, 190)
        link.run(0.04)
        return link.acks()

    assert command(math.nan) == command(2) == [mavlink.MAV_RESULT_DENIED]
    assert command(1, kind=mavlink.MAV_CMD_NAV_LAND) == [mavlink.MAV_RESULT_UNSUPPORTED]
    assert command(1, component=100) == []
    assert not link.autopilot.requests
    command(1)
    request, message = link.autopilot.requests.pop()
    link.autopilot.answer(message, Answer("started", ""))
    assert (request, link.acks()) == ("land", [mavlink.MAV_RESULT_IN_PROGRESS])
    assert command(1, retry=1) == [mavlink.MAV_RESULT_IN_PROGRESS]
    link.autopilot.finish(landed=True)
    assert (link.acks()[-1], link.sent[-1].target_system) == (mavlink.MAV_RESULT_ACCEPTED, 255)
    assert command(1, retry=2) == [mavlink.MAV_RESULT_ACCEPTED]
    assert not link.autopilot.requests


def test_a_receivers_failsafe_throttle_is_no_pilot():
    link = Link()
    assert link.run(3).sticks == (1500,) * 4
    link.copter.channels[2] = 900
    assert link.run(0.2).sticks is None


@pytest.mark.parametrize("kind", [Goto, SteerTo, Relocate])
@pytest.mark.parametrize(("north", "leaves"), [(1, True), (math.nan, False), (math.inf, False), (5000, False)])
def test_commands_are_checked_as_they_leave(kind, north, leaves):
    link = Link()
    aircraft = link.run(3)
    link.sent.clear()
    link.autopilot.send(kind((north, 0, -9)), aircraft, link.copter.time)
    assert bool(link.sent) == leaves


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([(2000, True)] * 3, []),  # on at start
        ([(1000, False), (2000, False), (2000, True), (2000, True)], []),  # thrown on the ground
        ([(1000, True), (None, True), (2000, True), (2000, True)], []),  # thrown while the receiver was lost
        ([(1000, True), (2000, True), (1000, True)], []),  # one bad frame
        ([(1000, True), (2000, True), (2000, True), (None, True), (2000, True), (1000, True)], ["land", "cancel"]),
    ],
)
def test_switch(readings, expected):
    switch = SwitchTrigger()
    assert [r for n, reading in enumerate(readings) if (r := switch.read(*reading, n * 0.2))] == expected


def test_telemetry_that_cannot_be_trusted():
    telemetry = Telemetry()
    telemetry.take(mavlink.MAVLink_attitude_message(9000, 0, 0, 0, 0, 0, 0), 0)
    telemetry.take(mavlink.MAVLink_local_position_ned_message(9000, 0, 0, -10, 0, 0, 0), 0)
    for centimetres, metres in ((800, 8), (4000, None), (0, None)):
        telemetry.take(mavlink.MAVLink_distance_sensor_message(0, 20, 4000, centimetres, 0, 0, 25, 0), 0)
        assert telemetry.beam_length(0) == metres
    telemetry.take(mavlink.MAVLink_local_position_ned_message(9100, 8, 0, -10, 0, 0, 0), 0.1)
    assert telemetry.epoch == 1
    telemetry.take(mavlink.MAVLink_ekf_status_report_message(0b100111, 0, 0, 0, 0, 0), 0.1)
    assert telemetry.position(0.1) is None


def test_a_gimbals_yaw_counts_from_the_nose():
    telemetry = Telemetry()
    telemetry.take(mavlink.MAVLink_attitude_message(0, 0.2, 0.1, 1.0, 0, 0, 0), 0)
    telemetry.take(
        mavlink.MAVLink_gimbal_device_attitude_status_message(0, 0, 0, 32, quaternion(0, -1.5, 0.3), 0, 0, 0, 0), 0
    )
    assert telemetry.gimbal[-1][1:] == pytest.approx(quaternion(0, -1.5, 1.3))


@pytest.mark.parametrize(("key", "heard"), [("a passphrase", True), ("another", False), (None, False)])
def test_signing(key, heard):
    ours = Port(Mavlink("udpin:127.0.0.1:0", key="a passphrase"))
    theirs = Port(Mavlink(f"udpout:127.0.0.1:{ours.port}", key=key))
    theirs.receive()
    theirs.send(BEAT, 1, 1)
    time.sleep(0.05)
    assert bool(ours.receive()) == heard
    ours.close()
    theirs.close()


def test_a_serial_port_with_noise_on_it():
    master, slave = os.openpty()
    port = Port(Mavlink(os.ttyname(slave)))
    port.receive()
    os.write(master, b"\x00\x55 boot text\n" + BEAT.pack(mavlink.MAVLink(None, 1, 1)))
    assert wait_for(port.receive, "the heartbeat", 5)[0].get_type() == "HEARTBEAT"
    port.send(BEAT, 1, 191)
    assert os.read(master, 100)[6] == 191
    os.close(master)
    assert port.receive() == []


def test_tcp_connects_again():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = Port(Mavlink(f"tcp:127.0.0.1:{server.getsockname()[1]}"))
        for _ in range(2):
            wait_for(lambda: port.receive() == [] and select.select([server], [], [], 0)[0], "a connection", 5)
            with server.accept()[0] as connection:
                connection.send(BEAT.pack(mavlink.MAVLink(None, 1, 1)))
                assert wait_for(port.receive, "the heartbeat", 5)
        port.close()


def test_one_wild_velocity_is_no_jump_of_the_frame():
    telemetry = Telemetry()
    for step, sinking in enumerate((1, 1, 30, 1, 1)):
        position = mavlink.MAVLink_local_position_ned_message(9000 + 100 * step, 0, 0, step / 10 - 10, 0, 0, sinking)
        telemetry.take(position, step / 10)
        assert (telemetry.epoch, telemetry.velocity) == (0, (0, 0, 1))


@pytest.mark.parametrize(("said", "believed"), [((0, 1), False), ((1, 0, 1), False), ((0, 1, 1), True), ((1,), True)])
def test_the_ground_is_believed_when_repeated(said, believed):
    telemetry = Telemetry()
    for landed in said:
        state = mavlink.MAV_LANDED_STATE_ON_GROUND if landed else mavlink.MAV_LANDED_STATE_IN_AIR
        telemetry.take(mavlink.MAVLink_extended_sys_state_message(0, state), 0)
    assert telemetry.on_ground(0) == believed
