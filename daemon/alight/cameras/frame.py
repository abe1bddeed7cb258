"""One picture, and when it was taken."""

from dataclasses import dataclass

from ..arrays import Array


@dataclass(frozen=True)
class Frame:
    picture: Array  # BGR
    time: float  # seconds; on the monotonic clock when live
    number: int
    source: str
    still: bool = False  # unrelated to the frame before it

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    def follows(self, other: "Frame") -> bool:
        return not self.still and (self.source, self.size) == (other.source, other.size)
