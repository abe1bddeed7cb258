"""What the rules ask of the map, and what it answers."""

from enum import Enum

from ..records import Blindness, Point, Record, Zone


class Veto(Enum):
    """Why a place is not safe, the gravest first. The values are what people are told."""

    PERSON = "person near"
    MOVER = "something moving near"
    FENCE = "outside the fence"
    UNSEEN = "ground not seen"
    OBJECT = "object on the spot"
    UNSAFE_GROUND = "unsafe ground"
    UNSEEN_SURROUNDINGS = "surroundings not seen"


LIVING = (Veto.PERSON, Veto.MOVER)
LASTING = (Veto.OBJECT, Veto.UNSAFE_GROUND)  # these do not walk away


class Question(Record, frozen=True):
    goal: Point | None = None  # the place to pass a verdict on
    choosing: bool = False  # fresh sites are wanted
    confirming: bool = False  # so the ground around the goal must have been seen lately, and not just once
    blind: bool = False  # so a way out from over people may be needed
    search_from: Point | None = None  # set while a way to new ground is wanted, which should not stray far from here
    limit: Zone | None = None  # to keep within, as well as the fence


class Route(Record, frozen=True):
    """The way to a place that passes over the fewest people."""

    via: Point | None = None  # None if that is the straight way
    exposure: float = 0.0  # about the number of people that it passes over
    in_fence: bool = True
    open_ground: bool = False  # all of it was just seen to be free of trees and roofs, so it may be flown low


class Verdict(Record, frozen=True):
    """How one place looks to land on."""

    place: Point
    cost: float  # lower is better, and comparable between safe and unsafe places
    veto: Veto | None = None  # None if it is safe
    tolerable: bool = True  # it lacks at most a margin: the aircraft would survive, and nobody is close
    route: Route = Route()
    in_view: bool = False  # the last frame showed it, and little of what lies around it was hidden


class GroundAssessment(Record, frozen=True):
    time: float  # at which the last frame was captured
    period: float = 0.0  # the usual seconds between frames
    blind: Blindness | None = None  # of that frame. The rest then comes from what the map remembers
    level: float | None = None  # of the ground, in metres down, if it is known
    height: float | None = None  # of the camera above it, at capture
    height_confirmed: bool = False
    sight_height: float = 0.0  # the greatest height to look for people from
    sites: tuple[Verdict, ...] = ()  # best first
    goal: Verdict | None = None
    way_on: Point | None = None  # where a search should go next
    people_near: bool = False  # of the ground right below
    way_out: Point | None = None  # away from those people, for when no ground that was seen will do
    safe_point_taken: bool = False  # people were seen near it
