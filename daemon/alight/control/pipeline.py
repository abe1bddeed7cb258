"""What live flight, `sim` and `replay` all run: observation -> map -> assessment -> rules -> command."""

from msgspec.structs import replace

from ..config import Config
from ..landing.mapper import GroundMapper
from ..landing.state import question
from ..records import AnyCommand, Command, Observation, Record, Zone
from . import flight, gimbal


class PolicyState(Record, frozen=True):
    """All that the policies remember."""

    flight_state: flight.FlightState = flight.FlightState()
    gimbal_state: gimbal.GimbalState = gimbal.GimbalState()


class Tick(Record, frozen=True, omit_defaults=True):
    """One control tick, as the flight log holds it."""

    inputs: flight.FlightInputs
    gimbal_inputs: gimbal.GimbalInputs
    commands: list[AnyCommand] = []
    fence: tuple[Zone, ...] = ()
    before: PolicyState | None = None  # stored only where the ticks before it are not in the same file
    observed: bool = False  # the log holds every observation since the last tick


class Pipeline:
    def __init__(self, config: Config, mapper: GroundMapper | None) -> None:
        """With no mapper, each tick brings its own assessment, as in the part of a log that holds no map."""
        self._config = config
        self.mapper = mapper
        self.state = PolicyState()

    def observe(self, observation: Observation) -> None:
        if self.mapper:
            self.mapper.observe(observation)

    def decide(self, tick: Tick) -> Tick:
        """Returns the tick with its assessment, its commands and the state that it began from."""
        before = self.state
        inputs = tick.inputs
        flight_state = flight.in_present_frame(before.flight_state, inputs.aircraft)
        if self.mapper and inputs.aircraft:
            self.mapper.hear(inputs.now, inputs.aircraft)
            asked = question(flight_state.landing, self._config.landing)
            inputs = replace(inputs, assessment=self.mapper.assess(inputs.now, inputs.aircraft, tick.fence, asked))
        flight_state, flight_commands = flight.step(flight_state, inputs, self._config)

        taken_over = flight_state.stood_down and not before.flight_state.stood_down
        gimbal_inputs = replace(tick.gimbal_inputs, landing=flight_state.landing.under_way, taken_over=taken_over)
        gimbal_state, gimbal_commands = gimbal.step(before.gimbal_state, gimbal_inputs, self._config.gimbal)

        self.state = PolicyState(flight_state, gimbal_state)
        commands: list[Command] = flight_commands + gimbal_commands
        return replace(tick, inputs=inputs, gimbal_inputs=gimbal_inputs, commands=commands, before=before)
