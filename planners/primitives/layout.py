"""What a policy is told of each primitive, and of the flight as a whole. All numbers are of the order of 1."""

import numpy as np

from hetenv import cache
from hetenv.core.entries import Entry, record_of, signed
from planners.primitives.library import COUNT

VERSION = 1
STEPS = cache.frozen(np.array([0.5] * 4 + [1.0] * 10))  # s, of a rollout. The first is the time between decisions
SPAN_ENDS = (1.0, 2.0, 4.0, 7.0, 12.0)  # s: harm is summed over the spans of time that end at these
SPAN_OF_STEP = cache.frozen(np.searchsorted(SPAN_ENDS, np.cumsum(STEPS)))
SPANS, NEAR_SPANS = len(SPAN_ENDS), 4
CLEARANCE = 2.5  # separations, beyond which another UAV does not count


def _share(name: str, meaning: str, size: int = 1) -> Entry:
    return Entry(name, meaning, "", 0, 1, size)


def _root(name: str, meaning: str, size: int = 1) -> Entry:
    return Entry(name, meaning, "∜s", 0, 5, size)


# Harm is counted in seconds of flight over the usual traffic, so that one policy suits any density. All costs are
# given as fourth roots.
COSTS = [
    _root("harm", "Harm in each span: to the road users in view, and by the map where none is", SPANS),
    _root("mean_harm", "The same by the static map alone", SPANS),
    _root("harm_beyond", "The same on a straight line from the rollout's end to the goal, and in the hold there"),
    _root("time_beyond", "The time that the mission then still needs, less the least of any primitive"),
    _root("time_lost", "The spare time that it leaves, short of the most that any does"),
]
OF_A_PRIMITIVE = [
    *COSTS,
    _share("late", "By how much it would miss the deadline"),
    _share("slack", "The spare time that it leaves"),
    _share(
        "nearness", "How near it comes to another UAV in each of the first spans; 0 beyond the clearance", NEAR_SPANS
    ),
    _share("chosen", "1 if it was the last choice"),
    _share("seconds", "How long its manoeuvre lasts"),
    _share("effort", "Its first horizontal acceleration"),
    signed("climb", "Whether it goes down or up", "", 1),
    _share("speed", "Its speed after 2 s"),
    signed("sideways", "Its speed across the road then", "", 1),
    signed("off_road", "How far a fall then lands outside the mission's carriageway, and outside all", "", 1, 2),
    _share("height", "Its height after 4 s"),
    signed("later_off_road", "As `off_road`, then", "", 1, 2),
    _share("from_goal", "How far from the waypoint it then is, on a fine and on a coarse scale", 2),
]
OF_THE_FLIGHT = [
    _share("family", "1 for the family of the primitives", 3),
    _share("holds", "1 if the present goal must be held"),
    _share("urban", "1 over a scene"),
    _share("last_leg", "1 on the last leg"),
    _share("slack", "The spare time, on a fine and on a coarse scale", 2),
    _share("time_left", "To the deadline"),
    _share("hold_left", "Time of holding still needed"),
    _share("held", "Share of the present hold that is done"),
    _share("from_goal", "Distance to the end of the route, on a fine and on a coarse scale", 2),
    _share("height", "Between floor and ceiling"),
    signed("velocity", "Horizontal speed, and the climb rate", "", 1, 2),
    _share("crosswind", "The mean wind's speed across the road"),
    _share("gust", "The setting"),
    _share("noise", "The setting `position_noise`"),
    _share("agility", "The top acceleration"),
    signed("usual_harm", "Logarithm of the harm per second over the usual traffic", "", 1),
    _share("busy", "The traffic in view, as a share of its sum with the static map's"),
    _share("traffic_speed", "Mean speed on the mission's carriageway"),
    _share("road_width", "Of that carriageway"),
    _share("roadside", "Root of the harm beside the road, as a share of the usual"),
    _share("nearness", "Of the nearest UAV"),
]
PRIMITIVE_FEATURES, FLIGHT_FEATURES = record_of(OF_A_PRIMITIVE), record_of(OF_THE_FLIGHT)
PER_PRIMITIVE, PER_FLIGHT = (sum(entry.size for entry in entries) for entries in (OF_A_PRIMITIVE, OF_THE_FLIGHT))
WIDTH = PER_FLIGHT + COUNT * PER_PRIMITIVE  # of a policy's input: the flight's numbers, then each primitive's
