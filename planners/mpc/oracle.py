"""`oracle`: the search of `impact-mpc`, told where every road user will be. It is a bound, not a contestant."""

from typing import Any

from hetenv.jit.decorators import kernel
from hetenv.jit.maths import f32, first_at_least
from hetenv.risk.harm import Target
from hetenv.risk.strike import StrikeModel
from hetenv.traffic.recording import DT
from planners.mpc.belief import SLICE, SLICES, Belief, Reach, add_user, landings, weighed
from planners.mpc.planner import MpcSettings
from planners.mpc.search import SearchPlanner
from planners.scene import Scene

_SLOTS = 512


@kernel
def add_truth(belief: Belief, model: StrikeModel, now: int, reach: Reach) -> None:
    """Add the road users that a fall can reach, where they really are from the frame `now` on."""
    cars, frames = model.truth, model.frames
    for moment in range(SLICES):
        frame, (x_from, x_to) = (
            min(now + round(moment * SLICE / DT), model.last_frame[belief.part]),
            landings(reach, moment),
        )
        first, last = frames.start[frame], frames.start[frame + 1]
        for row in range(first_at_least(cars.x, first, last, x_from), first_at_least(cars.x, first, last, x_to)):
            user = int(cars.id[row])
            size = (cars.length[row], cars.width[row], model.heights[user])
            box = weighed(belief.pricing, Target(f32(model.kinds[user]), *size, cars.vx[row], f32(0), f32(0)))
            add_user(belief, moment, (cars.x[row], cars.y[row], cars.vx[row]), box, (0.0, 0.0))
        for way in range(2):
            belief.known_from[way, moment], belief.known_to[way, moment] = frames.x_from[frame], frames.x_to[frame]


class Oracle(SearchPlanner):
    """It reads the future and the judge's own ground map from `env`, and has the settings of `impact-mpc`."""

    def __init__(self, env: Any, **settings: Any) -> None:
        super().__init__(env.settings, env.strike_model.ground, MpcSettings(**settings))
        self._env = env

    def believe(self, scene: Scene) -> Belief:
        flight = self._env.flight_states[self._env.index]
        scene = scene._replace(part=int(flight["part"]))
        belief = self.belief_on(self.ground.bands_of(scene.part), scene, _SLOTS)
        add_truth(belief, self._env.strike_model, flight["frame"], self.reach(scene))
        return belief
