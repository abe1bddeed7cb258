"""A field of obstacles between a start and a goal, and what a forward camera sees of it."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.view import View
from ..labels import LABELS
from . import props, sky
from .render import add_noise

SIZE = 480, 360
LENGTH = 60.0  # metres north to the goal
HALF_WIDTH = 16.0  # metres to each side
CLEAR = 12.0  # metres kept free at both ends
GAP = 3.0  # metres between any two obstacles
NEAREST = 0.2  # metres along the lens
# For each label: how it is drawn, its share of a course, and its least and greatest width and height in metres.
KINDS = {
    "person": (props.person, 0.12, (0.6, 1.65), (0.7, 1.95)),
    "vehicle": (props.vehicle, 0.12, (4.0, 1.6), (5.0, 2.3)),
    "pole": (props.pole, 0.28, (0.25, 4.0), (0.45, 8.0)),
    "tree": (props.tree, 0.36, (2.5, 4.0), (5.0, 7.5)),
    "building": (props.building, 0.12, (5.0, 4.0), (9.0, 10.0)),
}
CORNERS = 0.5 * np.array([-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j])


@dataclass(frozen=True)
class Obstacle:
    """A building is a square block. Anything else is an upright cylinder, drawn as a picture that faces the camera."""

    label: str
    place: complex  # north, and east as the imaginary part
    width: float
    height: float
    sprite: Array

    def distance(self, place: complex) -> float:
        offset = place - self.place
        if self.label != "building":
            return abs(offset) - self.width / 2
        return math.hypot(*(max(abs(part) - self.width / 2, 0) for part in (offset.real, offset.imag)))

    def panels(self, eye: complex) -> list[tuple[complex, complex, float]]:
        """The left and right end of each face that shows, and how bright it is."""
        if self.label != "building":
            right = 0.5j * self.width * (self.place - eye) / abs(self.place - eye)
            return [(self.place - right, self.place + right, 1.0)]
        corners = (self.place + self.width * CORNERS).tolist()
        faces = [(corners[n], corners[(n + 1) % 4], 1 - 0.25 * (n % 2)) for n in range(4)]
        return [face for face in faces if ((face[1] - eye) / (face[0] - eye)).imag > 0]


@functools.lru_cache(maxsize=4)
def _panorama(seed: int) -> Array:
    return sky.draw_panorama(seed, tree_line=False)


@dataclass(frozen=True)
class Course:
    obstacles: list[Obstacle]
    scenery: int

    @classmethod
    def draw(cls, seed: int, count: int = 16) -> "Course":
        """The first obstacles stand near the straight way to the goal."""
        rng = np.random.default_rng([seed, 4])
        placed = list[Obstacle]()
        for _ in range(20 * count):
            label = str(rng.choice(list(KINDS), p=[kind[1] for kind in KINDS.values()]))
            paint, _, least, most = KINDS[label]
            width, height = (least + rng.random() * np.subtract(most, least)).tolist()
            east = rng.uniform(-1, 1) * (HALF_WIDTH if len(placed) > 1 else 1 + width / 2)
            place = complex(rng.uniform(CLEAR + width / 2, LENGTH - CLEAR / 2 - width / 2), east)
            if len(placed) < count and all(each.distance(place) > GAP + 0.7 * width for each in placed):
                placed.append(Obstacle(label, place, width, height, paint(rng)))
        return cls(placed, seed // 50)

    def clearance(self, place: complex, height: float, radius: float) -> float:
        """Metres from a body of that radius to the nearest obstacle that is as high as it."""
        tall = (each.distance(place) for each in self.obstacles if each.height > height - radius / 2)
        return min(tall, default=math.inf) - radius

    def render(self, view: View, number: int) -> tuple[Array, Array]:
        """The picture, and its region mask: 0, or 1 more than the index of a label."""
        picture = sky.backdrop(_panorama(self.scenery), view)
        eye = complex(*view.position[:2])
        mask = np.zeros(picture.shape[:2], np.uint8)
        for each in sorted(self.obstacles, key=lambda each: -each.distance(eye)):
            for left, right, light in each.panels(eye):
                _draw_panel(picture, mask, view, each, left, right, light)
        return add_noise(picture, number), mask


def _draw_panel(
    picture: Array, mask: Array, view: View, obstacle: Obstacle, left: complex, right: complex, light: float
) -> None:
    # From a point of the panel, in fractions across and down, to its pixel scaled by its depth.
    along = right - left
    plane = [[along.real, 0, left.real], [along.imag, 0, left.imag], [0, obstacle.height, -obstacle.height], [0, 0, 1]]
    matrix = view.projection() @ plane
    span = np.linspace(0, 1, 17)
    points = np.array([(across, down, 1) for across in span for down in (0, 1)]) @ matrix.T
    points = points[points[:, 2] > NEAREST]
    if len(points) < 4:
        return
    pixels = points[:, :2] / points[:, 2:]
    (x0, y0), (x1, y1) = np.clip([pixels.min(0) - 1, pixels.max(0) + 2], 0, view.size).astype(int).tolist()
    if x1 <= x0 or y1 <= y0:
        return
    sprite = obstacle.sprite
    if (shrink := np.ptp(pixels[:, 1]) / len(sprite)) < 0.6:
        sides = [max(round(side * shrink), 3) for side in sprite.shape[1::-1]]
        sprite = cv2.resize(sprite, sides, interpolation=cv2.INTER_AREA)
    height, width = sprite.shape[:2]
    into = [[1, 0, -x0 - 0.5], [0, 1, -y0 - 0.5], [0, 0, 1]]
    out_of = [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
    matrix = into @ matrix @ np.diag([1 / width, 1 / height, 1]) @ out_of
    drawn = cv2.warpPerspective(sprite, matrix, (x1 - x0, y1 - y0))
    *colours, alpha = cv2.split(drawn)  # the colours are already multiplied by the alpha
    area = picture[y0:y1, x0:x1]
    behind = cv2.multiply(area, cv2.merge([255 - alpha] * 3), scale=1 / 255)
    area[:] = cv2.addWeighted(behind, 1, cv2.merge(colours), light, 0)
    mask[y0:y1, x0:x1][alpha > 127] = LABELS["ahead"].index(obstacle.label) + 1
