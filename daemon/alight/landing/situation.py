"""All that the landing knows at one tick, and the choices that follow from it."""

import math
from dataclasses import dataclass

from ..config import Landing as Settings
from ..records import Aircraft, Blindness, Point, Vector, stale_after
from .altitudes import least_travel_height
from .assessment import LASTING, LIVING, GroundAssessment, Verdict, Veto
from .state import LandingState, Reason

ALTITUDE_TOLERANCE = 1.0  # metres
SAME_PLACE = 2.5
OVERHEAD = 0.8  # from a site that count as over it,
OVERHEAD_SHARE = 0.1  # or this share of the height
TRIED_COST = 16.0  # that each failed try adds to a place
NEAR_AN_ABORT = 5.0  # metres
MOST_BLIND_METRES = 45.0  # short of 50 by what it takes to stop
FLY_ON_METRES = 25.0  # of those, which a search may spend on finding detail
FLY_ON_SLACK = 20.0  # seconds more than that flight should take
LAST_LOOK_ABOVE_COMMIT = 2.5  # metres
NO_HEIGHT_SECONDS = 25.0  # enough for a search to fly a baseline from any height


@dataclass(frozen=True)
class Situation:
    state: LandingState
    now: float
    aircraft: Aircraft
    assessment: GroundAssessment
    settings: Settings
    guided_refused: bool = False

    # Where the aircraft is

    @property
    def position(self) -> Vector:
        return self.aircraft.position or self.state.position

    @property
    def here(self) -> Point:
        return self.position[:2]

    @property
    def height(self) -> float | None:
        """Now. The assessment's is from when its frame was captured."""
        return None if self.assessment.level is None else self.assessment.level - self.position[2]

    def metres_to(self, place: Point | None) -> float:
        return math.inf if place is None else math.dist(self.here, place)

    def is_above(self, altitude: float) -> bool:
        return self.position[2] < altitude - ALTITUDE_TOLERANCE

    def is_below(self, altitude: float) -> bool:
        return self.position[2] > altitude + ALTITUDE_TOLERANCE

    @property
    def over_the_site(self) -> bool:
        return self.metres_to(self.state.site) < max(OVERHEAD, OVERHEAD_SHARE * (self.height or 0))

    @property
    def watch_altitude(self) -> float:
        """From which a site is judged. It follows the ground, which may be higher than where a descent was aborted."""
        look = self.state.altitudes.look
        if self.assessment.level is None:
            return look
        return max(look, min(self.state.watch_from, self.assessment.level - least_travel_height(self.settings)))

    @property
    def last_look_height(self) -> float:
        return self.settings.commit_height + LAST_LOOK_ABOVE_COMMIT

    # Time

    @property
    def seconds_in_phase(self) -> float:
        return self.now - self.state.since

    @property
    def settling(self) -> bool:
        return self.now > self.state.deadlines.settle

    @property
    def ditching(self) -> bool:
        return self.now > self.state.deadlines.ditch

    # What the camera shows

    @property
    def stale_seconds(self) -> float:
        return stale_after(self.assessment.period)

    @property
    def descending_unseen(self) -> bool:
        """Onto ground that cannot be made out, and so watching only for people and vehicles."""
        return self.state.reason is Reason.LANDING_UNSEEN

    @property
    def blindness(self) -> Blindness | None:
        if self.now - self.assessment.time > self.stale_seconds:
            return Blindness.CAMERA_LOST
        if self.assessment.blind is None and self.now - self.state.height_known_at > NO_HEIGHT_SECONDS:
            return Blindness.NO_HEIGHT
        if self.assessment.blind is Blindness.NO_DETAIL and self.descending_unseen:
            return None  # such a descent asks only that a person would stand out
        return self.assessment.blind

    @property
    def verdict(self) -> Verdict | None:
        """On the site, or else on a search's waypoint."""
        goal = self.assessment.goal
        return goal if goal and goal.place == (self.state.site or self.state.waypoint) else None

    @property
    def veto(self) -> Veto | None:
        """On the site now. The state's is the one with which the phase began."""
        return self.verdict.veto if self.verdict and self.state.site else None

    # Choices

    def _tries(self, site: Verdict) -> int:
        return sum(math.dist(site.place, old) < SAME_PLACE for old in self.state.tried)

    def _aborts_near(self, place: Point) -> int:
        return sum(math.dist(place, old) < NEAR_AN_ABORT for old in self.state.aborted)

    def cost(self, site: Verdict) -> float:
        """What ended a descent may do so again, though it cannot be seen from higher up."""
        return site.cost + TRIED_COST * self._aborts_near(site.place)

    @property
    def _untried_sites(self) -> list[Verdict]:
        return [site for site in self.assessment.sites if site.route.in_fence and not self._tries(site)]

    @property
    def safe_site(self) -> Verdict | None:
        return min((site for site in self._untried_sites if site.veto is None), key=self.cost, default=None)

    @property
    def least_bad_site(self) -> Verdict | None:
        """Of those that the time allows."""
        if self.ditching:
            return min(self.assessment.sites, key=lambda site: site.cost + TRIED_COST * self._tries(site), default=None)
        tolerable = (site for site in self._untried_sites if site.tolerable and self.settling)
        return min(tolerable, key=self.cost, default=None)

    @property
    def blind_metres_left(self) -> float:
        return MOST_BLIND_METRES - self.state.blind_metres

    @property
    def may_fly_on(self) -> bool:
        """A picture with no detail may be of calm water, so a search with nowhere to fall back on flies on a little."""
        in_time = self.now - self.state.sighted_at < FLY_ON_METRES / self.settings.speed + FLY_ON_SLACK
        return self.blindness is Blindness.NO_DETAIL and self.state.blind_metres < FLY_ON_METRES and in_time

    @property
    def refuge(self) -> Point | None:
        """Where to land blind, or None for right here. Unknown ground is better than a person who was seen."""
        if self.blindness is Blindness.DISAGREES and not self.assessment.people_near:
            return None  # the fault may be the compass's or the GPS's, so only people are worth moving for
        spoiled = self.veto in (*LIVING, *LASTING, Veto.FENCE)
        remembered = [site for site in self.assessment.sites if site.route.in_fence]
        hazy = self.blindness is Blindness.NO_DETAIL  # which leaves little but trees and roads on the map
        unsafe = [site for site in remembered if site.tolerable or not (hazy or site.veto is Veto.PERSON)]
        places = (
            None if spoiled else self.state.site,
            *(site.place for site in remembered if site.veto is None),
            None if self.assessment.safe_point_taken else self.aircraft.safe_point,
            *(site.place for site in unsafe),
            None if self.may_fly_on else self.assessment.way_out,
        )
        in_reach = (place for place in places if place and self.metres_to(place) <= self.blind_metres_left)
        return next((place for place in in_reach if not self._aborts_near(place)), None)
