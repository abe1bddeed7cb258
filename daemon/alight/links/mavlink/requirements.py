"""What alight needs of the autopilot's parameters. It names those that are wrong, and never changes them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from ...config import Config
from .firmware import Firmware
from .gimbal import mount_name
from .parameters import Parameters

FENCE_FLOOR = 3  # the bit of FENCE_TYPE
PX4_HOLD = 1  # NAV_RCL_ACT
MAVLINK_PROXIMITY = 2  # PRX1_TYPE
# The values of each of ArduCopter's failsafes that give LAND, the only mode that can be steered. 0 does nothing.
LANDING_ACTIONS = {"BATT_FS_CRT_ACT": (1,), "BATT_FS_LOW_ACT": (0, 1), "FS_THR_ENABLE": (0, 3), "FS_GCS_ENABLE": (0, 5)}
ONLY_ON_COPTERS = "FS_OPTIONS", "LAND_REPOSITION"
ONLY_ON_PLANES = "Q_ENABLE"


class Ability(Enum):
    HOLD = auto()  # to fly the aircraft by setpoints
    STEER = auto()  # to lead the autopilot's own landing


@dataclass(frozen=True)
class Rule:
    name: str
    wanted: str  # as told to the pilot
    holds: Callable[[float], bool]
    needed_to: Ability | None = None  # otherwise it is only advice
    default_holds: bool = False  # so if it cannot be read, it is taken to hold


def _equals(name: str, value: int, needed_to: Ability | None = None) -> Rule:
    return Rule(name, str(value), lambda found: found == value, needed_to)


def _has_bits(name: str, *bits: int) -> Rule:
    return Rule(name, "bit " + "+".join(map(str, bits)), lambda found: all(int(found) >> bit & 1 for bit in bits))


def _lacks_bit(name: str, bit: int, needed_to: Ability | None = None) -> Rule:
    return Rule(name, f"bit {bit} off", lambda found: not int(found) >> bit & 1, needed_to, default_holds=True)


def _near_default(name: str, default: float, least: float, most: float) -> Rule:
    return Rule(name, f"{default:g}", lambda found: least <= found <= most, default_holds=True)


def _copter_landing(values: Parameters, fence_on: bool) -> list[Rule]:
    rules = [
        _equals("SCR_ENABLE", 1),
        _equals("PLND_ENABLED", 1, Ability.STEER),
        _equals("PLND_TYPE", 1, Ability.STEER),
        _equals("PLND_STRICT", 0, Ability.STEER),
        _equals("PLND_EST_TYPE", 0),
        _equals("LAND_REPOSITION", 1),
        _has_bits("FS_OPTIONS", 2, 3),
        # LAND stops sinking while its target is farther off than this, so a small value could hover for good.
        Rule("PLND_XY_DIST_MAX", "2.5", lambda found: not 0 < found < 1, Ability.STEER, default_holds=True),
        _near_default("PLND_XY_DIST_MAX", 2.5, 1, 5),
        _near_default("PLND_LAG", 0.02, 0, 0.1),
        _lacks_bit("PLND_OPTIONS", 0),  # a moving target
        _lacks_bit("GUID_OPTIONS", 6, Ability.HOLD),  # each setpoint would begin a new path from rest
        _lacks_bit("FLTMODE_GCSBLOCK", 4, Ability.HOLD),  # GUIDED
        _lacks_bit("FLTMODE_GCSBLOCK", 5),  # LOITER, for a hand-back
    ]
    if values.get("FENCE_ALT_MIN", 0) > 0:  # GUIDED does not descend through a floor
        rules.append(_lacks_bit("FENCE_TYPE", FENCE_FLOOR, Ability.HOLD if fence_on else None))
    return rules


def _px4_landing(values: Parameters) -> list[Rule]:
    since_1_18 = Rule("MAN_OVERRIDE_SPD", "1", lambda found: found > 0, default_holds=True)
    return [
        _equals("COM_OBL_RC_ACT", 4, Ability.HOLD),
        since_1_18 if since_1_18.name in values else _has_bits("COM_RC_OVERRIDE", 0, 1),
        _has_bits("COM_RCL_EXCEPT", 2),
        _near_default("COM_OF_LOSS_T", 1, 0.5, 3),
        Rule("NAV_RCL_ACT", "2", lambda found: found != PX4_HOLD, default_holds=True),  # it would end a Land low down
    ]


def _gimbal(firmware: Firmware, config: Config) -> list[Rule]:
    if firmware.is_px4:
        return [Rule("MNT_MODE_IN", "4", lambda found: found in (0, 4))]
    mount = mount_name(config.gimbal_id)
    rules = [Rule(f"{mount}_TYPE", "your gimbal's type", lambda found: found != 0)]
    if (ground := config.by_role.get("ground")) and ground.gimbal:
        rules.append(Rule(f"{mount}_PITCH_MIN", "-90", lambda found: found <= -85))
    return rules


def _obstacles(firmware: Firmware, control: bool) -> list[Rule]:
    """Without `control` nothing is sent, and an autopilot that waits for distances would not arm, or not move."""
    if firmware.is_px4 and control:
        return [Rule("CP_DIST", "a distance, such as 3", lambda found: found > 0), _equals("CP_GO_NO_DATA", 1)]
    if firmware.is_px4:
        return [Rule("CP_DIST", "-1, or turn control on", lambda found: found <= 0)]
    if control:
        return [_equals("PRX1_TYPE", MAVLINK_PROXIMITY)]
    return [Rule("PRX1_TYPE", "0, or turn control on", lambda found: found != MAVLINK_PROXIMITY)]


def rules(firmware: Firmware, config: Config, values: Parameters, fence_on: bool) -> list[Rule]:
    found = []
    if "ground" in config.by_role:
        found += _px4_landing(values) if firmware.is_px4 else _copter_landing(values, fence_on)
    if config.has_gimbal:
        found += _gimbal(firmware, config)
    if config.avoid.send_ranges and "ahead" in config.by_role:
        found += _obstacles(firmware, config.control)
    return found


def broken(rules: list[Rule], values: Parameters) -> list[Rule]:
    return [
        rule for rule in rules if not (rule.holds(values[rule.name]) if rule.name in values else rule.default_holds)
    ]


def unsteered_failsafes(firmware: Firmware, values: Parameters) -> list[str]:
    if firmware.is_px4:
        return ["failsafe not steered: PX4 cannot be"]
    others = {name: values[name] for name, lands in LANDING_ACTIONS.items() if values.get(name, lands[0]) not in lands}
    return [f"failsafe not steered: {name} is {value:g}" for name, value in others.items()]
