"""What every runtime offers."""

from typing import NamedTuple, Protocol

from ..arrays import Array


class Tensor(NamedTuple):
    """Height x width x channels. The real value is (stored - zero) * scale."""

    values: Array
    quantisation: tuple[float, float]  # scale and zero; (1, 0) for floats


class Engine(Protocol):
    def input(self) -> Tensor:
        """The runtime's own input memory. Fill it, and let go of it before `run`."""

    def run(self) -> dict[str, Tensor]:
        """Run the network, and return its outputs by name."""
