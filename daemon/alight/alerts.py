"""When an alert is raised and cleared."""

from .records import Record

CLEAR_AFTER = 5  # frames in a row without
LINGER_SECONDS = 10.0
CROWD_HOLD = 0.7  # of the crowd size; a raised alert holds down to here, so it cannot flicker at the limit
SCORE_HOLD = 0.25  # the same, for the score of a crowd network


class Watch(Record, frozen=True):
    active: bool = False
    recent: tuple[bool, ...] = ()
    misses: int = 0
    last_present: float = 0.0


def step(state: Watch, now: float, present: bool, nearly: bool = False) -> Watch:
    """Raise on 2 of 3 frames, and clear after 5 without. `nearly` holds a raised alert for a while."""
    recent = (*state.recent[-2:], present)
    last_present = now if present else state.last_present
    held = present or (nearly and now - last_present < LINGER_SECONDS)
    misses = 0 if held else state.misses + 1
    return Watch(misses < CLEAR_AFTER if state.active else sum(recent) >= 2, recent, misses, last_present)


def crowd_step(state: Watch, now: float, count: int, people: int) -> Watch:
    return step(state, now, count >= people, count >= CROWD_HOLD * people)


def crowd_score_step(state: Watch, now: float, score: float, present: bool) -> Watch:
    return step(state, now, present, score >= SCORE_HOLD)
