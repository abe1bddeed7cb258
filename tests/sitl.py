"""Starts a real autopilot's simulator on loopback, and plays its pilot and ground station."""

import math
import os
import select
import shutil
import socket
import struct
import subprocess
import threading
import time

from alight.config import Mavlink
from alight.links.mavlink.wire import Port, mavlink

from .product import ROOT, free_port, wait_for

HEIGHT = 10
CENTRED = [1500, 1500, 1500, 1500, 1000, 1000, 1000, 1000]
# It empties the MAVLink queue that all scripts share, as stock scripts do.
OTHER_SCRIPT = """mavlink:init(10, 10)
mavlink:register_rx_msgid(33)
local function tick()
  while mavlink:receive_chan() do end
  return tick, 10
end
return tick()
"""


class Cable:
    """Carries UDP between the autopilot and alight, until it is cut."""

    def __init__(self, autopilot_port):
        self.cut, self._open = False, True
        self._peers = {}
        self._ends = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
        for end, port in zip(self._ends, (autopilot_port, 0), strict=True):
            end.bind(("127.0.0.1", port))
        self.url = f"udpout:127.0.0.1:{self._ends[1].getsockname()[1]}"
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def _carry(self):
        peers = self._peers
        while self._open:
            for end in select.select(self._ends, [], [], 0.1)[0]:
                data, peers[end] = end.recvfrom(65536)
                other = self._ends[end is self._ends[0]]
                if other in peers and not self.cut:
                    other.sendto(data, peers[other])

    def write(self, data):
        """To the autopilot, from another program that shares alight's port. A cut does not stop it."""
        if peer := self._peers.get(self._ends[0]):
            self._ends[0].sendto(data, peer)

    def close(self):
        self._open = False
        self._thread.join()
        for end in self._ends:
            end.close()


class Neighbours:
    """On alight's own port: another component 191 that does as an idle MAVROS does, and a ground station."""

    def __init__(self, cable, mode_channel):
        self._mavros = mavlink.MAVLink(cable, 1, 191)
        self._station = mavlink.MAVLink(cable, 255, 190)
        self._mode_channel = mode_channel
        self._seconds = 0

    def each_second(self):
        self._seconds += 1
        self._mavros.heartbeat_send(mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 4)
        self._mavros.param_request_read_send(1, 1, self._mode_channel.encode(), -1)
        if self._seconds % 7 == 0:
            self._mavros.mission_request_list_send(1, 1, mavlink.MAV_MISSION_TYPE_FENCE)
            self._mavros.mission_ack_send(1, 1, mavlink.MAV_MISSION_ACCEPTED, mavlink.MAV_MISSION_TYPE_FENCE)
        if self._seconds % 5 == 0:
            self._station.request_data_stream_send(1, 1, mavlink.MAV_DATA_STREAM_ALL, 2, 1)  # which PX4 ignores
            for kind in 30, 32, 65:
                self._station.command_long_send(1, 1, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, 0, kind, 5e5, *[0] * 5)


class Simulator:
    def __init__(self, command, folder, station_port, companion_port, shared, **environment):
        self.altered = False  # so no longer fit for another case
        self.cable, self.channels = Cable(companion_port), list(CENTRED)
        self._neighbours = Neighbours(self.cable, self.MODE_CHANNEL) if shared else None
        self._port = Port(Mavlink(f"udpin:127.0.0.1:{station_port}"))
        self.newest, self.heard, self.modes = {}, [], []
        self._lock, self._open = threading.Lock(), True
        with (folder / "console.txt").open("w") as log:
            self._process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | environment)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        wait_for(lambda: "HEARTBEAT" in self.newest, "the autopilot")
        for kind in (0, 32, 33, 245):
            self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, kind, 200_000)

    def _serve(self):
        beat = 0
        while self._open:
            time.sleep(0.04)
            with self._lock:
                messages = self._port.receive()
            for message in messages:
                if message.get_srcComponent() == 1:
                    self.newest[message.get_type()] = message
                if message.get_type() in (
                    "STATUSTEXT",
                    "COMMAND_ACK",
                    "PARAM_VALUE",
                    "MISSION_REQUEST",
                    "MISSION_REQUEST_INT",
                ):
                    self.heard.append(message)
                if (
                    message.get_type() == "HEARTBEAT"
                    and self.newest.get("HEARTBEAT") is message
                    and self.modes[-1:] != [self.mode]
                ):
                    self.modes.append(self.mode)
            self.send(mavlink.MAVLink_rc_channels_override_message(1, 1, *self.channels))
            if (beat := beat + 1) % 20 == 0:
                if self._neighbours:
                    self._neighbours.each_second()
                self.send(
                    mavlink.MAVLink_heartbeat_message(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0, 3)
                )

    def send(self, message):
        with self._lock:
            self._port.send(message, 255, 190)

    def command(self, command, *params, component=1):
        self.send(mavlink.MAVLink_command_long_message(1, component, command, 0, *params, *[0] * (7 - len(params))))

    def trigger(self):
        self.command(mavlink.MAV_CMD_USER_1, 1, component=191)

    def cancel(self):
        self.command(mavlink.MAV_CMD_USER_2, component=191)

    def from_alight(self, kind):
        return [m for m in list(self.heard) if m.get_type() == kind and m.get_srcComponent() == 191]

    def set(self, **parameters):
        self.altered = True
        for name, value in parameters.items():
            self.send(mavlink.MAVLink_param_set_message(1, 1, name.encode(), *self.parameter(value)))
            time.sleep(0.1)

    @property
    def mode(self):
        custom = self.newest["HEARTBEAT"].custom_mode
        return self.MODES.get(custom, custom)

    @property
    def armed(self):
        return bool(self.newest["HEARTBEAT"].base_mode & 128)

    @property
    def position(self):
        message = self.newest["LOCAL_POSITION_NED"]
        return message.x, message.y, message.z

    def until(self, condition, action, what, seconds=120):
        def attempt():
            if not condition():
                action()
                time.sleep(1)
            return condition()

        wait_for(attempt, what, seconds)

    def hover(self, north=0.0, east=0.0):
        """From wherever it is to a hover at that place, in the mode that a pilot would hold it in."""
        self.channels, self.cable.cut = list(CENTRED), False
        if not self.armed:
            self.take_off()

        def go():
            here, (n, e, d) = self.newest["GLOBAL_POSITION_INT"], self.position
            lat = here.lat + (north - n) / 0.0111319
            lon = here.lon + (east - e) / 0.0111319 / math.cos(math.radians(here.lat / 1e7))
            place = round(lat), round(lon), here.alt / 1000 + d + HEIGHT
            self.send(
                mavlink.MAVLink_command_int_message(
                    1, 1, 0, mavlink.MAV_CMD_DO_REPOSITION, 0, 0, -1, 1, 0, math.nan, *place
                )
            )

        self.until(lambda: math.dist(self.position, (north, east, -HEIGHT)) < 1, go, "the hover")
        self.until(
            lambda: self.mode == "pilot",
            lambda: self.command(mavlink.MAV_CMD_DO_SET_MODE, 1, *self.PILOT),
            "a pilot's mode",
        )
        self.heard.clear()
        self.modes[:] = [self.mode]

    def close(self):
        self._open = False
        self._thread.join()
        self._process.kill()
        self._process.wait()
        self.cable.close()
        self._port.close()


class ArduCopter(Simulator):
    MODES = {2: "switched", 4: "guided", 5: "pilot", 9: "land"}
    PILOT = (5,)
    MODE_CHANNEL = "FLTMODE_CH"
    # What any simulated quadrotor needs, then a mode switch, a quick landing and a battery failsafe.
    SETTINGS = """FRAME_CLASS,1 FRAME_TYPE,0 BATT_MONITOR,4 ARMING_CHECK,0 MOT_THST_HOVER,0.39 LOG_BACKEND_TYPE,0
        FLTMODE1,5 FLTMODE6,2 LAND_SPEED,80 BATT_FS_CRT_ACT,1 BATT_LOW_TIMER,1 BATT_CAPACITY,90000 SERIAL1_PROTOCOL,2"""

    def __init__(self, binary, folder, shared, extra=""):
        (folder / "scripts").mkdir()
        if shared:
            (folder / "scripts" / "other.lua").write_text(OTHER_SCRIPT)
        shutil.copy(ROOT / "autopilots" / "alight.lua", folder / "scripts")
        shipped = (ROOT / "autopilots" / "arducopter.param").read_text()
        (folder / "defaults").write_text(shipped + "\n".join(f"{self.SETTINGS} {extra}".split()) + "\n")
        ports = [free_port(socket.SOCK_DGRAM) for _ in range(3)]
        serial = [f"--serial{n}=udpclient:127.0.0.1:{ports[n]}" for n in (0, 1)] + [
            f"--serial{n}=none" for n in (2, 5, 6, 7, 8)
        ]
        command = [
            binary,
            "--model=+",
            "--speedup=1",
            "--rate=800",
            "--defaults=defaults",
            f"--rc-in-port={ports[2]}",
            *serial,
        ]
        super().__init__(command, folder, *ports[:2], shared)
        self.altered = bool(extra)

    def parameter(self, value):
        return value, mavlink.MAV_PARAM_TYPE_REAL32

    def take_off(self):
        def attempt():
            self.command(mavlink.MAV_CMD_DO_SET_MODE, 1, 4)
            self.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
            self.command(mavlink.MAV_CMD_NAV_TAKEOFF, *[0] * 6, HEIGHT)

        self.channels[2] = 1000
        self.until(
            lambda: self.armed and "LOCAL_POSITION_NED" in self.newest and self.position[2] < -2, attempt, "a take-off"
        )
        self.channels[2] = 1500

    def drain_battery(self):
        self.set(BATT_CRT_VOLT=30)


class Px4(Simulator):
    MODES = {2 << 16: "switched", 6 << 16: "guided", 3 << 16: "pilot", 4 << 16 | 6 << 24: "land"}
    PILOT = 3, 0
    MODE_CHANNEL = "RC_MAP_FLTMODE"

    def __init__(self, binary, folder, shared):
        command = [binary, "-d", binary.parents[1] / "etc", "-s", "etc/init.d-posix/rcS"]
        super().__init__(command, folder, 14550, 14540, shared, PX4_SIM_MODEL="sihsim_quadx", PX4_SIMULATOR="sihsim")
        shipped = [
            row.split() for row in (ROOT / "autopilots" / "px4.params").read_text().splitlines() if row[0] != "#"
        ]
        self.set(**{name: int(value) for _, _, name, value, _ in shipped})
        self.set(RC_MAP_ROLL=1, RC_MAP_PITCH=2, RC_MAP_THROTTLE=3, RC_MAP_YAW=4, RC_MAP_FLTMODE=5, RC_CHAN_CNT=8)
        self.set(COM_RC_IN_MODE=0, COM_FLTMODE1=2, COM_FLTMODE6=1, COM_LOW_BAT_ACT=2, SIM_BAT_MIN_PCT=90.0)
        self.altered = False

    def parameter(self, value):
        if isinstance(value, int):
            return struct.unpack("<f", struct.pack("<i", value))[0], mavlink.MAV_PARAM_TYPE_INT32
        return value, mavlink.MAV_PARAM_TYPE_REAL32

    def take_off(self):
        def attempt():
            self.command(mavlink.MAV_CMD_DO_SET_MODE, 1, 4, 2)
            self.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)

        self.until(
            lambda: self.armed and "LOCAL_POSITION_NED" in self.newest and self.position[2] < -1.5,
            attempt,
            "a take-off",
        )

    def drain_battery(self):
        self.set(SIM_BAT_MIN_PCT=0.0, SIM_BAT_DRAIN=1.0, BAT_CRIT_THR=0.14)
