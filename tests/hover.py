"""The flight side and the stand-in autopilot in a hover, with no pictures. A landing flies 6 s before it gives up."""

from alight import config
from alight.daemon.flight_side import TICK, FlightSide
from alight.landing.state import Phase
from alight.links.mavlink.autopilot import Autopilot
from alight.links.mavlink.wire import mavlink
from alight.sim.body import Body
from alight.sim.copter import GUIDED, LOITER, Copter
from alight.sim.rig import Pipe


class Hover:
    def __init__(self, *settings, parameters=None, settle=5):
        """A parameter whose value is None is one that the autopilot lacks."""
        chosen = config.load(None, ["control=true", "camera.source=sim", *settings])
        wire = Pipe()
        self.copter = Copter(Body(0j, 20, 0), wire.other)
        values = self.copter.parameters | (parameters or {})
        self.copter.parameters = {name: value for name, value in values.items() if value is not None}
        self.copter.falsify = self._falsify
        self.changes = {}  # by the type of message: new values for its fields
        self.each_tick = []
        self.sent = []
        send = wire.send
        wire.send = lambda message, *source: (self.sent.append(message), send(message, *source))
        self.autopilot = Autopilot(wire, chosen)
        self.flight = FlightSide(chosen, self.autopilot, lambda message: None, 0.0)
        self.receiver_works = True
        self.run(settle)

    def _falsify(self, message):
        if message.get_type() == "SYS_STATUS" and not self.receiver_works:
            message.onboard_control_sensors_health = 0
        for field, value in self.changes.get(message.get_type(), {}).items():
            setattr(message, field, value)

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            for event in self.each_tick:
                event()
            self.copter.advance(TICK)
            self.flight.tick(self.copter.time)
        return self

    def trigger(self, land=True):
        self.copter.trigger(land)
        return self.run(0.4)

    def all(self, kind):
        return [each for each in self.sent if each.get_type() == kind]

    def commands(self, number):
        return [each for each in self.all("COMMAND_LONG") if each.command == number]

    @property
    def modes_asked(self):
        return [int(each.param2) for each in self.commands(mavlink.MAV_CMD_DO_SET_MODE)]

    @property
    def texts(self):
        """With their chunks joined."""
        return "".join(each.text for each in self.all("STATUSTEXT")).split("alight: ")[1:]

    @property
    def problems(self):
        return self.autopilot.problems(self.copter.time)

    @property
    def goes_on(self):
        return self.flight.landing.under_way and self.copter.mode == GUIDED

    @property
    def taken_over(self):
        return self.flight.landing.phase is Phase.CANCELLED and self.copter.mode == LOITER
