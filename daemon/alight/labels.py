"""alight's labels, and the names that data sets and other people's models give the same things."""

from typing import Final

GROUND_LABELS: Final = ("person", "vehicle")
SKY_LABELS: Final = ("drone", "bird", "airplane", "helicopter")
LABELS: Final = {"ground": GROUND_LABELS, "sky": SKY_LABELS}
TERRAIN: Final = ("grass", "bare", "road", "obstacle")
_SYNONYMS = {
    "person": ("persons", "people", "pedestrian", "pedestrians", "human", "humans"),
    "vehicle": ("vehicles", "car", "cars", "van", "truck", "bus", "small vehicle", "large vehicle"),
    "drone": ("drones", "uav", "quadcopter", "multirotor"),
    "bird": ("birds",),
    "airplane": ("airplanes", "aeroplane", "aircraft", "plane"),
    "helicopter": ("helicopters",),
}
_OURS = {name: label for label, names in _SYNONYMS.items() for name in names}


def plain(name: str) -> str:
    """A class name without the differences of case and spacing that typing brings."""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())


def our_label(name: str) -> str:
    """The label that a name means, or the plain name if it is none of ours."""
    return _OURS.get(plain(name), plain(name))
