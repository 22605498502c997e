"""What each observation holds: names, units and bounds, from which the spaces and the docs' tables derive."""

from typing import Any

import numpy as np

from hetenv.core.entries import Entry, signed
from hetenv.overflight.routes import MAX_WAYPOINTS
from hetenv.traffic.kinds import KINDS
from hetenv.traffic.recording import MAX_SPEED, Vehicles

NEAREST = 8
FIELD_GRID = (np.array([-25.0, 25.0, 75.0]), np.array([-6.0, 0.0, 6.0]))  # offsets from the UAV: along, across
FIELD_POINTS = len(FIELD_GRID[0]) * len(FIELD_GRID[1])
COVER_TIMES = (0.0, 2.0, 4.0)  # s until the power fails
COVER_SPACING, COVER_PLACES, COVER_STRIPS = 12.0, 3, 5  # m between places along the road; places; strips across it
GROUND_ALONG, GROUND_ACROSS = (-20.0, 0.0, 20.0), (-12.0, -6.0, 0.0, 6.0, 12.0)  # m from the impact point
FAR_COVER_TIME, FAR_COVER_REACH = 7.0, 30.0  # s, m
HARM_TIMES, HARM_SIDE = (0.0, 1.5, 3.0), 5  # s until the power fails; cells along a side of an image of harm
HARM_CELL, MEAN_HARM_CELL = 4.0, 8.0  # m
WAYPOINT_TIMES, WAYPOINT_CELL = 12, 3.0  # seconds; and the radius around the waypoint, m
GRID_HARM = (0.01, 100.0)  # 1/s: the harm at which a scene's `grid` is 0 and 255, with a logarithmic scale between
_OF_A_ROAD = {"y", "to_right_edge", "to_left_edge", "view_margin", "impact_to_right_edge", "impact_to_left_edge"}
_OF_A_ROAD |= {"density", "style", "distance", "height", "relative_speed", "conflict_angle"}


def state_entries(settings: Any) -> list[Entry]:
    """The start of the `vector` observation, and the `state` of `grid`."""
    uav, radius = settings.aircraft, settings.perception_radius
    return [
        signed("y", "Offset from the road's centre line", "m", 80),
        signed("to_right_edge", "The carriageway's right edge, from the UAV", "m", 20),
        signed("to_left_edge", "Its left edge", "m", 20),
        Entry("z", "Height", "m", settings.min_height, settings.max_height + 1e-3),
        signed("vx", "Velocity along the road", "m/s", uav.max_speed),
        signed("vy", "Velocity to its left", "m/s", uav.max_speed),
        signed("vz", "Climb rate", "m/s", uav.max_climb),
        signed("ax", "Acceleration along the road", "m/s²", uav.max_acceleration),
        signed("ay", "Acceleration to its left", "m/s²", uav.max_acceleration),
        signed("az", "Acceleration upwards", "m/s²", uav.max_acceleration),
        signed("waypoint_dx", "The next waypoint, from the UAV", "m", 200),
        signed("waypoint_dy", "The same across the road", "m", 120),
        signed("waypoint_dz", "The same upwards", "m", 70),
        signed("bearing", "Cosine and sine of its direction", "", 1, 2),
        Entry("waypoint_distance", "Its horizontal distance, once it is near", "m", 0, 60),
        signed("view_margin", "How far within `view_range` of it the UAV is; 0 without a view to keep", "m", 20),
        Entry("progress", "Share of the mission that is done", "", 0, 1),
        Entry("view_left", "Share of the viewing time still needed", "", 0, 1),
        Entry("time_left", "Share of the time to the deadline", "", 0, 1),
        signed("spare_time", "Time left, less what the rest takes at cruise speed", "s", 20),
        signed("wind_x", "Mean wind along the road", "m/s", max(settings.max_wind, 1)),
        signed("wind_y", "Mean wind to its left", "m/s", max(settings.max_wind, 1)),
        signed("impact_dx", "Where a fall would land on average, from the UAV along the road", "m", 80),
        signed("impact_to_right_edge", "The carriageway's right edge, from that place", "m", 30),
        signed("impact_to_left_edge", "Its left edge", "m", 30),
        Entry("fall_time", "How long the fall would take", "s", 0, 12),
        Entry("density", "Eq. 8: traffic density in range", "vehicles/km/lane", 0, 140),
        Entry("style", "Eq. 8: the nearest vehicle's style, conservative to aggressive", "", 0, 2),
        Entry("distance", "Eq. 8: horizontal distance to it", "m", 0, radius),
        Entry("height", "Eq. 8: flight height", "m", settings.min_height, settings.max_height + 1e-3),
        Entry("relative_speed", "Eq. 8: mean relative speed", "m/s", 0, 50),
        Entry("conflict_angle", "Eq. 8: angle between the courses", "rad", 0, np.pi / 2),
        Entry("risk", "Eq. 10: the fuzzy score", "", 0, 1),
    ]


def vector_entries(settings: Any) -> list[Entry]:
    """The `vector` observation of a mission with these `settings`."""
    along, across = (", ".join(f"{offset:g}" for offset in offsets) for offsets in FIELD_GRID)
    return [
        *state_entries(settings),
        Entry("field", f"Eq. 11 at {along} m ahead, for each of {across} m to the left", "", 0, 1, FIELD_POINTS),
        Entry(
            "cover",
            f"Forecast share of the road under vehicles where a fall would land, in {COVER_STRIPS} strips from right "
            f"to left: {COVER_SPACING:g} m behind, at and ahead of the impact, for power failing in each of "
            f"{', '.join(f'{time:g}' for time in COVER_TIMES)} s; then within {FAR_COVER_REACH:g} m, in "
            f"{FAR_COVER_TIME:g} s",
            "",
            0,
            0.6,
            (len(COVER_TIMES) * COVER_PLACES + 1) * COVER_STRIPS,
        ),
        signed(
            "present",
            "1 for each of the nearest vehicles, nearest first; an empty slot is 0 throughout",
            "",
            1,
            NEAREST,
        ),
        signed("vehicle_dx", "Their places, from the UAV", "m", settings.perception_radius, NEAREST),
        signed("vehicle_dy", "The same across the road", "m", 80, NEAREST),
        signed("vehicle_dvx", "Their velocities less the UAV's along the road", "m/s", 50, NEAREST),
        signed("vehicle_vy", "Their velocities to the left", "m/s", 4, NEAREST),
        signed("vehicle_length", "Their lengths", "m", 25, NEAREST),
        signed("vehicle_style", "Their styles: −1 conservative, 0 standard, 1 aggressive", "", 1, NEAREST),
    ]


_GROUND_ALONG, _GROUND_ACROSS = (", ".join(f"{m:g}" for m in metres) for metres in (GROUND_ALONG, GROUND_ACROSS))
GROUND = [
    Entry(
        "ground_people",
        f"Harm per second to the people beside the road, were the impact point {_GROUND_ALONG} m further along the "
        f"road, each with {_GROUND_ACROSS} m further left",
        "1/s",
        0,
        1,
        len(GROUND_ALONG) * len(GROUND_ACROSS),
    ),
    Entry(
        "ground_oncoming",
        f"Chance of landing on another carriageway, were the impact point {_GROUND_ACROSS} m further left",
        "",
        0,
        1,
        len(GROUND_ACROSS),
    ),
    Entry("unfilmed", "Road just behind the UAV that its camera has yet to film", "m", 0, 60),
]


NEARBY = [
    signed("impact_dy", "Where a fall would land on average, from the UAV in y", "m", 80),
    Entry("to_fence", "Distances to the fence: towards −x, +x, −y and +y", "m", 0, 60, 4),
    signed(
        "user_dx",
        "The road users who will be nearest to that place when a fall lands, if they keep their velocity, nearest "
        "first: where they will then be, from it. An empty slot is 0 throughout",
        "m",
        25,
        NEAREST,
    ),
    signed("user_dy", "The same in y", "m", 25, NEAREST),
    signed("user_vx", "Their velocities", "m/s", 15, NEAREST),
    signed("user_vy", "The same in y", "m/s", 15, NEAREST),
    signed("user_harm", "Harm per second of falls among one of their kind per m²", "m²/s", 600, NEAREST),
    Entry(
        "harm_ahead",
        f"Harm per second to the road users in view, if they and the UAV keep their velocities, for power failing in "
        f"each of {', '.join(f'{time:g}' for time in HARM_TIMES)} s: an image around the impact point, of {HARM_SIDE} "
        f"rows from −y to +y, each of {HARM_SIDE} cells of {HARM_CELL:g} m",
        "1/s",
        0,
        20,
        len(HARM_TIMES) * HARM_SIDE**2,
    ),
    Entry(
        "waypoint_harm",
        f"The same within {WAYPOINT_CELL:g} m of the next waypoint, for power failing in 0 to {WAYPOINT_TIMES - 1} s",
        "1/s",
        0,
        20,
        WAYPOINT_TIMES,
    ),
    Entry(
        "mean_harm",
        f"One such image of the static map's raster, in cells of {MEAN_HARM_CELL:g} m",
        "1/s",
        0,
        8,
        HARM_SIDE**2,
    ),
]


def reading_entries(settings: Any) -> list[Entry]:
    """All that any flat observation can hold."""
    return [*vector_entries(settings), *GROUND, *NEARBY]


def flat_entries(settings: Any, form: str | None = None) -> list[Entry]:
    """Those of the `vector`, or of the `state` of `grid`; none for `scene`. By default of the form that is observed."""
    form = form or settings.observation
    if form == "scene":
        return []
    nearby = NEARBY if settings.observe_nearby else []
    if settings.scene == "urban":
        state = [entry for entry in state_entries(settings) if entry.name not in _OF_A_ROAD]
        return [*state, *(nearby if form == "vector" else nearby[:2])]
    if form == "vector":
        return [*vector_entries(settings), *GROUND * settings.observe_ground, *nearby]
    return [*state_entries(settings), *GROUND * settings.observe_ground]


_FAR = 1e6  # m; no reader lets a road reach it
SCENE_STATE = [
    signed("uav", "Position, velocity and acceleration, each in x, y and z", "SI", _FAR, 9),
    signed("wind", "The mean wind in x and y", "m/s", 100, 2),
    Entry("clock", "Time flown, time to the deadline, and viewing time still needed", "s", 0, _FAR, 3),
    signed("route", "x, y and z of each waypoint still to reach; the last repeats", "m", _FAR, 3 * (MAX_WAYPOINTS - 1)),
    signed("fence", "Lowest and highest x, then y, then z", "m", _FAR, 6),
    signed("road", "The carriageway's right and left edge; from and to which x it is observed", "m", _FAR, 4),
    Entry("counts", "Waypoints still to reach, and vehicle slots in use", "", 0, 1024, 2),
]
SCENE_GROUND = [  # what `observe_ground` adds, with `vehicle_kind`
    *(entry._replace(high=_FAR) for entry in GROUND),
    Entry(
        "site",
        "The part of `env.ground_map` that is flown over; the width of its recorded carriageways, m",
        "",
        0,
        _FAR,
        2,
    ),
]
VEHICLE_COLUMNS = (*Vehicles._fields, "style")
BEHAVIOUR = Vehicles._fields[Vehicles._fields.index("direction") :]


def scene_vehicle_entries(settings: Any) -> list[Entry]:
    """VEHICLE_COLUMNS in order, a slot per vehicle. Keys cost time, so what only forecasters read shares one."""
    slots = settings.scene_vehicles
    return [
        Entry("vehicle_id", "Ids of the vehicles in range, in order of x; unused slots are 0", "", 0, 3e7, slots),
        signed("vehicle_x", "Their centres", "m", _FAR, slots),
        signed("vehicle_y", "The same across the road", "m", _FAR, slots),
        signed("vehicle_vx", "Their velocities", "m/s", MAX_SPEED, slots),
        signed("vehicle_vy", "The same across the road", "m/s", MAX_SPEED, slots),
        Entry("vehicle_length", "Their lengths", "m", 0, 100, slots),
        Entry("vehicle_width", "Their widths", "m", 0, 100, slots),
        signed("vehicle_behaviour", f"One after another: {', '.join(BEHAVIOUR)}", "SI", _FAR, len(BEHAVIOUR) * slots),
        Entry("vehicle_style", "Their styles: 0 conservative, 1 standard, 2 aggressive", "", 0, 2, slots),
        *[Entry("vehicle_kind", f"Their kinds, from 0: {', '.join(KINDS)}", "", 0, len(KINDS) - 1, slots)]
        * settings.observe_ground,
    ]


def scene_entries(settings: Any) -> list[Entry]:
    """The keys of the `scene` observation."""
    return [*SCENE_STATE, *SCENE_GROUND * settings.observe_ground, *scene_vehicle_entries(settings)]
