"""An autopilot whose sensors lie."""

import cmath
import math
from collections.abc import Callable

from ...links.mavlink.wire import Message, mavlink
from .stage import Stage

GLITCHES = (1.9, 0.0), (1.5, 0.4), (1.9, 1.0)  # the metres read, and for how many seconds after the first reading
GLITCH_HEIGHT = 10.0  # metres
GLITCH_WALK_IN_HEIGHT = 7.0
LOAD_METRES = 0.6, 6.5
LONG_FACTORS = 1.3, 2.0
OFFSET_METRES = -4.0, -2.0, 3.0  # added to each reading
NOISE_METRES = 0.3, 1.0
JUMP_METRES = 2.0, 5.0, 12.0
BAROMETER_METRES = -5.0, -2.0, 2.0, 5.0  # added to the altitude
DRIFTS = (1.0, 0.5), (1.5, None)  # the spread of the place, and of the height if that drifts more than usual
BAD_PERCENTS = 0, 11
BAD_BATTERY_AFTER = 5.0, 12.0  # the least and the most seconds into the flight
DROPOUT_SECONDS = 0.5, 2.0
ESTIMATOR_PERIOD = 0.2  # seconds
WITHOUT_POSITION = mavlink.EKF_ATTITUDE | mavlink.EKF_VELOCITY_VERT | mavlink.EKF_POS_VERT_ABS
POSITION = mavlink.EKF_VELOCITY_HORIZ | mavlink.EKF_POS_HORIZ_REL | mavlink.EKF_POS_HORIZ_ABS


def _misread_range(stage: Stage, misread: Callable[[float], float]) -> None:
    def falsify(message: Message) -> None:
        if message.get_type() == "DISTANCE_SENSOR":
            message.current_distance = max(round(100 * misread(message.current_distance / 100)), 0)

    stage.fit_rangefinder()
    stage.rig.copter.falsify = falsify


def rangefinder_glitch(stage: Stage) -> None:
    metres, seconds = stage.choose(GLITCHES)
    stage.notes.update(reading=metres, fault_seconds=seconds)
    ends = math.inf

    def misread(true: float) -> float:
        nonlocal ends
        ends = min(ends, stage.rig.time + seconds)
        return metres if stage.rig.time <= ends else true

    stage.fit_rangefinder()
    stage.walk_in(GLITCH_WALK_IN_HEIGHT)
    stage.in_descent(lambda: _misread_range(stage, misread), GLITCH_HEIGHT)


def slung_load(stage: Stage) -> None:
    load = stage.severity("reading", LOAD_METRES)
    _misread_range(stage, lambda true: min(true, load))


def rangefinder_long(stage: Stage) -> None:
    factor = stage.severity("range_factor", LONG_FACTORS)
    _misread_range(stage, lambda true: true * factor)


def rangefinder_offset(stage: Stage) -> None:
    metres = stage.severity("range_offset", OFFSET_METRES)
    _misread_range(stage, lambda true: true + metres)


def rangefinder_noisy(stage: Stage) -> None:
    spread = stage.severity("range_noise", NOISE_METRES)
    _misread_range(stage, lambda true: stage.rng.normal(true, spread))


def gps_drift(stage: Stage) -> None:
    level, vertical = stage.choose(DRIFTS)
    stage.notes.update(drift=level, height_drifts=vertical is not None)
    stage.rig.body.set_drift(level, vertical)


def estimator_reset(stage: Stage) -> None:
    jump = cmath.rect(stage.severity("jump", JUMP_METRES), stage.rng.uniform(0, math.tau))
    stage.in_descent(lambda: stage.rig.copter.reset_estimator(jump))


def barometer_step(stage: Stage) -> None:
    metres = stage.severity("step", BAROMETER_METRES)

    def step() -> None:
        stage.rig.body.down_shift -= metres

    stage.in_descent(step)


def battery_glitch(stage: Stage) -> None:
    percent = stage.severity("percent", BAD_PERCENTS)
    due_at = stage.rng.uniform(*BAD_BATTERY_AFTER)

    def falsify(message: Message) -> None:
        nonlocal due_at
        if message.get_type() == "BATTERY_STATUS" and stage.rig.time >= due_at:
            message.battery_remaining = percent
            due_at = math.inf

    stage.rig.copter.falsify = falsify


def position_dropout(stage: Stage) -> None:
    """As ArduCopter does, it goes on sending a position, and only its estimator's flags say that it has none."""
    seconds = stage.severity("fault_seconds", DROPOUT_SECONDS)
    lost_until = 0.0
    next_report = 0.0

    def lose() -> None:
        nonlocal lost_until
        lost_until = stage.rig.time + seconds

    def report() -> None:
        nonlocal next_report
        if stage.rig.time >= next_report:
            next_report += ESTIMATOR_PERIOD
            flags = WITHOUT_POSITION if stage.rig.time < lost_until else WITHOUT_POSITION | POSITION
            stage.rig.copter.send(mavlink.MAVLink_ekf_status_report_message(flags, 0, 0, 0, 0, 0))

    stage.in_descent(lose)
    stage.rig.each_tick.append(report)
