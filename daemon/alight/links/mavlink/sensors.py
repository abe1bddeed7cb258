"""An aircraft may carry several batteries and rangefinders. These keep them apart, and choose by what each is."""

from .wire import Message, mavlink

BATTERY_FRESH = 5.0  # seconds
BEAM_FRESH = 0.4
RESERVE_SECONDS = 30
RESERVE_PERCENT = 10
SECONDS_A_PERCENT = 6.0  # as for an aircraft that flies ten minutes
DOWN = mavlink.MAV_SENSOR_ROTATION_PITCH_270
INVALID_SIGNAL = 1
CRITICAL = range(mavlink.MAV_BATTERY_CHARGE_STATE_CRITICAL, mavlink.MAV_BATTERY_CHARGE_STATE_FAILED + 1)
FLIGHT_FUNCTIONS = (
    mavlink.MAV_BATTERY_FUNCTION_UNKNOWN,
    mavlink.MAV_BATTERY_FUNCTION_ALL,
    mavlink.MAV_BATTERY_FUNCTION_PROPULSION,
)


def _flight_seconds(battery: Message) -> float | None:
    if battery.charge_state in CRITICAL:
        return 0.0
    if battery.time_remaining > 0:
        return float(max(battery.time_remaining - RESERVE_SECONDS, 0))
    if battery.battery_remaining >= 0:
        return float(max(battery.battery_remaining - RESERVE_PERCENT, 0) * SECONDS_A_PERCENT)
    return None


class Batteries:
    def __init__(self) -> None:
        self._newest: dict[int, tuple[float, Message]] = {}

    def take(self, message: Message, now: float) -> None:
        self._newest[message.id] = now, message

    def all(self, now: float) -> list[Message]:
        return [battery for at, battery in self._newest.values() if now - at <= BATTERY_FRESH]

    def seconds(self, now: float, for_payloads: set[int]) -> float | None:
        """Of flight on the emptiest, short of a reserve."""
        flying = (each for each in self.all(now) if each.battery_function in FLIGHT_FUNCTIONS)
        estimates = (_flight_seconds(each) for each in flying if each.id not in for_payloads)
        return min((each for each in estimates if each is not None), default=None)


def _in_range(beam: Message) -> bool:
    """ArduCopter reports a distance even when it is out of range."""
    return bool(beam.signal_quality != INVALID_SIGNAL and beam.min_distance < beam.current_distance < beam.max_distance)


class Rangefinders:
    def __init__(self) -> None:
        self._newest: dict[int, tuple[float, Message]] = {}

    def take(self, message: Message, now: float) -> None:
        if message.orientation == DOWN:
            self._newest[message.id] = now, message

    def best(self, now: float) -> tuple[float, Message] | None:
        """A reading and its time. The longest range comes first, since a short one may read nonsense from high up."""
        usable = ((at, beam) for at, beam in self._newest.values() if now - at <= BEAM_FRESH and _in_range(beam))
        return max(usable, key=lambda each: (each[1].max_distance, -each[1].id), default=None)
