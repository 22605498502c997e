"""What a policy trains on: one task over several recordings or maps, each divided to fit and to validate."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

import planners
from benchmarks.evaluation.episodes import fly
from benchmarks.evaluation.task import Task
from benchmarks.training.choosing import choosing_spec
from hetenv.core.entries import spans
from planners.primitives.layout import WIDTH
from planners.steering import to_action

Batched = Callable[[np.ndarray], np.ndarray]  # observations → actions
_REPEAT = 5  # as often as the planners replan
_PRICE = 15.0  # reward that flying straight loses, of the 20 that a mission earns
_SHAPING_DECAY, _ROAD_TRACE = 0.95, 0.6
# Over roads. With these, a policy recognises the few minutes that it trains on, and does worse on any others.
_IGNORED = ("density", "style", "distance", "relative_speed", "conflict_angle", "risk", "field", "present", "vehicle_")
_IGNORED_OVER_TERRAIN = ("position", "heading")  # likewise
_SHAPING = {"lateness_weight": 3, "fence_weight": 2, "roughness_weight": 0.003}  # the deadline alone teaches too late
_SMOOTHING = {"roughness_weight": 0.0005}  # all the shaping that primitives need: their autopilot keeps the deadline
_FAILURE = 3.0  # what a failed mission is charged, in straight flights
_LEAST_SPREAD = (0.2, 0.11, 0.5)  # of exploration: along a road, across it and up
_MOST_SPREAD = 0.5
_STRAIGHT_FLIGHTS, _LEAST_COST = 40, 1e-3  # that set the cost scale, and its floor
_SEED = 2**31  # far from those of training


class Score(NamedTuple):
    """Means over episodes, without exploration."""

    mean_return: float
    success: float
    cost: float  # the sum of `info["cost"]`: over roads, the harm, or in -v0 the exposure


@dataclasses.dataclass(frozen=True)
class TrainingSetup:
    """The tasks that a policy is fitted and validated on, what it observes, and how cost is priced."""

    fit: list[Task]
    validation: list[Task]
    repeat: int  # steps per decision
    cost_scales: list[float]  # per task, the cost that a price of 1 charges one unit of reward for
    inputs: np.ndarray  # the columns of the observation that a policy reads
    price: float = 0.0  # the full price, unless a limit on cost sets it
    shaping_decay: float = 0.0  # the full `TrainingVecEnv.shaping_withheld`
    trace: float = 0.85  # λ of the advantages: low where the reward is noisy
    usual_action: Sequence[float] = (0.4, 0.0, 0.0)  # where exploration starts
    action_spread: Sequence[float] = (0.5, 0.5, 0.5)
    chooses: bool = False  # whether the policy chooses among motion primitives, from the `scene` observation

    @classmethod
    def of(cls, tasks: Sequence[Task], limited: bool = False, varied: bool = False) -> "TrainingSetup":
        """Cost differs fiftyfold between missions and roads, so each is priced against flying straight over it.

        A `cost_weight` among the settings replaces that price, and `limited` gives all tasks the same cost scale.
        `varied` tasks were simulated for this training, so their last draws validate it.
        """
        form = tasks[0].settings.get("observation", "vector")
        if form not in ("vector", "vector" if tasks[0].kind == "terrain" else "scene") or "split" in tasks[0].settings:
            raise ValueError(
                "Training uses the `vector` observation, or over traffic the `scene`. Its split cannot be set."
            )
        if tasks[0].wrapping:
            raise ValueError(
                f"{tasks[0].env_id} has its own reward or observation, which `hetenv train` cannot use. "
                "Train it as examples/stable_baselines.py does."
            )
        ignored = _IGNORED_OVER_TERRAIN if tasks[0].kind == "terrain" else _IGNORED
        entries = tasks[0].make().settings.entries()
        inputs = np.flatnonzero([not entry.name.startswith(ignored) for entry in entries for _ in range(entry.size)])
        if tasks[0].kind == "terrain":
            fit, validation = zip(*map(_divided, tasks), strict=True)
            return cls(list(fit), list(validation), 1, [1.0] * len(tasks), inputs)
        chooses = form == "scene"
        tasks = [task.changed(**(_SMOOTHING if chooses else _SHAPING) | dict(task.settings)) for task in tasks]
        price = 0.0 if "cost_weight" in tasks[0].settings else _PRICE
        fit, validation = zip(
            *(_divided(task.changed(cost_weight=0) if price else task, varied) for task in tasks), strict=True
        )
        cost_scales, actions = zip(*map(_flown_straight, fit), strict=True)
        flown = np.concatenate(actions)
        return cls(
            list(fit),
            list(validation),
            _REPEAT,
            [float(np.mean(cost_scales))] * len(cost_scales) if limited else list(cost_scales),
            np.arange(WIDTH) if chooses else inputs,
            price,
            1.0 if chooses else _SHAPING_DECAY if price else 0.0,
            _ROAD_TRACE,
            flown.mean(axis=0).tolist(),
            flown.std(axis=0).clip(_LEAST_SPREAD, _MOST_SPREAD).tolist(),
            chooses,
        )

    def spec_of(self, task: Task) -> EnvSpec:
        """From which `gym.make_vec` makes a task's environments as the policy has them."""
        return choosing_spec(task.spec) if self.chooses else task.spec

    def without(self, entry: str) -> "TrainingSetup":
        """With one more entry of the observation ignored, if it has that."""
        span = spans(self.fit[0].make().settings.entries()).get(entry, slice(0, 0))
        return dataclasses.replace(self, inputs=np.setdiff1d(self.inputs, range(span.start, span.stop)))


def charge(cost: Any, failed: Any, cost_scale: Any) -> Any:
    """What a price of 1 takes from the reward. A failure is charged too, so that giving up never saves cost."""
    return cost / cost_scale + _FAILURE * failed


def _flown_straight(task: Task) -> tuple[float, np.ndarray]:
    """The mean cost, and the velocities as actions."""
    env = task.make()
    flown = [fly(env, planners.make("straight", env), {"scenario": number}) for number in range(_STRAIGHT_FLIGHTS)]
    fleet = range(flown[0].states.shape[1]) if flown[0].states.ndim > 1 else ()
    flights = [each.of_uav(uav) for each in flown for uav in fleet] or [each.states for each in flown]
    velocities = np.concatenate([np.c_[states["vx"], states["vy"], states["vz"]] for states in flights])
    cost = float(np.mean([states["cost"].sum() for states in flights]))
    return max(cost, _LEAST_COST), to_action(velocities, env.settings.aircraft)


def _divided(task: Task, varied: bool = False) -> tuple[Task, Task]:
    if varied and task.source.simulation:
        return task.changed(split="train"), task.changed(split="test")
    whole, fit, validation = (task.changed(split=split) for split in ("train", "fit", "validation"))
    whole.make()
    try:
        fit.make(), validation.make()
    except ValueError:
        warnings.warn(f"{task.source.label} is too small to hold out a validation part, so it has none.", stacklevel=1)
        return whole, whole
    return fit, validation


class Validator:
    """Flies a policy through the same scenarios every time."""

    def __init__(self, tasks: Sequence[Task], setup: TrainingSetup, price: float, scenarios: int) -> None:
        self._cost_scales, self._price, repeat = setup.cost_scales, price, setup.repeat
        self._batches: list[Any] = [
            gymnasium.make_vec(setup.spec_of(task), task.batch(scenarios // len(tasks)), repeat=repeat, **task.keywords)
            for task in tasks
        ]

    def __call__(self, policy: Batched) -> Score:
        scores = []
        for envs, cost_scale in zip(self._batches, self._cost_scales, strict=True):
            reward, success, cost = first_episodes(envs, policy).mean(axis=1)
            scores.append((reward - self._price * charge(cost, 1 - success, cost_scale), success, cost))
        return Score(*np.mean(scores, axis=0).tolist())


def first_episodes(envs: Any, policy: Batched) -> np.ndarray:
    """Fly one episode in each of `envs`. Returns return, success and cost, shape (3, environments)."""
    observations, _ = envs.reset(seed=_SEED)
    totals, flying = np.zeros((3, envs.num_envs)), np.ones(envs.num_envs, bool)
    actions = np.zeros(envs.action_space.shape)
    while flying.any():
        actions[flying] = policy(observations[flying])
        observations, rewards, ended, _, info = envs.step(actions)
        totals += np.array([rewards, info.get("is_success", 0 * rewards), info["cost"]]) * flying
        flying &= ~ended
    return totals
