"""Finds a camera's field of view, mount and delay from a flight, and refuses where the flight does not show them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..config import Camera
from ..errors import UserError
from ..records import Series
from .camera_fit import LEAST_FOV, MOST_FOV, CameraFit, Doubt, Guess, Solution
from .rotations import degrees_between, from_quaternions, mount_angles
from .sortie import MOST_DELAY, Pairs, Sortie, interpolate
from .view import PROBES

LEAST_PAIRS = 20
MOST_PAIRS = 150
MOST_MISS = 0.01  # of the picture's width
MOST_DOUBT = Doubt(fov=1.0, mount=1.0, delay=0.015)
RIVAL_MISS = 1.5  # times the best solution's miss, within which another explains the flight as well
SAME_DEGREES = 2.0  # within which two solutions are one
SAME_SECONDS = 0.02

# For a pair from a sky or ahead camera
MOST_TRAVEL = 0.5  # metres
LEAST_TURN = 1.0  # degrees
LEAST_SHIFT = 0.01  # of the picture

# To tell how a gimbal reports
LEAST_LEAN = 2.0  # degrees in a pair. Less could be an error in the autopilot's attitude
LEAST_LEANING_PAIRS = 6
CLEARLY_WORSE = 2.0  # times the other reading's miss


@dataclass(frozen=True)
class GimbalFinding:
    from_body: bool | None  # None if the flight does not tell
    reason: str


@dataclass(frozen=True)
class Calibration:
    fov: float
    mount: tuple[float, float, float]
    delay: float
    error: float  # the median miss, in picture widths
    gimbal: GimbalFinding | None = None


def what_to_fly(camera: Camera) -> str:
    if camera.role == "ground":
        flight = "at 10 to 20 m over flat ground fly forwards, sideways and up, with brisk stops"
        return f"point the gimbal down, and {flight}" if camera.gimbal else flight
    flight = "hover at 20 m or more, far from anything in view; turn left and right, and tilt briskly each way"
    return f"{flight}; move the gimbal up, down and sideways" if camera.gimbal else flight


def calibrate(sortie: Sortie, camera: Camera, believed_from_body: bool = False) -> Calibration:
    """The belief about a gimbal counts only where the flight does not tell."""
    pairs = _usable_pairs(sortie, camera)
    by_reading = [CameraFit(sortie, attitudes, pairs, camera).solutions() for attitudes in sortie.readings]
    gimbal = None
    solutions = by_reading[0]
    rivals = []
    if sortie.attitudes_if_from_body:
        if_from_horizon, if_from_body = by_reading
        gimbal = _judge_gimbal(sortie, pairs, if_from_horizon[0], if_from_body[0])
        from_body = believed_from_body if gimbal.from_body is None else gimbal.from_body
        solutions = if_from_body if from_body else if_from_horizon
        if gimbal.from_body is None:  # a steady lean can pass for a tilted mount
            rivals = if_from_horizon if from_body else if_from_body
    best = solutions[0]
    _check(best, [*solutions[1:], *rivals], camera)
    # Adding zero turns -0.0 into 0.0.
    roll, pitch, yaw = (round(angle, 1) + 0.0 for angle in mount_angles(best.guess.mount))
    return Calibration(round(best.guess.fov, 1), (roll, pitch, yaw), round(best.guess.delay, 3), best.miss, gimbal)


def _too_gentle(camera: Camera) -> UserError:
    return UserError(f"the flight was too gentle to calibrate from; {what_to_fly(camera)}")


def _usable_pairs(sortie: Sortie, camera: Camera) -> Pairs:
    if camera.gimbal and not sortie.attitudes:
        raise UserError("the gimbal never reported its attitude; check it, and the camera's gimbal and gimbal_id")
    pairs = sortie.pairs()
    if len(pairs) < LEAST_PAIRS:
        scene = "textured ground" if camera.role == "ground" else "clouds or a landscape"
        raise UserError(f"too few frames showed {scene} together with a pose; fly for longer, in daylight")
    if camera.role != "ground":
        pairs = pairs[_travel(sortie, pairs) <= MOST_TRAVEL]
        if len(pairs) < LEAST_PAIRS:
            raise UserError(f"the aircraft hardly ever stayed in one place; {what_to_fly(camera)}")
        pairs = pairs[_anything_turned(sortie, pairs, camera)]
        if len(pairs) < LEAST_PAIRS:
            raise _too_gentle(camera)
    return pairs.at_most(MOST_PAIRS)


def _travel(sortie: Sortie, pairs: Pairs) -> Array:
    """Metres in each pair, at the shortest or the longest delay, whichever gives more."""
    places = interpolate(np.array(sortie.positions), np.stack([pairs.arrivals, pairs.arrivals - MOST_DELAY]))
    return np.asarray(np.linalg.norm(places[:, :, 1] - places[:, :, 0], axis=-1).max(axis=0))


def _turns(attitudes: Series, exposures: Array) -> Array:
    """How the carrier turned in each pair, in its own axes."""
    carriers = from_quaternions(interpolate(np.array(attitudes), exposures))
    return np.asarray(carriers[:, 0].swapaxes(1, 2) @ carriers[:, 1])


def _anything_turned(sortie: Sortie, pairs: Pairs, camera: Camera) -> Array:
    """Any camera explains a pair in which nothing did, so such pairs would flatter a wrong one."""
    turned = np.abs(pairs.moved - PROBES).max(axis=(1, 2)) >= LEAST_SHIFT
    for attitudes in sortie.readings:
        turned |= degrees_between(_turns(attitudes, pairs.arrivals - camera.delay), np.eye(3)) >= LEAST_TURN
    return np.asarray(turned)


def _judge_gimbal(sortie: Sortie, pairs: Pairs, if_from_horizon: Solution, if_from_body: Solution) -> GimbalFinding:
    """The two readings differ by the aircraft's lean, so only pairs in which that changed can tell them apart."""
    better = min(if_from_horizon, if_from_body, key=lambda solution: solution.miss)
    turns = [_turns(attitudes, pairs.arrivals - better.guess.delay) for attitudes in sortie.readings]
    leaning = degrees_between(*turns) >= LEAST_LEAN
    if leaning.sum() < LEAST_LEANING_PAIRS:
        return GimbalFinding(None, "the aircraft's lean hardly changed")
    horizon_miss = float(np.median(if_from_horizon.pair_misses[leaning]))
    body_miss = float(np.median(if_from_body.pair_misses[leaning]))
    width = sortie.size[0]
    reason = (
        f"while the aircraft leant, the fit missed by {body_miss * width:.1f} pixels from the body"
        f" and by {horizon_miss * width:.1f} from the horizon"
    )
    is_clear = max(horizon_miss, body_miss) > CLEARLY_WORSE * min(horizon_miss, body_miss)
    return GimbalFinding(body_miss < horizon_miss if is_clear else None, reason)


def _check(best: Solution, others: list[Solution], camera: Camera) -> None:
    if best.miss > MOST_MISS:
        raise UserError(
            f"no camera explains this flight; check the camera's role and gimbal, then {what_to_fly(camera)}"
        )
    doubt = best.doubt
    if doubt.fov > MOST_DOUBT.fov or doubt.mount > MOST_DOUBT.mount or doubt.delay > MOST_DOUBT.delay:
        raise _too_gentle(camera)
    if any(other.miss < RIVAL_MISS * best.miss and _differ(best.guess, other.guess) for other in others):
        raise _too_gentle(camera)
    if best.guess.delay >= MOST_DELAY:
        raise UserError(f"the camera's delay seems to be over {MOST_DELAY} s, which is too long to calibrate")
    if not LEAST_FOV < best.guess.fov < MOST_FOV:
        raise UserError(f"the camera's field of view seems not to be between {LEAST_FOV:g} and {MOST_FOV:g} degrees")


def _differ(first: Guess, second: Guess) -> bool:
    return bool(
        abs(first.fov - second.fov) > SAME_DEGREES
        or degrees_between(first.mount, second.mount) > SAME_DEGREES
        or abs(first.delay - second.delay) > SAME_SECONDS
    )
