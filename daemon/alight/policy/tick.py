"""One control tick as the flight log holds it, and the way to decide it again."""

from ..config import Config
from ..records import AnyCommand, Command, Inputs, Record
from . import flight, gimbal


class Minds(Record, frozen=True):
    """All that the policies remember."""

    flight_state: flight.State = flight.State()
    gimbal_state: gimbal.State = gimbal.State()


class Tick(Record, frozen=True, omit_defaults=True):
    inputs: Inputs
    gimbal_inputs: gimbal.Inputs
    commands: list[AnyCommand]
    before: Minds | None = None  # stored only where the ticks before it are not in the same file


def decide(minds: Minds, tick: Tick, config: Config) -> tuple[Minds, list[Command]]:
    flown, commands = flight.step(minds.flight_state, tick.inputs, config)
    aimed, more = gimbal.step(minds.gimbal_state, tick.gimbal_inputs, config.gimbal)
    return Minds(flown, aimed), commands + more
