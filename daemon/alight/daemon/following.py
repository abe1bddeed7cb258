"""Gives the gimbal policy its inputs, and tells where each camera pointed."""

import math
from collections import deque
from collections.abc import Callable
from typing import Literal

from ..config import Config
from ..control import gimbal
from ..geometry.angles import pitch_and_yaw, wrap
from ..geometry.bearings import targets
from ..geometry.poses import LEVEL, Carriage, from_quaternion, sample
from ..geometry.view import rotation
from ..links.mavlink.telemetry import Telemetry
from ..messages import Gimbal, Message
from ..records import Aircraft, Answer, Follow, VisionResult
from ..sky import intruders

Reply = Callable[[Answer], None]


class Following:
    def __init__(self, config: Config, telemetry: Telemetry | None, publish: Callable[[Message], None]) -> None:
        self._settings = config.gimbal
        self._telemetry = telemetry
        self._publish = publish
        self._cameras = config.by_role
        self.state = gimbal.GimbalState()
        self._latest = dict[str, VisionResult]()
        on_gimbal = {role for role, camera in self._cameras.items() if camera.gimbal}
        self._control = config.control
        self._watches_sky = on_gimbal != {"ground"}
        self._asked: deque[tuple[Follow, Reply]] = deque(maxlen=16)
        self._commanded: deque[tuple[float, ...]] = deque(maxlen=64)
        self._intruder = -1  # the number of the one that is followed

    def carriage(self, role: str, time: float) -> Carriage:
        """A gimbal that does not report is taken to be where it was told to go, if alight may tell it."""
        camera = self._cameras[role]
        telemetry = self._telemetry
        if not camera.live:
            return LEVEL
        body = sample(telemetry.attitudes, time) if telemetry else None
        heading = None if body is None else pitch_and_yaw(tuple(from_quaternion(body)[:, 0]), 0)[1]
        if not camera.gimbal:
            return LEVEL if body is None else Carriage(from_quaternion(body), heading)
        turn = sample(telemetry.gimbal, time) if telemetry else None
        if turn is None:
            told = sample(self._commanded, time - self._settings.lag)
            aim = self.state.aim if told is None else told
            pitch, yaw = aim if self._control else (0.0, 0.0)
            return Carriage(rotation(0, math.radians(pitch), math.radians(yaw + (heading or 0))), heading)
        return Carriage(from_quaternion(turn), heading)

    def see(self, vision_result: VisionResult) -> None:
        self._latest[vision_result.detections.camera] = vision_result

    def ask(self, request: Follow, reply: Reply) -> None:
        self._asked.append((request, reply))

    def _sighting(self, role: str, track: int) -> gimbal.Sighting | None:
        if role not in self._latest:
            return None
        vision_result = self._latest[role]
        wanted = [each for each in vision_result.detections.objects if each.track == track]
        if not wanted or vision_result.frozen:
            return None
        target = targets(
            vision_result.detections,
            wanted,
            self._cameras[role],
            self.carriage(role, vision_result.time).turn,
        )[0]
        return gimbal.Sighting(role, track, vision_result.time, target.direction)

    def _followed(self, chase: gimbal.Chase, sky: intruders.SkyState) -> gimbal.Sighting | None:
        """An intruder is followed through any change of its track."""
        drones = {each.number: each.target.track for each in sky.intruders if chase.camera == "sky"}
        self._intruder = next((number for number, track in drones.items() if track == chase.track), self._intruder)
        if not chase.chosen and not any(each.watch.active for each in sky.intruders if each.number == self._intruder):
            return None
        return self._sighting(chase.camera, drones.get(self._intruder, chase.track))

    def _choice(self, now: float, landing: bool) -> gimbal.Sighting | Literal["auto", "stop"] | None:
        if not self._asked:
            return None
        asked, reply = self._asked.popleft()
        idle = "" if self._control else "; watch only, so the gimbal will not move"
        if asked.stop or (asked.track is None and not landing):
            reply(Answer("done", "not following" if asked.stop else f"following any confirmed drone{idle}"))
            return "stop" if asked.stop else "auto"
        roles = [role for role in self._cameras if asked.camera in (None, role)]
        found = [s for r in roles if (s := self._sighting(r, asked.track or 0)) and now - s.time < gimbal.LOST_SECONDS]
        if landing:
            reply(Answer("refused", "the landing has the gimbal"))
        elif len(found) > 1:
            reply(Answer("refused", f"both cameras have a track {asked.track}: name the camera"))
        elif not found:
            reply(Answer("refused", f"no track {asked.track} is in view" if roles else f"no {asked.camera} camera"))
        else:
            reply(Answer("done", f"following track {asked.track} of the {found[0].camera} camera{idle}"))
            return found[0]
        return None

    def inputs(
        self, now: float, aircraft: Aircraft | None, sky: intruders.SkyState, landing: bool, barred: tuple[str, ...]
    ) -> gimbal.GimbalInputs:
        chase = self.state.chase
        telemetry = self._telemetry
        body = telemetry.get("ATTITUDE", now) if telemetry else None
        usual_role = "sky" if "sky" in self._cameras else next(iter(self._cameras))
        role = chase.camera if chase else usual_role
        heading = math.degrees(body.yaw) if body and self._cameras[role].live else 0.0
        turn = sample(telemetry.gimbal, now) if telemetry else None
        first = max(
            (each for each in sky.intruders if each.watch.active),
            key=lambda each: (bool(each.closing), each.target.size),
            default=None,
        )
        camera = self._cameras[role]
        return gimbal.GimbalInputs(
            now,
            aircraft,
            heading,
            None if turn is None else pitch_and_yaw(tuple(from_quaternion(turn)[:, 0]), heading),
            self._followed(chase, sky) if chase else None,
            gimbal.Sighting("sky", first.target.track, first.seen, first.target.direction) if first else None,
            self._choice(now, landing),
            landing,
            watches_sky=self._watches_sky,
            mount=camera.turned[1:] if camera.gimbal else (0.0, 0.0),
            barred=barred,
        )

    def note(self, state: gimbal.GimbalState, inputs: gimbal.GimbalInputs) -> None:
        """Take what the gimbal policy has just decided, and publish it."""
        now = inputs.now
        landing = inputs.landing
        held = self.state.camera
        self.state = state
        pitch, yaw = self.state.aim
        now_chasing = self.state.chase
        if now_chasing is None or now_chasing.since == now:
            self._intruder = -1
        last = self._commanded[-1][2] if self._commanded else yaw
        self._commanded.append((now, pitch, last + wrap(yaw - last)))
        if now_chasing:
            leave = self._control and self._cameras[now_chasing.camera].live
            self._publish(
                Gimbal("follow", now_chasing.camera, now_chasing.track, round(pitch, 2), round(yaw, 2), leave)
            )
        elif landing:
            self._publish(Gimbal("landing", None, None, pitch, yaw, True))
        elif held:
            self._publish(Gimbal("released", None, None, None, None, False))
