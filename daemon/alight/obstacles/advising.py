"""Gives the avoidance policy its inputs, and words its result as an `advice` message."""

import cmath
import math

from ..config import Config
from ..geometry.angles import wrap
from ..geometry.bearings import outlines
from ..geometry.poses import Carriage
from ..geometry.view import View
from ..messages import Advice, Obstacle, Sector
from ..records import Aircraft, VisionResult
from . import avoid

LEAST_HEIGHT = 0.5  # metres
STILL = 0.0, 0.0, 0.0
FRESH_SECONDS = 0.6  # the age at which a frame gives no advice
ARRIVAL_SECONDS = 1.5


def halt(frame: int | None, blind: str) -> Advice:
    """Unseen is not free."""
    return Advice("ahead", frame, STILL, STILL, None, [], [], blind)


class Advising:
    def __init__(self, config: Config) -> None:
        self._camera = config.camera
        self._settings = config.avoid
        self.state = avoid.AvoidState()

    def see(self, vision_result: VisionResult, aircraft: Aircraft | None, carriage: Carriage) -> Advice:
        found = vision_result.detections
        camera = self._camera
        settings = self._settings
        if found.blind:
            self.state = avoid.AvoidState()
            return halt(found.frame, found.blind)
        heading = carriage.heading or 0.0
        velocity = None
        height = None
        to_goal = None
        if aircraft and aircraft.position and carriage.heading is not None:
            velocity = complex(*aircraft.velocity[:2])
            height = -aircraft.position[2] if aircraft.position[2] < -LEAST_HEIGHT else None
            if settings.goal and aircraft.origin:
                goal = aircraft.origin.local(settings.goal.lat, settings.goal.lon)
                to_goal = complex(*goal) - complex(*aircraft.position[:2])
        inputs = avoid.AvoidInputs(
            vision_result.time,
            outlines(found, camera, carriage.turn),
            View.of(STILL, carriage.turn, camera.turned, found.size, camera.fov).yaw,
            camera.fov,
            heading if to_goal is None else math.degrees(cmath.phase(to_goal)),
            velocity,
            height,
        )
        state = self.state = avoid.step(self.state, inputs, settings)
        speed = min(state.speed, math.inf if to_goal is None else abs(to_goal) / ARRIVAL_SECONDS)
        linear = cmath.rect(speed, math.radians((state.way or 0) - heading))
        obstacles = [
            Obstacle(
                each.outline.track,
                each.outline.label,
                *(round(wrap(edge - heading), 1) for edge in (each.outline.left, each.outline.right)),
                *(value and round(value, 2) for value in (each.contact, each.distance)),
            )
            for each in state.things
        ]
        return Advice(
            found.camera,
            found.frame,
            (round(linear.real, 2), round(linear.imag, 2), 0.0),
            (0.0, 0.0, round(state.turn, 1)),
            state.contact and round(state.contact, 2),
            [Sector(round(wrap(bearing - heading), 1), free) for bearing, free in state.sectors],
            obstacles,
        )
