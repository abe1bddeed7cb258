"""A bundle's check: a picture, and what each of its networks must make of it."""

import io
import math

import cv2
import numpy as np

from ..arrays import Array
from ..engines.bundle import CHECK_OUTPUTS, CHECK_PICTURE, Bundle
from ..errors import UserError
from .network import Network

SAMPLES = 24  # cells along each side of an output
# Of the output's own spread, and absolute. INT8 rounds differently in each runtime and processor, which comes to
# half of this. An output that is unrelated to the right one is off by 1.4 spreads or more.
RELATIVE = 0.3
ABSOLUTE = 0.05


def answers(network: Network, picture: bytes, prefix: str) -> dict[str, Array]:
    decoded = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
    if decoded is None:
        raise UserError(f"the model's {CHECK_PICTURE} is not a picture")
    network.fill(decoded)
    found = {}
    for name, tensor in network.engine.run().items():
        lattice = tuple(slice(None, None, math.ceil(side / SAMPLES)) for side in tensor.values.shape[:2])
        found[f"{prefix}.{name}"] = tensor.real()[lattice].astype(np.float16)
    return found


def verify(bundle: Bundle, network: Network, prefix: str) -> None:
    expected = np.load(io.BytesIO(bundle.read(CHECK_OUTPUTS)))
    for key, found in answers(network, bundle.read(CHECK_PICTURE), prefix).items():
        wanted = expected[key].astype(np.float32) if key in expected else None
        alike = wanted is not None and wanted.shape == found.shape
        if wanted is None or not (
            alike and np.sqrt(np.mean((found - wanted) ** 2)) <= RELATIVE * wanted.std() + ABSOLUTE
        ):
            raise UserError(f"model {bundle.folder} fails its check: {key} is not what {CHECK_OUTPUTS} expects")
