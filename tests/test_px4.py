"""What PX4 says differently, from messages as its source sends them. tests/test_sitl.py flies the real one."""

import pytest

from alight.config import Config, Mavlink
from alight.links.mavlink.autopilot import Autopilot
from alight.links.mavlink.wire import mavlink
from alight.sim.rig import Pipe

CENTRED = [1500] * 4 + [1000] * 14
PRESET = [1500, 1500, 988, 1500, 2000, 1000, 1000, 2000] + [1000] * 10  # what the receiver sends without the pilot


class Px4:
    def __init__(self):
        self.wire = Pipe()
        self.autopilot = Autopilot(self.wire, Config(control=True, mavlink=Mavlink(switch=8)))
        self.now = 0.0
        self.run(2, CENTRED)

    def run(self, seconds, channels, manual=(0, 0, 0, 0), others=()):
        """Its SYS_STATUS goes on calling the receiver healthy, as it may for seconds after a loss."""
        for _ in range(round(seconds / 0.1)):
            self.now += 0.1
            ms = round(self.now * 1000)
            for message in (
                mavlink.MAVLink_heartbeat_message(2, mavlink.MAV_AUTOPILOT_PX4, 129, 3 << 16, 4, 3),
                mavlink.MAVLink_local_position_ned_message(ms, 0, 0, -10, 0, 0, 0),
                mavlink.MAVLink_sys_status_message(*[mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER] * 3, *[0] * 10),
                mavlink.MAVLink_rc_channels_message(ms, 18, *channels, 255),
                *([mavlink.MAVLink_manual_control_message(1, *manual, 0)] if manual else []),
                *others,
            ):
                self.wire.other.send(message, 1, 1)
            self.autopilot.poll(self.now)
            aircraft = self.autopilot.aircraft(self.now)
        return aircraft


def test_a_lost_receivers_positions_are_never_the_pilots():
    px4 = Px4()
    seen = [px4.run(0.1, PRESET, manual=(0, 0, 0, 0) if tick < 5 else None) for tick in range(25)]
    seen += [px4.run(0.1, CENTRED) for _ in range(15)]
    assert {each.sticks for each in seen} == {(1500,) * 4, None}
    assert {each.channels for each in seen} == {tuple(CENTRED), ()}
    assert not px4.autopilot.requests


def test_the_pilots_stick_counts_at_once_and_the_trigger_within_a_second():
    px4 = Px4()
    assert px4.run(0.1, PRESET, manual=(200, -600, 0, 0)).sticks == (1200, 1600, 1500, 1500)
    px4.run(0.9, PRESET)
    assert list(px4.autopilot.requests) == [("land", None)]


def test_in_flight_it_is_asked_for_its_mode_several_times_a_second():
    px4 = Px4()
    px4.wire.other.receive()
    px4.run(1, CENTRED)
    asked = [
        each for each in px4.wire.other.receive() if getattr(each, "command", 0) == mavlink.MAV_CMD_REQUEST_MESSAGE
    ]
    assert [each.param1 for each in asked] == [mavlink.MAVLINK_MSG_ID_HEARTBEAT] * 5


@pytest.mark.parametrize(("accuracy", "positioned"), [(0.4, True), (8.0, False), (float("nan"), False)])
def test_vibration_clears_its_flags_but_loses_no_position(accuracy, positioned):
    estimator = mavlink.MAVLink_estimator_status_message(0, 1, *[0] * 6, accuracy, 0.5)
    assert (Px4().run(0.2, CENTRED, others=[estimator]).position is not None) == positioned
