"""How the autopilot is set up: reads its parameters, and says what follows from them."""

from ...config import Config
from . import encode, fence, receiver, requirements
from .failsafe import battery_actions
from .firmware import Firmware
from .parameters import ParameterReader
from .requirements import LANDING_ACTIONS, ONLY_ON_COPTERS, ONLY_ON_PLANES, Ability

MOST_NAMED = 3  # in one text
NOT_IN_EVERY_RELEASE = "MAN_OVERRIDE_SPD", "FENCE_ALT_MAX_TP", "FENCE_OPTIONS", "FLTMODE_GCSBLOCK", ONLY_ON_PLANES


class Setup:
    def __init__(self, system: int, firmware: Firmware, config: Config) -> None:
        self._firmware = firmware
        self._config = config
        self._lands = "ground" in config.by_role
        self.reader = ParameterReader(system, bytewise=firmware.is_px4)
        self.values = self.reader.values
        self._batteries: set[int] = set()
        self._fence_on = False
        self._rules: list[requirements.Rule] = []
        self._unable: set[Ability | None] = set()
        self.review()

    def note(self, batteries: set[int], fence_on: bool) -> None:
        if not batteries <= self._batteries or fence_on != self._fence_on:
            self._batteries |= batteries
            self._fence_on = fence_on
            self.review()

    def review(self) -> None:
        self._rules = requirements.rules(self._firmware, self._config, self.values, self._fence_on)
        self._unable = {rule.needed_to for rule in requirements.broken(self._rules, self.values)}
        self.reader.want(self._names())

    def _names(self) -> list[str]:
        """The most urgent first."""
        firmware = self._firmware
        names = [rule.name for rule in self._rules]
        names += ["MAN_OVERRIDE_SPD"] if firmware.is_px4 else [ONLY_ON_PLANES]
        names += receiver.parameter_names(firmware, self.values)
        names += fence.parameter_names(firmware)
        if not firmware.is_px4:
            names += [*(encode.STEERING_PARAMETERS if self._lands else ()), *LANDING_ACTIONS]
            names += [name for battery in sorted(self._batteries) for name in battery_actions(battery)]
        return list(dict.fromkeys(names))

    @property
    def is_quadplane(self) -> bool:
        """One can be set to report a multicopter's type, and its mode numbers mean other things."""
        return ONLY_ON_PLANES in self.values

    def allows(self, ability: Ability) -> bool:
        is_copter = self._firmware.is_px4 or any(name in self.values for name in ONLY_ON_COPTERS)
        return self._lands and is_copter and ability not in self._unable

    def problems(self) -> list[str]:
        broken = requirements.broken(self._rules, self.values)
        texts = [f"set {rule.name} to {rule.wanted}" for rule in broken if rule.name in self.values]
        needed = [rule.name for rule in broken if rule.name not in self.values]
        texts += [f"no answer for {name}" for name in needed]
        known = {*self.values, *needed, *NOT_IN_EVERY_RELEASE}
        if assumed := [name for name in self._names() if name not in known]:
            more = f" and {len(assumed) - MOST_NAMED} more" if len(assumed) > MOST_NAMED else ""
            texts.append(f"no answer for {', '.join(assumed[:MOST_NAMED])}{more}")
        return list(dict.fromkeys(texts))

    def notes(self) -> list[str]:
        """What is worth knowing, though it may be as the owner wants it."""
        steers = self._lands and self._config.landing.steer_failsafe
        return requirements.unsteered_failsafes(self._firmware, self.values) if steers else []
