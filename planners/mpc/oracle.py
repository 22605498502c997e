"""`oracle`: the search of `impact-mpc`, told where every vehicle will be. It is a bound, not a contestant."""

from typing import Any

import numpy as np

from hetenv.jit.decorators import kernel
from hetenv.jit.maths import first_at_least
from hetenv.overflight.env import RoadEnv
from hetenv.overflight.goals import is_line
from hetenv.risk.strike import StrikeModel
from hetenv.traffic.recording import DT
from planners.mpc.belief import SLICE, SLICES, STRIPS, Belief, empty_belief, place
from planners.mpc.planner import ImpactMpc
from planners.scene import Road, Scene

_SLOTS = 256
_THROW = 90.0  # m, with its scatter


@kernel
def true_belief(
    model: StrikeModel, frames: tuple[int, int], reach: tuple[float, ...], road: Road, strip_cover: np.ndarray
) -> Belief:
    """`frames`: the present and the part's last. `reach`: the UAV's x, its speeds back and forth, the fence's x."""
    belief, cars = empty_belief(_SLOTS, road, strip_cover), model.truth
    x, back, forth, x_min, x_max = reach
    for moment in range(SLICES):
        frame, flown = min(frames[0] + round(moment * SLICE / DT), frames[1]), max(moment * SLICE - 3, 0.0)
        first, last = model.frames.start[frame], model.frames.start[frame + 1]
        start = first_at_least(cars.x, first, last, max(x - back * flown, x_min) - _THROW)
        stop = min(first_at_least(cars.x, first, last, min(x + forth * flown, x_max) + _THROW), start + _SLOTS)
        for row in range(start, stop):
            size = (cars.length[row] + model.span, cars.width[row] + model.span)
            place(belief, (moment, row - start), (cars.x[row], cars.y[row], cars.vx[row]), size, (0.0, 0.0))
        belief.known_from[moment], belief.known_to[moment] = model.frames.x_from[frame], model.frames.x_to[frame]
    return belief


class Oracle(ImpactMpc):
    """It reads the future from `env`, and has the settings of `impact-mpc`."""

    def __init__(self, env: RoadEnv, **settings: Any) -> None:
        super().__init__(env.settings, **settings)
        self._env = env

    def believe(self, scene: Scene) -> Belief:
        model, flight, road = self._env.strike_model, self._env.flight_states[self._env.index], scene.road
        top, mean_cover = self.mission.aircraft.max_speed, model.ground.bands["cover"][flight["part"], 0]
        cover = np.full(STRIPS, float(mean_cover) * (road.left_edge - road.right_edge) / STRIPS, np.float32)
        back = 0.0 if all(map(is_line, self.goals(scene))) else top
        reach = (scene.position[0], back, top, scene.fence.x_min, scene.fence.x_max)
        return true_belief(model, (flight["frame"], model.last_frame[flight["part"]]), reach, road, cover)
