"""`impact-mpc`: fly so that a fall would land between the vehicles."""

from typing import Any

import numpy as np

from hetenv.forecasting.interface import Forecasting, setting_type
from hetenv.overflight.mission import Mission
from hetenv.risk.ground import Bands, GroundMap, mean_rates
from hetenv.risk.mapping import count_users, with_mean_traffic
from hetenv.settings import setting
from hetenv.traffic.kinds import MOTORCYCLE, SIZES
from planners.mpc.belief import SLICE, Belief, Dodging, add_forecast, likely_modes, set_known
from planners.mpc.search import SearchPlanner, SearchSettings
from planners.replanning import chosen_forecaster
from planners.scene import Scene

Forecaster: Any = setting_type("none")
_ROAD_TIMES = np.arange(31) * SLICE  # s: as far ahead as single road users are followed, and one slice more
_FIRST_GUESS = 0.0016  # vehicles per m² until some have been seen
_GUESSED_ROAD, _GUESSED_SPEED = 100.0, 15.0  # m of road that this guess weighs as, and m/s
_OVER_SCENES: dict[str, Any] = {"trials": 100, "first_trials": 130}  # where each trial costs twice as much
_EVEN_SHARE = 0.3  # of the mean traffic is spread evenly, whatever lanes it was seen in


class MpcSettings(SearchSettings):
    """The settings of `impact-mpc`. A price of 1 weighs as much as flying over the mean traffic.

    Over a scene, `trials` is 100 and `first_trials` 130 unless you set them.
    """

    forecast: Forecaster = setting(
        "learned", "A forecaster's name, or your own; `none` knows only how busy each lane is"
    )
    doubt: float = setting(1.2, "Past 5 s, vehicles fade into mean traffic over this time ÷ the road's cover, s", gt=0)
    horizon: float = setting(
        10.0, "Over a scene, road users fade into mean traffic from half this time on, s", ge=2, le=30
    )
    patience: float = setting(4.0, "How far ahead later plans dodge half of the traffic that they can, s", gt=0)
    foresight: float = setting(5.2, "They can dodge half of it for a fall that lasts so long, s", gt=0, le=1000)
    reserve: float = setting(1.0, "They can dodge half of it with so much time to spare, s", gt=0, le=1000)

    @property
    def dodging(self) -> Dodging:
        """`patience`, `foresight` and `reserve` together."""
        return Dodging(float(self.patience), float(self.foresight), float(self.reserve))


def _first_guess(bands: Bands) -> np.ndarray:
    """Sums as `count_users` makes them, of thin traffic on every tracked band."""
    count = bands.tracked * _FIRST_GUESS * _GUESSED_ROAD * (bands.left_edge - bands.right_edge)
    (length, width, height), vx = SIZES[bands.kind.astype(int)].T, _GUESSED_SPEED * bands.direction
    return count * np.array([np.ones(len(count)), length, length * width, length * height, vx, vx**2])


class ImpactMpc(SearchPlanner):
    """It forecasts the road users in view, and learns how busy each lane is as it flies.

    From the static map it takes the roadside, where the carriageways lie and how many riders they have. Over a scene
    it also takes where people newly appear, and the mean traffic for the time beyond its forecasts.
    """

    settings: MpcSettings

    def __init__(self, mission: Mission, ground: GroundMap, **settings: Any) -> None:
        own = MpcSettings(**(_OVER_SCENES if mission.scene == "urban" else {}) | settings)
        forecaster = chosen_forecaster(own, mission)
        self.forecasting = None if forecaster == "none" else Forecasting(forecaster, mission.model)
        super().__init__(mission, ground, own)

    def reset(self) -> None:
        super().reset()
        self._sums, self._metres = np.empty(0), _GUESSED_ROAD

    def believe(self, scene: Scene) -> Belief:
        cars, road, bands = scene.cars, scene.road, self.ground.bands_of(scene.part)
        users = (cars.y, cars.vx, cars.length, cars.width, SIZES[scene.kind.astype(int), 2], scene.kind)
        if self.mission.scene == "urban":
            return self._believe_of_scene(scene, users)
        self._sums = self._sums if self._sums.size else _first_guess(bands)
        count_users(bands, users, self._sums)
        self._metres += road.x_to - road.x_from
        mapped, bands = bands, with_mean_traffic(bands, self._sums, self._metres, _EVEN_SHARE)
        riders = bands.kind == MOTORCYCLE  # so rare that those in view say little of the others
        bands.density[riders] = mapped.density[riders]
        if self.forecasting is None:
            return self.belief_on(bands, scene)
        forecast = self.forecast(scene, _ROAD_TIMES)
        belief = self.belief_on(
            bands, scene, (len(_ROAD_TIMES) - 1, likely_modes(forecast.weights)), self.settings.dodging
        )
        add_forecast(belief, users, (forecast.positions, forecast.covariances, forecast.weights), self.reach(scene))
        # The denser the traffic, the sooner its waves undo a forecast.
        cover, _ = mean_rates(bands, belief.pricing.arrival, belief.pricing.uav)
        last_vx = ((forecast.positions[:, -1, :, 0] - forecast.positions[:, -2, :, 0]) * forecast.weights).sum(axis=0)
        set_known(belief, (road.x_from, road.x_to), last_vx / SLICE, cars.direction, self.settings.doubt / cover)
        return belief

    def _believe_of_scene(self, scene: Scene, users: tuple[np.ndarray, ...]) -> Belief:
        bands, horizon = self.ground.bands_of(scene.part), self.settings.horizon
        if self.forecasting is None or self.ground.raster.layers == 1:
            return self.belief_on(bands, scene)
        times = np.arange(0, horizon + SLICE / 2, SLICE)
        forecast = self.forecast(scene, times)
        belief = self.belief_on(bands, scene, (len(times) - 1, likely_modes(forecast.weights)), self.settings.dodging)
        add_forecast(belief, users, (forecast.positions, forecast.covariances, forecast.weights), self.reach(scene))
        belief.trust[:] = np.minimum(2 - 2 * times[:-1] / horizon, 1)
        belief.seen[:] = *scene.position[:2], self.mission.perception_radius
        return belief
