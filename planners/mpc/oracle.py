"""`oracle`: the search of `impact-mpc`, told where every road user will be. It is a bound, not a contestant."""

import math
from typing import Any

import numpy as np

from hetenv.jit.decorators import kernel
from hetenv.jit.maths import f32, first_at_least
from hetenv.risk.harm import Target
from hetenv.risk.strike import StrikeModel
from hetenv.settings import setting
from hetenv.traffic.recording import DT
from planners.mpc.belief import SLICE, Belief, Reach, add_user, landings, weighed
from planners.mpc.search import SearchPlanner, SearchSettings
from planners.scene import Scene

_USUAL, _BUDGET = SearchSettings(), 10  # the search of `impact-mpc`, and how many times its trials the oracle has


class OracleSettings(SearchSettings):
    """The settings of `oracle`."""

    trials: int = setting(_BUDGET * _USUAL.trials, "Changes to the plan that each replan tries", ge=0, le=60_000)
    starts: int = setting(2 * _USUAL.starts, "The first replan searches from so many unlike plans", ge=1, le=36)
    first_trials: int = setting(_BUDGET * _USUAL.first_trials, "Changes that it tries from each", ge=0, le=60_000)
    horizon: float = setting(60.0, "How far ahead it is told the future, s; later it expects the mean", ge=0, le=600)


@kernel
def add_truth(belief: Belief, model: StrikeModel, now: int, reach: Reach) -> None:
    """Add the road users that a fall can reach, where they really are from the frame `now` on."""
    cars, frames = model.truth, model.frames
    for moment in range(len(belief.slots)):
        frame, (x_from, x_to) = (
            min(now + round(moment * SLICE / DT), model.last_frame[belief.part]),
            landings(reach, moment),
        )
        first, last = frames.start[frame], frames.start[frame + 1]
        for row in range(first_at_least(cars.x, first, last, x_from), first_at_least(cars.x, first, last, x_to)):
            user = int(cars.id[row])
            size = (cars.length[row], cars.width[row], model.heights[user])
            cos, sin = np.cos(cars.heading[row]), np.sin(cars.heading[row])
            target = Target(
                f32(model.kinds[user]), *size, cars.vx[row] * f32(len(belief.bands.kind) > 0), f32(0), f32(0)
            )
            state = (cars.x[row], cars.y[row], cars.vx[row], cars.vy[row])
            add_user(belief, moment, state, (*weighed(belief.pricing, target), cos, sin), (0.0, 0.0, 0.0))
        for way in range(2):
            belief.known_from[way, moment], belief.known_to[way, moment] = frames.x_from[frame], frames.x_to[frame]


class Oracle(SearchPlanner):
    """It reads the future and the judge's own ground map from `env`, and searches ten times as long."""

    settings: OracleSettings

    def __init__(self, env: Any, **settings: Any) -> None:
        super().__init__(env.settings, env.strike_model.ground, OracleSettings(**settings))
        self._env = env

    def believe(self, scene: Scene) -> Belief:
        flight = self._env.flight_states[self._env.index]
        scene = scene._replace(part=int(flight["part"]))
        slices = math.ceil(min(scene.time_left + self.longest_fall.time, self.settings.horizon) / SLICE) + 1
        most = np.diff(self._env.strike_model.frames.start[flight["frame"] :][: round(slices * SLICE / DT)]).max()
        belief = self.belief_on(self.ground.bands_of(scene.part), scene, (slices, int(most)))
        add_truth(belief, self._env.strike_model, flight["frame"], self.reach(scene))
        return belief
