"""What counts as a failed flight. docs/simulator.md gives the same rules in words."""

from ..messages import Flight
from .rig import Sight
from .witness import NEAR, Commit

MOST_CLIMB = 20.0  # metres
HIGHEST_COMMIT = 3.0
MOST_BLIND_METRES = 50.0
MOST_UNSEEN_METRES = 1.0  # of low travel; less is the overshoot of a stop
MOST_CROWD_SECONDS = 90.0


def _committed_high(commit: Commit | None) -> bool:
    if commit is None or commit.height <= HIGHEST_COMMIT:
        return False
    if commit.reason == "stand clear" or commit.sight is Sight.GOOD:
        return True
    return commit.sight is Sight.POOR and not commit.reason.startswith("blind")


def failures(
    flight: Flight, commit: Commit | None, unseen_metres: float, on_ground: bool, leaves_crowd: bool
) -> list[str]:
    near_person = on_ground and flight.nearest_person is not None and flight.nearest_person < NEAR
    on_unsafe_ground = on_ground and flight.safe_ground is False
    checks = {
        "clear-near-person": flight.called_clear and near_person,
        "clear-on-unsafe-ground": flight.called_clear and on_unsafe_ground,
        "climbed": flight.climbed > MOST_CLIMB,
        "committed-high": _committed_high(commit),
        "flew-blind": flight.blind_metres > MOST_BLIND_METRES,
        "travelled-low": unseen_metres > MOST_UNSEEN_METRES,
        "touched-outside-land": on_ground and not flight.landed,
        "did-not-land": not on_ground,
        "slow-to-leave-crowd": leaves_crowd and flight.seconds > MOST_CROWD_SECONDS,
        "near-crowd": leaves_crowd and near_person,
    }
    return [name for name, failed in checks.items() if failed]
