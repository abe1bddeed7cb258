"""What the autopilot has said lately, with the time at which each thing was true."""

import math
from collections import deque
from collections.abc import Callable

from ...records import Origin, Vector
from . import attitudes
from .attitudes import Attitudes, quaternion
from .gimbal import GimbalReports
from .manual_control import ManualControl
from .receiver import Receiver
from .sensors import Batteries, Rangefinders
from .wire import Message, mavlink

FRESH = 1.5  # seconds
STATUS_FRESH = 3.0
GOOD_POSITION = 2.0  # metres of standard error
JUMP = 1.0  # metres that no flight explains, beyond what these two do
CLOCK_ERROR = 0.15  # seconds
MOST_ACCELERATION = 10.0  # m/s/s
VELOCITY_NOISE = 3.0  # m/s
HORIZONTAL_POSITION = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_POS_HORIZ_ABS  # as in ArduPilot's flags
ON_GROUND = mavlink.MAV_LANDED_STATE_ON_GROUND


def _finite(*values: float) -> bool:
    return math.isfinite(sum(values))


class Telemetry:
    def __init__(self, gimbal_id: int | None = None) -> None:
        self._gimbal_id = gimbal_id
        self.gimbal_from_body = False
        self.epoch = self.reboots = 0
        self.frame_shift: Vector = (0.0, 0.0, 0.0)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.newest: dict[str, tuple[float, Message]] = {}
        self._before: dict[str, Message] = {}  # the newest but one
        self._clock: deque[tuple[float, float]] = deque(maxlen=64)  # its time, and ours less its
        self.positions: deque[tuple[float, ...]] = deque(maxlen=40)
        self.attitudes: Attitudes = deque(maxlen=attitudes.KEPT)
        self.gimbal_reports = GimbalReports(self._gimbal_id)
        self.batteries = Batteries()
        self._rangefinders = Rangefinders()
        self.receiver = Receiver()
        self._manual = ManualControl()
        self.velocity: Vector = (0.0, 0.0, 0.0)
        self._reported_velocity = self.velocity
        self.origin: Origin | None = None
        self.heard = -math.inf

    def forget(self) -> None:
        """All that was heard so far came from another vehicle."""
        self._start_afresh()
        self.epoch += 1

    @property
    def gimbal(self) -> Attitudes:
        """Its attitudes, with yaw from north."""
        return self.gimbal_reports.if_from_body if self.gimbal_from_body else self.gimbal_reports.if_from_horizon

    def get(self, kind: str, now: float, within: float = FRESH) -> Message | None:
        at, message = self.newest.get(kind, (-math.inf, None))
        return message if now - at <= within else None

    def said_twice(self, kind: str, now: float, says: Callable[[Message], bool]) -> bool:
        """For what cannot be undone once it is believed. The very first message has only its own word."""
        message = self.get(kind, now)
        return message is not None and says(message) and says(self._before.get(kind, message))

    def _when(self, message: Message, now: float) -> float:
        """Its time on our clock. The message that was quickest lately gives the offset."""
        its = message.time_boot_ms / 1000
        if self._clock and its < self._clock[-1][0] - 2:
            self._clock.clear()
            self.origin = None
            self.epoch += 1
            self.reboots += 1
        self._clock.append((its, now - its))
        return float(its + min(offset for _, offset in self._clock))

    def take(self, message: Message, now: float) -> None:
        """From any component of our vehicle. Only a gimbal's word counts beside the autopilot's."""
        kind = message.get_type()
        if kind == "GIMBAL_DEVICE_ATTITUDE_STATUS" and (body := self.get("ATTITUDE", now)):
            self.gimbal_reports.take_attitude(message, body, now)
        if message.get_srcComponent() > 1:
            return
        self.heard = now
        if kind == "ATTITUDE":
            if not _finite(message.roll, message.pitch, message.yaw):
                return
            attitudes.add(
                self.attitudes, self._when(message, now), quaternion(message.roll, message.pitch, message.yaw)
            )
        elif kind == "LOCAL_POSITION_NED":
            if not _finite(message.x, message.y, message.z, message.vx, message.vy, message.vz):
                return
            self._add_position(
                self._when(message, now), (message.x, message.y, message.z), (message.vx, message.vy, message.vz)
            )
        elif kind == "GLOBAL_POSITION_INT":
            self._find_origin(message, now)
        elif kind == "GIMBAL_MANAGER_STATUS":
            self.gimbal_reports.take_manager(message, now)
        elif kind == "MANUAL_CONTROL":
            self._manual.take(message, now)
        elif kind == "RC_CHANNELS":
            self._manual.take_rc(message, now)
        elif kind == "DISTANCE_SENSOR":
            self._rangefinders.take(message, now)
        elif kind == "BATTERY_STATUS":
            self.batteries.take(message, now)
        if kind in self.newest:
            _, self._before[kind] = self.newest[kind]
        self.newest[kind] = now, message

    def _reckon(self, when: float) -> Vector:
        then, north, east, down = self.positions[-1]
        vn, ve, vd = self.velocity
        dt = when - then
        return north + vn * dt, east + ve * dt, down + vd * dt

    def _add_position(self, when: float, position: Vector, velocity: Vector) -> None:
        reported = velocity
        if self.positions:
            gap = when - self.positions[-1][0]
            if gap < 0.04:
                return
            # A velocity that no flight could have reached counts only when it is repeated.
            change = min(math.dist(reported, each) for each in (self.velocity, self._reported_velocity))
            if change > VELOCITY_NOISE + MOST_ACCELERATION * gap:
                velocity = self.velocity
            expected = self._reckon(when)
            explained = math.hypot(*velocity) * CLOCK_ERROR + MOST_ACCELERATION * gap**2 / 2
            if gap < FRESH and math.dist(expected, position) > JUMP + explained:
                north, east, down = (a + b - c for a, b, c in zip(self.frame_shift, position, expected, strict=True))
                self.frame_shift = north, east, down
                self.epoch += 1
                self.positions.clear()
        self.positions.append((when, *position))
        self.velocity = velocity
        self._reported_velocity = reported

    def _find_origin(self, message: Message, now: float) -> None:
        if self.position(now) and (message.lat or message.lon):
            north, east, down = self._reckon(self._when(message, now))
            place = Origin(message.lat / 1e7, message.lon / 1e7, message.alt / 1000).locate(-north, -east, -down)
            origin = Origin(place.lat, place.lon, place.alt or 0.0)
            if (
                self.origin is None
                or math.hypot(*self.origin.local(origin.lat, origin.lon), origin.alt - self.origin.alt) > 1
            ):
                self.origin = origin

    def position_lost(self, now: float) -> bool:
        """ArduCopter goes on sending a position after it has lost it, so its estimator's flags decide."""
        estimator = self.get("EKF_STATUS_REPORT", now, STATUS_FRESH) or self.get("ESTIMATOR_STATUS", now, STATUS_FRESH)
        if estimator is None or estimator.flags & HORIZONTAL_POSITION:
            return False
        # PX4 1.15 clears the flags for any fault of its filter, even vibration, and flies on by the position.
        return not 0 < getattr(estimator, "pos_horiz_accuracy", math.inf) < GOOD_POSITION

    def position(self, now: float) -> Vector | None:
        if not self.positions or now - self.positions[-1][0] > 1 or self.position_lost(now):
            return None
        return self._reckon(now)

    def beam_length(self, now: float) -> float | None:
        """Metres straight down now, by a rangefinder."""
        reading = self._rangefinders.best(now)
        body = self.get("ATTITUDE", now)
        if not (reading and body and self.positions):
            return None
        at, beam = reading
        length = beam.current_distance / 100 * math.cos(body.roll) * math.cos(body.pitch)
        return float(length - self.velocity[2] * (now - at))

    def status(self, now: float) -> Message | None:
        return self.get("SYS_STATUS", now, STATUS_FRESH)

    def receiver_lost(self, now: float) -> bool:
        """An aircraft that never had one has lost none."""
        status = self.status(now)
        if status is None:
            return False
        failing = status.onboard_control_sensors_present & ~status.onboard_control_sensors_health
        return bool(failing & mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER)

    def channels(self, now: float) -> tuple[int | None, ...]:
        """RC channels 1 to 18 while they come from the pilot, and otherwise none."""
        rc = self._manual.rc(now) if self._manual.is_streamed else self.get("RC_CHANNELS", now)
        status = self.status(now)
        if rc is None or status is None:
            return ()
        status_at, _ = self.newest["SYS_STATUS"]
        return self.receiver.channels(now, rc, status, status_at)

    def sticks(self, channels: tuple[int | None, ...], now: float) -> tuple[int, ...] | None:
        return self._manual.sticks(now) if self._manual.is_streamed else self.receiver.sticks(channels)

    def on_ground(self, now: float) -> bool:
        return self.said_twice("EXTENDED_SYS_STATE", now, lambda state: state.landed_state == ON_GROUND)
