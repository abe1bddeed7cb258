"""Gives each camera its role."""

import itertools
from collections.abc import Iterator

from ..config import Config
from ..crowds.role import CrowdRole
from ..obstacles.role import ObstacleRole
from ..roles import Role
from ..sky.role import SkyRole

ROLES: dict[str, type[Role]] = {"ground": CrowdRole, "sky": SkyRole, "ahead": ObstacleRole}


def role_for(config: Config, alert_ids: Iterator[int] | None = None) -> Role:
    """Roles that share `alert_ids` never give two alerts one id."""
    return ROLES[config.camera.role](config, alert_ids or itertools.count(1))
