"""What each observation holds. Lengths of the `vector` are in scales, so that one policy serves all maps."""

import numpy as np

from hetenv.core.entries import Entry, signed

MAX_POINTS, POINT_SLOTS, MAX_MOVERS = 64, 8, 8
BEARINGS = np.radians([0, -8, 8, -18, 18, -30, 30, -45, 45, -65, 65, -95, 95, -140, 140])  # from the next point's
RANGES = np.array([1.5, 3, 4.5, 6, 8, 10, 13, 16, 20, 25, 31, 38])  # scales
NEAR_RANGES = 4
AHEAD_BEARINGS, AHEAD_RANGES = np.radians([-60, -30, 0, 30, 60]), np.array([1.0, 2, 3])  # from the heading
POINT_UNIT, OBSTACLE_UNIT = 80, 20  # scales that read as 1: to an inspection point; to an obstacle or a mover
USUAL_NEAREST = 32  # obstacle points, at which OBSTACLE_UNIT holds; with more, it grows by the square root
STEEPEST_READING = 1.5  # the gradient at which a ray's reading is clipped
MOVER_COLUMNS = 6  # position and velocity
TOKEN = ("forward", "left", "up", "distance", "slope")  # of an inspection point and of an obstacle point


def state_entries() -> list[Entry]:
    """The entries on the UAV and its points: the start of the `vector` observation, and the `state` of `grid`."""
    return [
        signed("position", "East and north from the middle of the mission's area", "scales", 70, 2),
        signed("heading", "Its cosine and sine, from east", "", 1, 2),
        Entry("speed", "Airspeed as a share of the top speed", "", 0, 1),
        signed("climb", "Climb angle as a share of the steepest", "", 1),
        signed("above_floor", "Height above the lowest that keeps the clearance", "scales", 6),
        Entry("below_ceiling", "Room up to the ceiling", "scales", 0, 12),
        Entry("nearness", "0 with full clearance, to 1 on the surface", "", 0, 1),
        Entry("blocked", "1 if the airspace's limit stopped the last step", "", 0, 1),
        Entry("stalled", "Steps since the remaining tour was last shorter than ever", "", 0, 30),
        Entry("time_left", "Share of the time to the deadline", "", 0, 1),
        signed("wind", "Mean wind forwards and to the left, as shares of the top speed", "", 0.5, 2),
        signed("bearing", "Of the next point, left of the heading", "rad", np.pi),
        signed("elevation", "Of the next point, above the horizon", "rad", 0.9),
        Entry("distance", "To the next point, once it is near", "scales", 0, 20),
        signed(
            "points",
            f"The next {POINT_SLOTS} inspection points, in the order of the shortest straight tour. Each: "
            f"{', '.join(TOKEN)}; lengths in {POINT_UNIT} scales, the slope as its sine. An empty slot is 0",
            "",
            1,
            POINT_SLOTS * len(TOKEN),
        ),
    ]


def vector_entries(nearest: int, movers: int) -> list[Entry]:
    """The entries of the `vector` observation, with `nearest` obstacle points and `movers` moving obstacles."""
    bearings, rays = ", ".join(f"{angle:.0f}" for angle in np.degrees(BEARINGS)), len(BEARINGS)
    far, near = f"{RANGES[-1]:g} scales", f"{RANGES[NEAR_RANGES - 1]:g} scales"
    return [
        *state_entries(),
        signed(
            "near_climb",
            f"Least gradient that keeps the clearance for {near}, at {bearings}° from the next point",
            "",
            STEEPEST_READING,
            rays,
        ),
        signed("least_climb", f"The same for {far}, or up to that point", "", STEEPEST_READING, rays),
        signed("most_climb", "Greatest gradient that stays under the ceiling there", "", STEEPEST_READING, rays),
        Entry("free", "Share of that way which a flyable straight line can go", "", 0, 1, rays),
        signed(
            "ahead",
            "Least gradient that clears the surface for 3 scales, at −60 to 60° from the heading",
            "",
            STEEPEST_READING,
            len(AHEAD_BEARINGS),
        ),
        signed(
            "obstacles",
            f"The k nearest obstacle points, the nearest first. Each: {', '.join(TOKEN)}; "
            f"lengths in {OBSTACLE_UNIT} scales × √(k/{USUAL_NEAREST})",
            "",
            1,
            nearest * len(TOKEN),
        ),
        *(
            [
                signed(
                    "movers",
                    f"Each: forward, left and up in {OBSTACLE_UNIT} scales, then its velocity likewise in top speeds",
                    "",
                    1,
                    MOVER_COLUMNS * movers,
                )
            ]
            if movers
            else []
        ),
    ]


_FAR = 1e8
SCENE = [
    signed("uav", "East, north, altitude, airspeed, heading and climb angle", "SI", _FAR, 6),
    signed("wind", "The mean wind to the east and the north", "m/s", 100, 2),
    Entry("clock", "Time flown, and time to the deadline", "s", 0, _FAR, 2),
    signed(
        "points", "East, north and altitude of each point still to inspect; the rest is 0", "m", _FAR, 3 * MAX_POINTS
    ),
    signed("fence", "The mission's area: lowest and highest x, then y", "m", _FAR, 4),
    signed("movers", "Place and velocity of each moving obstacle", "SI", _FAR, MOVER_COLUMNS * MAX_MOVERS),
    Entry("counts", "Points still to inspect, and moving obstacles", "", 0, MAX_POINTS, 2),
]
