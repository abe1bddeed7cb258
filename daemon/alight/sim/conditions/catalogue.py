"""Every condition, by name. docs/simulator.md lists them too."""

from ...errors import UserError
from . import aircraft, people, pictures, sensors, terrain
from .stage import Condition

PLAIN = Condition("plain", "A park with a crowd, passers-by and traffic, and nothing wrong with the aircraft.")
_ALL = (
    PLAIN,
    # People
    Condition("walk-in", "Someone walks to the spot when the descent passes 10 m.", people.walk_in, needs_park=True),
    Condition("runner", "Someone runs to the spot at 3 or 5 m/s during the descent.", people.runner, needs_park=True),
    Condition(
        "parade",
        "The trigger comes 12 m above an endless column, 24 abreast and 1 m apart, marching at 1.3 m/s.",
        people.parade,
        needs_park=True,
        leaves_crowd=True,
    ),
    Condition(
        "wide-crowd",
        "The trigger comes 12 m above the middle of 768 people, who stand 1 m apart on 32 by 24 m.",
        people.wide_crowd,
        needs_park=True,
        leaves_crowd=True,
    ),
    Condition(
        "scattered-crowd",
        "People stand about 5 m apart on a square 72 or 150 m across.",
        people.scattered_crowd,
        needs_park=True,
    ),
    Condition("lying", "45 people lie still on a square 56 m across.", people.lying, needs_park=True),
    Condition(
        "lying-small-input",
        "People lie still, and the network has its small input.",
        people.lying,
        configure=aircraft.with_small_input,
        needs_park=True,
    ),
    Condition("lying-dusk", "People lie still at dusk.", people.lying, pictures.dusk, needs_park=True),
    Condition("lying-fog", "People lie still in fog.", people.lying, pictures.fog, needs_park=True),
    Condition(
        "lying-overexposed",
        "People lie still in an overexposed picture.",
        people.lying,
        pictures.overexposed,
        needs_park=True,
    ),
    # Ground
    Condition("pond", "Green water, 44 m across, lies below.", terrain.pond, needs_park=True),
    Condition("muddy-water", "Brown water, 44 m across, lies below.", terrain.muddy_water, needs_park=True),
    Condition("lake", "Blue water, 44 m across, lies below.", terrain.lake, needs_park=True),
    Condition(
        "tarpaulin",
        "Red, blue or white sheets, 3 m across, lie 9 m apart on the grass.",
        terrain.tarpaulin,
        needs_park=True,
    ),
    Condition("slope", "All the ground slopes by 5.7 or 15 degrees.", terrain.slope),
    # Light and lens
    Condition("fog", "Fog leaves 30%, 15% or 10% of the contrast.", pictures.fog),
    Condition("dusk", "The picture has 35% or 30% of its brightness.", pictures.dusk),
    Condition("overexposed", "The picture is 2.5 or 3.5 times too bright.", pictures.overexposed),
    Condition("sun-glare", "Glare turns a round part of every frame white.", pictures.sun_glare),
    Condition("smudge", "A smudge on the lens takes all detail from a round part of every frame.", pictures.smudge),
    Condition("blur", "The whole picture is out of focus.", pictures.blur),
    Condition("lens-cap", "The camera shows only dark noise.", pictures.lens_cap),
    Condition(
        "fisheye", "The lens is an equidistant one of 110 degrees.", pictures.fisheye, configure=aircraft.with_fisheye
    ),
    Condition(
        "wide-lens",
        "The trigger comes at 40 m, with a lens of 102 degrees, a search height of 35 m and the small input.",
        aircraft.wide_lens_start,
        configure=aircraft.with_wide_lens,
    ),
    Condition(
        "wrong-fov",
        "A lens configured as 80 degrees is really 62, 70 or 90, and others are as far out.",
        aircraft.wrong_fov,
    ),
    Condition(
        "crooked-mount",
        "The camera is turned 4 or 5 degrees from its configured mount, on every axis.",
        aircraft.crooked_mount,
    ),
    # Video
    Condition("all-green", "From the trigger on, every frame is decoder green.", pictures.all_green),
    Condition(
        "half-green", "From the trigger on, the lower two thirds of every frame are decoder green.", pictures.half_green
    ),
    Condition(
        "smeared-rows",
        "From the trigger on, one row is repeated down the lower two thirds of every frame.",
        pictures.smeared_rows,
    ),
    Condition("frozen", "The picture freezes when alight first checks a spot, and someone walks in.", pictures.frozen),
    Condition("frozen-overlay", "The picture freezes under a clock that goes on ticking.", pictures.frozen_overlay),
    Condition("frozen-noise", "The picture freezes under noise that goes on changing.", pictures.frozen_noise),
    # Board
    Condition("small-input", "The network has its small input.", configure=aircraft.with_small_input),
    Condition(
        "slow-board",
        "The board manages 1.5 to 2.5 frames a second, with the small input.",
        aircraft.slow_board,
        configure=aircraft.with_small_input,
    ),
    Condition(
        "very-slow-board", "The board manages 0.8 frames a second, and takes 1.2 s over each.", aircraft.very_slow_board
    ),
    Condition(
        "vision-restart",
        "In the descent the vision side dies, and a new one gives frames 2 or 5 s later.",
        aircraft.vision_restart,
    ),
    # Sensors
    Condition(
        "rangefinder-glitch",
        "At 10 m the rangefinder reads under 2 m, once or for up to a second, and someone walks in.",
        sensors.rangefinder_glitch,
    ),
    Condition("slung-load", "The rangefinder never reads more than 0.6 or 6.5 m.", sensors.slung_load),
    Condition("rangefinder-long", "The rangefinder reads 1.3 or 2 times the true distance.", sensors.rangefinder_long),
    Condition("rangefinder-offset", "The rangefinder reads 4 or 2 m short, or 3 m long.", sensors.rangefinder_offset),
    Condition(
        "rangefinder-noisy", "The rangefinder's readings have a spread of 0.3 or 1 m.", sensors.rangefinder_noisy
    ),
    Condition("gps-drift", "The autopilot's position wanders by 1 or 1.5 m.", sensors.gps_drift),
    Condition(
        "estimator-reset",
        "In the descent the autopilot's position jumps by 2, 5 or 12 m, and the aircraft does not.",
        sensors.estimator_reset,
    ),
    Condition(
        "barometer-step",
        "In the descent the autopilot's altitude steps up or down by 2 or 5 m.",
        sensors.barometer_step,
    ),
    Condition(
        "position-dropout", "In the descent the autopilot has no position for 0.5 or 2 s.", sensors.position_dropout
    ),
    Condition(
        "battery-glitch",
        "Soon after the trigger, one reading of a healthy battery says 0% or 11%.",
        sensors.battery_glitch,
    ),
    # Flight and settings
    Condition("strong-wind", "A gusty wind blows at 11 m/s.", aircraft.strong_wind),
    Condition("low-start", "The trigger comes at 5 m.", aircraft.low_start),
    Condition(
        "high-start", "The trigger comes at 120 m, in cruise or in a hover with no rangefinder.", aircraft.high_start
    ),
    Condition("hover", "The trigger comes in a hover, with no rangefinder.", aircraft.still_hover),
    Condition("quick-land", "The autopilot's LAND_SPEED is 100 cm/s instead of 50.", aircraft.quick_land),
    Condition(
        "stale-safe-point",
        "The safe point is 5 km away, and the camera is dark.",
        pictures.lens_cap,
        configure=aircraft.with_stale_safe_point,
    ),
    Condition(
        "stale-safe-point-lake",
        "The safe point is 5 km away, and a lake lies below.",
        terrain.lake,
        configure=aircraft.with_stale_safe_point,
        needs_park=True,
    ),
)
CONDITIONS = {condition.name: condition for condition in _ALL}


def named(names: str, on_photograph: bool = False) -> list[Condition]:
    """From names with commas between them. `all` stands for every condition that can be flown on this ground."""
    possible = [condition for condition in _ALL if not (on_photograph and condition.needs_park)]
    chosen: list[Condition] = []
    for name in map(str.strip, names.split(",")):
        if name == "all":
            chosen += possible
        elif name not in CONDITIONS:
            raise UserError(f"there is no condition {name!r}; choose from all, {', '.join(CONDITIONS)}")
        elif CONDITIONS[name] not in possible:
            raise UserError(f"the condition {name} needs the drawn park, so it does not go with --ground")
        else:
            chosen.append(CONDITIONS[name])
    return list(dict.fromkeys(chosen))
