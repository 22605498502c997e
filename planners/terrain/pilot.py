"""The base class of every terrain planner that plans a whole path, and then tracks it."""

import abc
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hetenv.aircraft.motion import Vector, closest_approach
from hetenv.terrain.airspace import Airspace, Limits
from hetenv.terrain.heights import heights_at
from hetenv.terrain.kernel import steered
from hetenv.terrain.layout import MOVER_COLUMNS
from hetenv.terrain.movers import TOUCHING
from planners.agent import require_observation
from planners.terrain.free_space import FreeSpace
from planners.terrain.routing import Route
from planners.terrain.tracking import Tracker

_MARGIN, _WINDY_MARGIN = 0.02, 0.4  # scales that plans keep from the floor and the ceiling
_TOUCH = 0.99  # of the reach: how far from a point plans pass
_REACHED = 0.01  # scales from a corner at which it is reached, in still air
_DRIFTS, _MOST_OF_REACH = 1.5, 0.6  # wind adds so many steps' drift to that, up to this share of the reach
_LOOKS_AHEAD = 6  # steps, for moving obstacles


class PathPilot(abc.ABC):
    """An agent that plans a whole path and tracks it. A subclass implements `route`.

    It is built from the environment's `settings` and `airspace`. `plan` is the present path, (corners, 3) m. A user's
    own route is flown through its points, not past them.
    """

    observation = "scene"
    keeps_clearance = True

    def __init__(self, env_settings: Any, airspace: Airspace) -> None:
        require_observation(env_settings, self.observation)
        self.env_settings, self._airspace, self.limits = env_settings, airspace, Limits.of(env_settings)
        self._windy = bool(env_settings.max_wind or env_settings.gust)
        self.reach = 0.0 if env_settings.route or self._windy else _TOUCH * env_settings.reach
        self.reset()

    def reset(self) -> None:
        """Forget the plan, before an episode."""
        self.plan: np.ndarray | None = None
        self.first_plan: np.ndarray | None = None  # from the start, whatever the wind does later
        self._tracker: Tracker | None = None

    @abc.abstractmethod
    def route(self, space: FreeSpace, places: np.ndarray) -> Route:
        """Plan from the first of `places`, (places, 3) m, past the others. They come in the shortest straight order."""

    def problem(self, observation: Mapping[str, np.ndarray]) -> tuple[FreeSpace, np.ndarray]:
        """The arguments of `route` for a `scene` observation: the free space, and the UAV's place and points left."""
        places = (
            np.r_[observation["uav"][:3], observation["points"][: 3 * int(observation["counts"][0])]]
            .reshape(-1, 3)
            .astype(float)
        )
        wanted = (_WINDY_MARGIN if self._windy else _MARGIN) * self.limits.scale
        x, y, z = places.T
        floor, ceiling = (
            heights_at(grid, self._airspace.per_metre, x, y) for grid in (self._airspace.floor, self._airspace.ceiling)
        )
        margin = min(wanted, 0.9 * np.minimum(z - floor, ceiling - z).min() - 1e-3)  # no more than its own ends have
        return FreeSpace.of(
            self._airspace, self.limits, self.env_settings.ceiling, observation["fence"].tolist(), margin
        ), places

    def act(self, observation: Mapping[str, np.ndarray]) -> np.ndarray:
        """The action, (3,) float32, for a `scene` observation. It plans first if no path is left to fly."""
        x, y, z, *motion = observation["uav"].tolist()
        if self._tracker is None or self._tracker.finished((x, y, z)):  # wind can make it miss a point
            self.plan = self.route(*self.problem(observation)).corners
            self.first_plan = self.plan if self._tracker is None else self.first_plan
            drift = (self.env_settings.gust + self.env_settings.max_wind / 2) * self.limits.dt
            tolerance = _REACHED * self.limits.scale + min(_DRIFTS * drift, _MOST_OF_REACH * self.env_settings.reach)
            self._tracker = Tracker(self.limits, self.plan, tolerance)
        action = self._tracker.action((x, y, z), tuple(motion), tuple(observation["wind"].tolist()))
        if movers := int(observation["counts"][1]):
            action = self._giving_way(
                action, (x, y, z), tuple(motion), observation["movers"][: MOVER_COLUMNS * movers].reshape(-1, 2, 3)
            )
        return np.array(action, np.float32)

    def _giving_way(self, action: Vector, place: Vector, motion: Any, movers: np.ndarray) -> Vector:
        """Brake, if flying on would pass too near a moving obstacle and standing would not."""

        def nearest(choice: Vector) -> float:
            speed, heading, climb = steered(self.limits, motion, choice)
            velocity = speed * np.array(
                [math.cos(climb) * math.cos(heading), math.cos(climb) * math.sin(heading), math.sin(climb)]
            )
            time = self.limits.dt * _LOOKS_AHEAD
            stands = choice[0] == -1
            offsets = (
                (at - place - velocity * self.limits.dt * stands, (own - velocity * (not stands)) * time)
                for at, own in movers
            )
            return math.sqrt(min(closest_approach(offset, offset + change) for offset, change in offsets))

        braking = (-1.0, action[1], action[2])
        return braking if nearest(action) < min(2 * TOUCHING * self.limits.scale, nearest(braking)) else action
