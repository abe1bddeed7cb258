"""Packs what a frame shows of the ground into a `GroundPicture`, and reads it back."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..arrays import Array
from ..records import GroundPicture

FULL_CHANCE = 255
HAZARD_BOX = np.dtype([("box", "<f4", 4), ("kind", "u1"), ("sure", "?")])  # the box is in the frame's pixels


class Kind(IntEnum):
    PERSON = 0
    VEHICLE = 1
    MOVER = 2  # something that travels, and that the model has no name for


@dataclass(frozen=True)
class GroundGrids:
    terrain: Array  # rows x columns x the chances of grass, bare ground and road
    usable: Array
    odd: Array
    hazards: Array  # of HAZARD_BOX

    def pack(self) -> GroundPicture:
        return GroundPicture(
            terrain_shape=(self.terrain.shape[0], self.terrain.shape[1]),
            terrain=(self.terrain * FULL_CHANCE + 0.5).astype(np.uint8).tobytes(),
            mask_shape=(self.usable.shape[0], self.usable.shape[1]),
            usable=np.packbits(self.usable).tobytes(),
            odd=np.packbits(self.odd).tobytes(),
            hazards=self.hazards.tobytes(),
        )

    @classmethod
    def unpack(cls, picture: GroundPicture) -> "GroundGrids":
        rows, columns = picture.mask_shape

        def mask(bits: bytes) -> Array:
            return np.unpackbits(np.frombuffer(bits, np.uint8))[: rows * columns].reshape(rows, columns).view(bool)

        terrain = np.frombuffer(picture.terrain, np.uint8).reshape(*picture.terrain_shape, 3)
        return cls(
            terrain=terrain * np.float32(1 / FULL_CHANCE),
            usable=mask(picture.usable),
            odd=mask(picture.odd),
            hazards=np.frombuffer(picture.hazards, HAZARD_BOX),
        )
