"""`oracle`: the search of `impact-mpc`, told where every vehicle will be. It is a bound, not a contestant."""

from typing import Any

import numpy as np

from hetenv.highway.env import RoadEnv
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import first_at_least
from hetenv.risk.strike import StrikeModel
from hetenv.traffic.recording import DT
from planners.mpc.belief import SLICE, SLICES, STRIPS, Belief, empty_belief, place
from planners.mpc.planner import ImpactMpc
from planners.scene import Road, Scene

_SLOTS = 256
_THROW = 90.0  # m, with its scatter


@kernel
def true_belief(
    judge: StrikeModel, frames: tuple[int, int], reach: tuple[float, ...], road: Road, strip_cover: np.ndarray
) -> Belief:
    """`frames`: the present and the part's last. `reach`: the UAV's x, its speeds back and forth, the fence's x."""
    belief, cars = empty_belief(_SLOTS, road, strip_cover), judge.truth
    x, back, forth, x_min, x_max = reach
    for moment in range(SLICES):
        frame, flown = min(frames[0] + round(moment * SLICE / DT), frames[1]), max(moment * SLICE - 3, 0.0)
        first, last = judge.frames.start[frame], judge.frames.start[frame + 1]
        start = first_at_least(cars.x, first, last, max(x - back * flown, x_min) - _THROW)
        stop = min(first_at_least(cars.x, first, last, min(x + forth * flown, x_max) + _THROW), start + _SLOTS)
        for row in range(start, stop):
            size = (cars.length[row] + judge.span, cars.width[row] + judge.span)
            place(belief, (moment, row - start), (cars.x[row], cars.y[row], cars.vx[row]), size, (0.0, 0.0))
        belief.known_from[moment], belief.known_to[moment] = judge.frames.x_from[frame], judge.frames.x_to[frame]
    return belief


class Oracle(ImpactMpc):
    def __init__(self, env: RoadEnv, **settings: Any) -> None:
        super().__init__(env.settings, **settings)
        self._env = env

    def believe(self, scene: Scene) -> Belief:
        world = self._env.simulator.road
        flight = self._env.simulator.state.flights[self._env.index]
        top = self.world.aircraft.max_speed
        route, road = world.routes[flight["route"]], scene.road
        cover = np.full(STRIPS, route["cover"] * (road.left_edge - road.right_edge) / STRIPS, np.float32)
        reach = (scene.position[0], 0.0 if self._goal.gates else top, top, scene.fence.x_min, scene.fence.x_max)
        return true_belief(world.judge, (flight["frame"], route["last_frame"]), reach, road, cover)
