"""Whether alight may command the aircraft, and if not, the words that say why."""

import logging

from ..config import Config
from ..engines.bundle import landing_gap
from ..links.mavlink.autopilot import Autopilot

log = logging.getLogger(__name__)


class Permission:
    def __init__(self, config: Config, autopilot: Autopilot | None) -> None:
        self._control = config.control
        self._cameras = config.by_role
        self._autopilot = autopilot
        ground = next((each for each in config.each_camera() if each.camera.role == "ground"), None)
        self.model_gap = landing_gap(ground) if ground else None
        if self.model_gap and config.control:
            log.warning("%s, so alight alerts but will not fly", self.model_gap)

    @property
    def unfit(self) -> bool:
        """For want of a ground camera, a model or an aircraft that it can land, alight would never find a place."""
        refused = self._control and self._autopilot is not None and self._autopilot.refusal is not None
        return "ground" not in self._cameras or self.model_gap is not None or refused

    def inhibit(self, now: float) -> str | None:
        """Why alight may not land the aircraft."""
        if "ground" not in self._cameras:
            return "no ground camera"
        return self.model_gap or self.barred("ground", now)

    def barred(self, role: str, now: float) -> str | None:
        """Why nothing that this camera shows may become a command."""
        kind = self._cameras[role].kind
        autopilot = self._autopilot
        if not self._control:
            return "watch only"
        if kind == "recording":
            return "recorded video"
        if autopilot is None:
            return "no autopilot"
        if autopilot.refusal:
            return autopilot.refusal
        return "not a simulator" if kind == "sim" and not autopilot.simulated(now) else None

    def may_advise(self, now: float) -> bool:
        """With no autopilot, whoever subscribes flies by the advice."""
        if self._autopilot:
            return self.barred("ahead", now) is None
        return self._control and self._cameras["ahead"].live
