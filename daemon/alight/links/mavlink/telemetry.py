"""What the autopilot has said lately, with the time at which each thing was true."""

import math
from collections import deque
from collections.abc import Callable

from ...records import Origin, Vector
from .receiver import Receiver
from .wire import Message, mavlink

FRESH = 1.5  # seconds
STATUS_FRESH = 3.0
BATTERY_FRESH = 5.0
JUMP = 1.0  # metres that no flight explains, beyond what these two do
CLOCK_ERROR = 0.15  # seconds
MOST_ACCELERATION = 10.0  # m/s/s
VELOCITY_NOISE = 3.0  # m/s
RESERVE_SECONDS = 30
RESERVE_PERCENT = 10
SECONDS_A_PERCENT = 6.0  # as for an aircraft that flies ten minutes
DOWN = mavlink.MAV_SENSOR_ROTATION_PITCH_270
ON_GROUND = mavlink.MAV_LANDED_STATE_ON_GROUND
CRITICAL = range(mavlink.MAV_BATTERY_CHARGE_STATE_CRITICAL, mavlink.MAV_BATTERY_CHARGE_STATE_UNHEALTHY + 1)
Quaternion = tuple[float, float, float, float]


def quaternion(roll: float, pitch: float, yaw: float) -> Quaternion:
    cr, cp, cy = (math.cos(angle / 2) for angle in (roll, pitch, yaw))
    sr, sp, sy = (math.sin(angle / 2) for angle in (roll, pitch, yaw))
    return (
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    )


def _finite(*values: float) -> bool:
    return math.isfinite(sum(values))


def _add_attitude(series: deque[tuple[float, ...]], when: float, turn: Quaternion) -> None:
    if series and when - series[-1][0] < 0.02:
        return
    # q and -q are one attitude; neighbours must agree in sign to be interpolated.
    agrees = not series or sum(a * b for a, b in zip(turn, series[-1][1:], strict=True)) >= 0
    series.append((when, *(part if agrees else -part for part in turn)))


class Telemetry:
    def __init__(self) -> None:
        self.newest: dict[str, tuple[float, Message]] = {}
        self._before: dict[str, Message] = {}  # the newest but one
        self._clock: deque[tuple[float, float]] = deque(maxlen=64)  # its time, and ours less its
        self.positions: deque[tuple[float, ...]] = deque(maxlen=40)
        self.attitudes: deque[tuple[float, ...]] = deque(maxlen=80)
        self.gimbal: deque[tuple[float, ...]] = deque(maxlen=80)  # its attitudes, with yaw from north
        self.velocity: Vector = (0.0, 0.0, 0.0)
        self._reported_velocity = self.velocity
        self.origin: Origin | None = None
        self.epoch = self.reboots = 0
        self.frame_shift: Vector = (0.0, 0.0, 0.0)
        self.heard = -math.inf
        self._receiver = Receiver()

    def get(self, kind: str, now: float, within: float = FRESH) -> Message | None:
        at, message = self.newest.get(kind, (-math.inf, None))
        return message if now - at <= within else None

    def said_twice(self, kind: str, now: float, says: Callable[[Message], bool], within: float = FRESH) -> bool:
        """For what cannot be undone once it is believed. The very first message has only its own word."""
        message = self.get(kind, now, within)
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
        kind = message.get_type()
        self.heard = now
        if kind == "ATTITUDE":
            if not _finite(message.roll, message.pitch, message.yaw):
                return
            _add_attitude(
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
        elif kind == "GIMBAL_DEVICE_ATTITUDE_STATUS":
            self._add_gimbal(message, now)
        elif (kind == "DISTANCE_SENSOR" and message.orientation != DOWN) or (kind == "BATTERY_STATUS" and message.id):
            return
        if kind in self.newest:
            _, self._before[kind] = self.newest[kind]
        self.newest[kind] = now, message

    def _add_gimbal(self, message: Message, now: float) -> None:
        body = self.get("ATTITUDE", now)
        w, x, y, z = message.q
        if body and _finite(w, x, y, z) and math.hypot(w, x, y, z) > 0.5:
            # Roll and pitch are to the horizon. Yaw is from the nose, unless a flag says from north.
            from_north = message.flags & 64 or (message.flags & 16 and not message.flags & 32)
            c, _, _, s = quaternion(0, 0, 0 if from_north else body.yaw)
            _add_attitude(self.gimbal, now, (c * w - s * z, c * x - s * y, c * y + s * x, c * z + s * w))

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

    def position(self, now: float) -> Vector | None:
        """ArduCopter goes on sending a position after it has lost it, so its estimator's flags decide."""
        estimator = self.get("EKF_STATUS_REPORT", now, 3) or self.get("ESTIMATOR_STATUS", now, 3)
        if not self.positions or now - self.positions[-1][0] > 1 or (estimator and not estimator.flags & (8 | 16)):
            return None
        return self._reckon(now)

    def beam_length(self, now: float) -> float | None:
        """Metres straight down now, by the rangefinder, which ArduCopter reports even when it is out of range."""
        beam = self.get("DISTANCE_SENSOR", now, 0.4)
        body = self.get("ATTITUDE", now)
        if (
            not (beam and body and self.positions)
            or beam.signal_quality == 1
            or not beam.min_distance < beam.current_distance < beam.max_distance
        ):
            return None
        length = beam.current_distance / 100 * math.cos(body.roll) * math.cos(body.pitch)
        sunk_since = self.velocity[2] * (now - self.newest["DISTANCE_SENSOR"][0])
        return float(length - sunk_since)

    def channels(self, now: float, throttle_channel: int) -> list[int | None] | None:
        """RC channels 1 to 18, while they come from the pilot."""
        rc = self.get("RC_CHANNELS", now)
        status = self.get("SYS_STATUS", now, STATUS_FRESH)
        if rc is None or status is None:
            return None
        status_at, _ = self.newest["SYS_STATUS"]
        return self._receiver.channels(now, rc, status, status_at, throttle_channel)

    def on_ground(self, now: float) -> bool:
        return self.said_twice("EXTENDED_SYS_STATE", now, lambda state: state.landed_state == ON_GROUND)

    def battery_seconds(self, now: float) -> float | None:
        """Of flight, short of a reserve."""
        battery = self.get("BATTERY_STATUS", now, BATTERY_FRESH)
        if battery is None:
            return None
        if battery.time_remaining > 0:
            return float(max(battery.time_remaining - RESERVE_SECONDS, 0))
        if battery.battery_remaining >= 0:
            return float(max(battery.battery_remaining - RESERVE_PERCENT, 0) * SECONDS_A_PERCENT)
        return None

    def battery_critical(self, now: float) -> bool:
        return self.said_twice("BATTERY_STATUS", now, lambda battery: battery.charge_state in CRITICAL, BATTERY_FRESH)
