"""The road missions as Gymnasium environments, single and vector."""

from hetenv.highway.missions import Delivery, Emergency, Inspection
from hetenv.overflight.env import RoadEnv, RoadVectorEnv


class InspectionEnv(RoadEnv):
    """Fly along the road, above its carriageway, through gates that span it.

    Start: above the centre line, at cruise speed and height.
    Success: the road up to the last gate, `distance` metres on, is filmed within `deadline_factor` times the time at
    cruise speed. Road counts only if the `camera` had all its width in view, finely enough and steady.
    """

    mission = Inspection


class DeliveryEnv(RoadEnv):
    """Fly from beside the road to a point on its other side.

    Start: at rest, 40 m from the carriageway, at cruise height.
    Success: the UAV is at rest within `arrival_radius` of the point, at most `spare_time` after a direct flight.
    """

    mission = Delivery


class EmergencyEnv(RoadEnv):
    """Reach an incident on the road, and keep it in view from above the carriageway.

    Start: at rest, 40 m from the carriageway and 150 or 200 m before the incident, at cruise height.
    Success: it has been within `view_range`, and in view of a steady `camera`, for `view_time` without a break, at
    most `spare_time` later than after a direct flight.
    """

    mission = Emergency


class InspectionVectorEnv(RoadVectorEnv):
    """Many of `InspectionEnv` in one compiled call."""

    mission = Inspection


class DeliveryVectorEnv(RoadVectorEnv):
    """Many of `DeliveryEnv` in one compiled call."""

    mission = Delivery


class EmergencyVectorEnv(RoadVectorEnv):
    """Many of `EmergencyEnv` in one compiled call."""

    mission = Emergency
