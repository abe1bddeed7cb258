"""One control tick as the flight log holds it, and the way to decide it again."""

from ..config import Config
from ..records import AnyCommand, Command, Inputs, Record
from . import flight, gimbal


class PolicyState(Record, frozen=True):
    """All that the policies remember."""

    flight_state: flight.State = flight.State()
    gimbal_state: gimbal.State = gimbal.State()


class Tick(Record, frozen=True, omit_defaults=True):
    inputs: Inputs
    gimbal_inputs: gimbal.Inputs
    commands: list[AnyCommand]
    before: PolicyState | None = None  # stored only where the ticks before it are not in the same file


def decide(policy_state: PolicyState, tick: Tick, config: Config) -> tuple[PolicyState, list[Command]]:
    flown, commands = flight.step(policy_state.flight_state, tick.inputs, config)
    aimed, more = gimbal.step(policy_state.gimbal_state, tick.gimbal_inputs, config.gimbal)
    return PolicyState(flown, aimed), commands + more
