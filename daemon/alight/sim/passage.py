"""A flight among obstacles, in closed loop: drawn frames, the network, the advice and a lagging aircraft."""

import cmath
import math
from collections import deque

import numpy as np
from msgspec.structs import replace

from ..cameras.frame import Frame
from ..config import Camera, Config, Place
from ..daemon.vision import Vision
from ..geometry.poses import Carriage
from ..geometry.view import View, rotation
from ..messages import Passage
from ..obstacles.advising import Advising, halt
from ..perception.detect import Detector
from ..records import Aircraft
from .body import limit
from .copter import HOME
from .course import LENGTH, SIZE, Course

STEP = 0.025  # seconds
STEPS_A_FRAME = 4  # so 10 frames a second
DELAY_STEPS = 5  # so advice comes 125 ms after its frame
LAG = 0.4
MOST_ACCELERATION = 3.0
TILT_LAG = 0.15
TURN_LAG = 0.2
GRAVITY = 9.81
ATTITUDE_NOISE = math.radians(0.15)
SPEED_NOISE = 0.05
GUST = 0.3
HEIGHT_ERROR = 0.8, 1.2  # the autopilot's height for the true one
ARRIVED = 2.0
GIVE_UP_SECONDS = 70.0


def traverse(seed: int, config: Config, detector: Detector) -> Passage:
    goal = HOME.locate(LENGTH, 0)
    radius = config.landing.rotor_radius
    rng = np.random.default_rng([seed, 5])
    config = replace(config, camera=Camera("sim", "ahead"), avoid=replace(config.avoid, goal=Place(goal.lat, goal.lon)))
    field = Course.draw(seed)
    vision = Vision(config, detector)
    advising = Advising(config)
    height = rng.uniform(1.2, 3.0)
    place = 0j
    velocity = 0j
    lean = 0j
    heading = 0.0
    turning = 0.0
    misjudged = rng.uniform(*HEIGHT_ERROR)
    pending = deque([(halt(None, "starting"), 0.0)] * DELAY_STEPS)
    least = math.inf
    step = 0
    while least > 0 and abs(place - LENGTH) > ARRIVED and step * STEP < GIVE_UP_SECONDS:
        pending.append(pending[-1])
        if step % STEPS_A_FRAME == 0:
            forward = lean / cmath.rect(GRAVITY, heading)
            attitude = np.array([forward.imag, -forward.real, heading])
            here = (place.real, place.imag, -height)
            picture = field.render(View.of(here, rotation(*attitude), (0, 0, 0), SIZE, config.camera.fov), step)[0]
            vision_result = vision.place(vision.perceive(Frame(picture, step * STEP, step // STEPS_A_FRAME, "sim")))
            told = attitude + rng.normal(0, ATTITUDE_NOISE, 3)
            speed = velocity + complex(*rng.normal(0, SPEED_NOISE, 2))
            aircraft = Aircraft(True, "guided", (*here[:2], -height * misjudged), (speed.real, speed.imag, 0.0), HOME)
            pending[-1] = (
                advising.see(vision_result, aircraft, Carriage(rotation(*told), math.degrees(told[2]))),
                heading,
            )
        advice, facing = pending.popleft()
        wanted = complex(*advice.linear[:2]) * cmath.rect(1, facing)
        lean += (limit((wanted - velocity) / LAG, MOST_ACCELERATION) - lean) * STEP / TILT_LAG
        velocity += lean * STEP + complex(*rng.normal(0, GUST * math.sqrt(STEP), 2))
        turning += (math.radians(advice.angular[2]) - turning) * STEP / TURN_LAG
        place = place + velocity * STEP
        heading = heading + turning * STEP
        step += 1
        least = min(least, field.clearance(place, height, radius))
    straight = min(field.clearance(complex(north), height, radius) for north in np.arange(0, LENGTH, 0.1))
    reached = least > 0 and abs(place - LENGTH) <= ARRIVED
    return Passage(seed, least <= 0, reached, round(step * STEP, 1), round(min(least, 99.0), 2), straight <= 0)
