"""The urban missions as Gymnasium environments, single and vector."""

from hetenv.overflight.env import RoadEnv, RoadVectorEnv
from hetenv.urban.missions import Drop, Transit


class TransitEnv(RoadEnv):
    """Cross a street scene at 15 to 60 m, by any route.

    Start: at rest and at cruise height, on one side of the scene's traffic.
    Success: the UAV is at rest within `arrival_radius` of a point on the other side, at most `spare_time` after a
    direct flight. With `waypoints` and a `ground_map`, and no `traffic`, it is your own flight over your own map.
    """

    mission = Transit


class DropEnv(RoadEnv):
    """Lower a parcel onto a spot where people walk.

    Start: at rest and at cruise height, `approach` metres from the spot.
    Success: the UAV has held within `drop_radius` of the spot, at `drop_height` and below 1 m/s, for `drop_time`
    without a break, and has reached the exit, at most `spare_time` after a direct flight. A broken hold starts again.
    """

    mission = Drop


class TransitVectorEnv(RoadVectorEnv):
    """Many of `TransitEnv` in one compiled call."""

    mission = Transit


class DropVectorEnv(RoadVectorEnv):
    """Many of `DropEnv` in one compiled call."""

    mission = Drop
