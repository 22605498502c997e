"""What all missions over a scene share: their settings, their frame and their fence."""

import abc
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic

from hetenv.aircraft.motion import Fence
from hetenv.overflight.mission import MAX_HEIGHT, WaypointMission
from hetenv.overflight.routes import MAX_WAYPOINTS, Edges, Route
from hetenv.risk.rasters import Extent
from hetenv.settings import setting
from hetenv.traffic.empty import empty_scene
from hetenv.traffic.recording import Part, Recording
from hetenv.traffic.samples import TrafficError
from hetenv.traffic.sources import Source

LEEWAY = 30.0  # m between the route and its fence
_MAPPED = 25.0  # m beyond the fence, past which the ground map goes on as at its edge
_NEAR_SCENE = 5000.0  # m
Coordinate = Annotated[float, pydantic.Field(ge=-1e8, le=1e8)]


class SceneMission(WaypointMission):
    """A mission over a street scene. Its routes are in the scene's own frame: x does not count from the start.

    A subclass needs only `plans`.
    """

    scene: ClassVar[str] = "urban"
    default_traffic: ClassVar[str] = "square"
    # What only a road has is no setting here.
    version: ClassVar[int] = 0  # type: ignore[assignment,misc]
    oncoming: ClassVar[str] = "none"  # type: ignore[assignment,misc]
    one_carriageway: ClassVar[bool] = False  # type: ignore[misc]
    motorcycles: ClassVar[bool] = True  # type: ignore[misc]
    observe_ground: ClassVar[bool] = True  # type: ignore[misc]
    observe_nearby: ClassVar[bool] = True  # type: ignore[misc]
    field_times: ClassVar[tuple[float, ...]] = (1.0,)  # type: ignore[misc]
    field_weight: ClassVar[float] = 0.0  # type: ignore[misc]

    waypoints: tuple[tuple[Coordinate, Coordinate, Coordinate], ...] | None = setting(
        None,
        "Your own route, the start first: (x, y, height), m, in the coordinates of the traffic and the `ground_map`",
        min_length=2,
        max_length=MAX_WAYPOINTS,
    )
    cruise_height: float = setting(30.0, "Height of the default route, m")
    min_height: float = setting(15.0, "Floor of the airspace, m", ge=5)
    max_height: float = setting(60.0, "Ceiling of the airspace, m", le=MAX_HEIGHT)
    grid_cell: float = setting(2.0, "Side of a cell of the `grid` observation, m", ge=0.5, le=25)

    @abc.abstractmethod
    def plans(self, recording: Recording, part: Part) -> Sequence[Sequence[Sequence[float]]]:
        """The routes that scenarios choose from, each a list of (x, y) or (x, y, height) in the scene's frame, m.

        Every part must get the same number of them.
        """

    def default_waypoints(self, road: Edges) -> Sequence[Sequence[Sequence[float]]]:
        raise NotImplementedError("A scene's routes come from `plans`.")

    def traffic_if_unnamed(self) -> Source:
        """Your own flight over your own map has no tracked traffic."""
        if not (self.waypoints and self.ground_map):
            return self.default_traffic
        points = np.array(self.waypoints, float)
        deadline = self.route(points, Edges(0, 0)).deadline + self.fall_table().longest + 1
        return empty_scene(tuple(points[0, :2].tolist()), deadline)

    def check_traffic(self, recording: Recording) -> None:
        """Any recording can be flown as a scene, if its camera stands still."""
        for part in recording.parts:
            if part.moving_camera:
                raise TrafficError(
                    f"{recording.name} was filmed by a moving camera, so no area of it is observed all the time. "
                    "Fly a road mission over it."
                )

    def road_in(self, part: Part) -> Edges:
        return Edges(part.right_edge, part.left_edge)

    def routes_over(self, recording: Recording, part: Part) -> list[Route]:
        plans: Any = [self._in_frame(recording, part)] if self.waypoints else self.plans(recording, part)
        return [self.route(self.checked_points(plan), self.road_in(part)) for plan in plans]

    def route(self, points: np.ndarray, road: Edges) -> Route:
        """Its fence leaves room to go round: a third of the longest leg to every side, and at least 30 m."""
        leeway = max(LEEWAY, np.hypot(*np.diff(points[:, :2], axis=0).T).max() / 3)
        low, high = points.min(axis=0) - leeway, points.max(axis=0) + leeway
        fence = Fence(low[0], high[0], low[1], high[1], self.min_height, self.max_height)
        return super().route(points, road)._replace(fence=fence)

    def landing_extent(self, recording: Recording, part: Part) -> Extent:
        fences = np.array([route.fence for route in self.routes_over(recording, part)])
        beyond = self.fall_table().farthest(self.max_wind) if self.ground_map else _MAPPED
        low, high = np.floor(fences.min(axis=0) - beyond).tolist(), np.ceil(fences.max(axis=0) + beyond).tolist()
        return low[0], high[1], low[2], high[3]

    def _in_frame(self, recording: Recording, part: Part) -> np.ndarray:
        x, y, height = np.array(self.waypoints, float).T
        places = part.road_frame.to_road(x + 1j * y)
        frames = recording.truth_frames
        middle = complex(
            np.mean([frames.x_from[part.span()].min(), frames.x_to[part.span()].max()]), self.road_in(part).centre
        )
        if np.abs(places - middle).min() > _NEAR_SCENE:
            at = part.road_frame.to_file(np.array([middle]))[0]
            raise ValueError(
                f"waypoints: they lie {np.abs(places - middle).min() / 1000:,.0f} km from {recording.name}, which is "
                f"around ({at.real:.0f}, {at.imag:.0f}). Give them in its coordinates, in metres."
            )
        return np.c_[places.real, places.imag, height]
