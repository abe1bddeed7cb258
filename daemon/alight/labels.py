"""alight's labels, and the names that data sets and other people's models give the same things."""

from typing import Final

GROUND_LABELS: Final = ("person", "vehicle")
SKY_LABELS: Final = ("drone", "bird", "airplane", "helicopter")
FIXED_LABELS: Final = ("pole", "tree", "building")  # these stand still, so only the aircraft closes on them
SITE_LABELS: Final = ("construction_site", "vacant_land")
LABELS: Final = {"ground": GROUND_LABELS, "sky": SKY_LABELS, "ahead": GROUND_LABELS + FIXED_LABELS}
TERRAIN: Final = ("grass", "bare", "road", "obstacle")
GROUND_KINDS: Final = ("grass", "bare", "paved", "road", "roof", "water", "trees", "obstacle")
_SYNONYMS = {
    "person": ("persons", "people", "pedestrian", "pedestrians", "human", "humans"),
    "vehicle": ("vehicles", "car", "cars", "van", "truck", "bus", "small vehicle", "large vehicle"),
    "drone": ("drones", "uav", "quadcopter", "multirotor"),
    "bird": ("birds",),
    "airplane": ("airplanes", "aeroplane", "aircraft", "plane"),
    "helicopter": ("helicopters",),
    "pole": ("poles", "traffic light", "stop sign", "parking meter", "fire hydrant"),
    "tree": ("trees", "potted plant"),
    "building": ("buildings", "house"),
}
_OURS = {name: label for label, names in _SYNONYMS.items() for name in names}


def plain(name: str) -> str:
    """A class name without the differences of case and spacing that typing brings."""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())


def our_label(name: str) -> str:
    """The label that a name means, or the plain name if it is none of ours."""
    return _OURS.get(plain(name), plain(name))
