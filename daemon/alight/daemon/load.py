"""What a hot or slow board gives up, so that the ground camera keeps its rate."""

from msgspec.structs import replace

from ..records import NEVER, Record

SHED = ("previews", "sky camera")  # in the order in which they go
SLOW_SECONDS = 0.4  # of work on a ground frame
COOLING = 6.0  # degrees under the limit before anything comes back
SHED_AFTER = 3.0  # seconds
RESTORE_AFTER = 20.0
LONGEST = 320.0


class LoadState(Record, frozen=True):
    level: int = 0
    reason: str = ""
    strained: bool = False
    since: float = NEVER  # when that last changed, or the level did
    wait: float = RESTORE_AFTER
    restored: float = NEVER

    @property
    def shed(self) -> tuple[str, ...]:
        return SHED[: self.level]


def _strain(over: float, throttled: bool, work: float) -> str:
    if over >= 0:
        return "hot"
    if throttled:
        return "throttled"
    return "slow" if work > SLOW_SECONDS else ""


def step(state: LoadState, now: float, over: float, throttled: bool, work: float) -> LoadState:
    """`over` is degrees above the limit, and `work` the seconds from a ground frame's arrival to its result."""
    reason = _strain(over, throttled, work)
    if bool(reason) != state.strained or (not reason and state.reason == "hot" and over > -COOLING):
        return replace(state, strained=bool(reason), since=now)
    if reason and state.level < len(SHED) and now - state.since >= SHED_AFTER:
        # If bringing something back was the cause, wait longer next time.
        if now - state.restored < 2 * state.wait:
            wait = min(2 * state.wait, LONGEST)
        else:
            wait = state.wait if state.level else RESTORE_AFTER
        return replace(state, level=state.level + 1, reason=reason, since=now, wait=wait, restored=NEVER)
    if not reason and state.level and now - state.since >= state.wait:
        return replace(state, level=state.level - 1, since=now, restored=now)
    return state
