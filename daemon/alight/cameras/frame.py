"""One picture, and when it was taken."""

import functools
from dataclasses import dataclass

import cv2

from ..arrays import Array

MOST_PIXELS = 100_000_000


@dataclass(frozen=True)
class Frame:
    pixels: Array  # BGR, or I420 at video levels in one plane of rows
    time: float  # seconds; on the monotonic clock when live
    number: int
    source: str
    still: bool = False  # unrelated to the frame before it

    @functools.cached_property
    def picture(self) -> Array:
        """BGR. A frame that is dropped is never converted."""
        return self.pixels if self.pixels.ndim == 3 else cv2.cvtColor(self.pixels, cv2.COLOR_YUV2BGR_I420)

    @property
    def size(self) -> tuple[int, int]:
        rows, columns = self.pixels.shape[:2]
        return columns, rows if self.pixels.ndim == 3 else rows * 2 // 3

    def follows(self, other: "Frame") -> bool:
        return not self.still and (self.source, self.size) == (other.source, other.size)
