"""Calibrate FVD drivers with a genetic algorithm."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import ElementwiseProblem
from pymoo.optimize import minimize

from hetenv.forecasting.examples import Examples
from hetenv.forecasting.fvd import roll_out, steps_of
from hetenv.forecasting.learned import HORIZONS
from hetenv.forecasting.models import driver_table
from hetenv.jit.decorators import kernel
from hetenv.traffic.car_following import STYLES, Driver, acceleration
from hetenv.traffic.recording import Vehicles

Objective = Literal["rollout", "acceleration"]
Labelled = Sequence[tuple[Examples, np.ndarray]]  # with each car's style
LOWEST = Driver(alpha=0.0, kappa=0.0, max_speed=10.0, midpoint=2.0, reach=2.0)
HIGHEST = Driver(alpha=1.0, kappa=1.5, max_speed=45.0, midpoint=60.0, reach=60.0)
_POPULATION, _GENERATIONS = 40, 40


@kernel
def accelerations(cars: Vehicles, style: np.ndarray, drivers: np.ndarray) -> np.ndarray:
    """Eq. 5 for every car, m/s²."""
    found = np.empty(len(style), np.float32)
    for row in range(len(style)):
        alpha, kappa, max_speed, midpoint, reach = drivers[int(style[row])]
        driver, speed = Driver(alpha, kappa, max_speed, midpoint, reach), cars.vx[row] * cars.direction[row]
        found[row] = acceleration(driver, cars.spacing[row], speed, cars.leader_speed[row])
    return found


def squared_errors(data: Examples, style: np.ndarray, drivers: np.ndarray, objective: Objective) -> np.ndarray:
    """Per scored car: Eq. 7's error of the acceleration, or the position's over the whole rollout."""
    if objective == "acceleration":
        return np.asarray((accelerations(data.cars, style, drivers)[data.scored] - data.next_acceleration) ** 2)
    forecast = roll_out(data.cars, style, drivers, steps_of(HORIZONS))
    return np.asarray(((forecast.x[:, data.scored] - data.x) ** 2).mean(axis=0))


def _search(loss: Callable[[Driver], float], seed: int, start: Driver | None = None) -> Driver:
    class Problem(ElementwiseProblem):
        def _evaluate(self, x: np.ndarray, out: dict[str, Any]) -> None:
            out["F"] = loss(Driver(*x))

    low, high = np.array(LOWEST), np.array(HIGHEST)
    population = low + (high - low) * np.random.default_rng(seed).random((_POPULATION, len(low))) ** 2
    if start is not None:
        population[0] = start
    problem, algorithm = Problem(n_var=len(low), xl=low, xu=high), GA(_POPULATION, sampling=population)
    return Driver(*minimize(problem, algorithm, ("n_gen", _GENERATIONS), seed=seed).X.tolist())


def calibrate_unified(data: Labelled, objective: Objective, seed: int) -> Driver:
    """The one driver with the least error over all vehicles of `data`."""

    def loss(driver: Driver) -> float:
        table = driver_table(*[driver] * len(STYLES))
        return sum(float(squared_errors(*labelled, table, objective).mean()) for labelled in data)

    return _search(loss, seed)


def calibrate_styles(data: Labelled, unified: Driver, objective: Objective, seed: int) -> list[Driver]:
    """Each style on its own vehicles, among leaders of the other styles who drive as `unified`."""

    def search(style: int) -> Driver:
        own = [styles[examples.scored] == style for examples, styles in data]

        def loss(driver: Driver) -> float:
            table = driver_table(*(driver if other == style else unified for other in range(len(STYLES))))
            return sum(
                float(squared_errors(*labelled, table, objective)[mine].sum()) / len(mine)
                for labelled, mine in zip(data, own, strict=True)
            )

        return _search(loss, seed, unified) if any(map(np.any, own)) else unified

    return [search(style) for style in range(len(STYLES))]
