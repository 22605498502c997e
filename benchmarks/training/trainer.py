"""The loop around every policy's learner: budget, validation, the limit on cost, checkpoints and export."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

import hetenv
from benchmarks.evaluation import outputs
from benchmarks.evaluation.training_range import varied_settings
from benchmarks.training import checkpoints
from benchmarks.training.curves import CURVE_FILES, Point, write_curves
from benchmarks.training.export import device_of, export
from benchmarks.training.setup import Batched, Score, TrainingSetup, Validator
from hetenv import cache
from hetenv.extras import needs
from planners.learned import KIND, layout_of

with needs("learn"):
    import torch

_MOST_VALIDATIONS, _FEWEST_VALIDATIONS, _VALIDATIONS_UNDER_LIMIT = 20, 4, 80
_VALIDATIONS_A_MINUTE, _FEWEST_TIMED_VALIDATIONS = 2, 6
# The least steps between validations, which else outlast the learning.
_INTERVAL, _PPO_INTERVAL, _CHOOSING_INTERVAL = 150_000, 1_000_000, 3_000_000
_SCENARIOS = 384  # of a validation; a quarter of that on the training part, unless a limit on cost is judged there
_RAMP = 0.1  # of the budget, over which the price on cost rises: the mission is learned first
_TOLERANCE = 1.03  # of the limit on cost: a policy above it is kept only for want of a better one
_ENOUGH_SUCCESS = 0.98  # under a limit on cost, more success than this does not make a policy better
_PRICE_STEP, _PRICE_RANGE = 0.3, (0.01, 300)  # the most that the log of the price moves at once, and its bounds


class Learner(Protocol):
    """An algorithm as `train` drives it. `vec_env` is its `TrainingVecEnv`."""

    vec_env: Any

    def advance(self, done: float) -> int:
        """Learn for a moment, with the share `done` of the budget spent. Returns the decisions that it took."""

    def policy(self) -> Any:
        """A copy of the policy on the CPU: a torch module from a batch of observations to actions."""

    def state(self) -> dict[str, Any]:
        """All that a checkpoint must hold."""

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from what `state` gave."""

    def facts(self, policy: Any) -> dict[str, Any]:
        """What else the policy's file should tell."""


@dataclasses.dataclass(frozen=True)
class Plan:
    """What to train, and for how long. `cost_limit` is the mean cost per episode to stay under."""

    algorithm: str
    steps: int | None  # of the environments. Training ends at whichever of the two comes first.
    minutes: float | None  # of processor time
    seed: int = 0
    cost_limit: float | None = None
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # the learner's own

    def validations(self, chooses: bool = False) -> int:
        """How often the policy is measured, and a checkpoint written."""
        if self.cost_limit:
            return _VALIDATIONS_UNDER_LIMIT
        if self.minutes:
            return max(round(_VALIDATIONS_A_MINUTE * self.minutes), _FEWEST_TIMED_VALIDATIONS)
        between = _CHOOSING_INTERVAL if chooses else _PPO_INTERVAL if self.algorithm == "ppo" else _INTERVAL
        return min(max((self.steps or 0) // between, _FEWEST_VALIDATIONS), _MOST_VALIDATIONS)

    def share(self, steps: int, seconds: float) -> float:
        """How much of the budget these steps and seconds of processor time use; 1 is all."""
        return max(steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf))


class Trained(NamedTuple):
    """The outcome of `train`: the point of the curve whose policy was kept, and the whole curve."""

    best: Point
    curve: list[Point]
    resumed_at: int  # steps
    folder: Path  # of the curves


def batched(policy: Any) -> Batched:
    """A torch policy as a function of NumPy arrays, (batch, entries) → (batch, 3)."""
    policy.eval()
    return torch.no_grad()(lambda observations: policy(torch.from_numpy(observations)).numpy())


@contextlib.contextmanager
def _quick_arithmetic(narrow: bool = False) -> Iterator[None]:
    """More threads only slow networks this small.

    Products in bfloat16 take half the time, where a processor has it, unless the layers are very `narrow`.
    """
    threads, precision = torch.get_num_threads(), torch.get_float32_matmul_precision()
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("highest" if narrow else "medium")
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision(precision)


def _learner(plan: Plan, setup: TrainingSetup, seed: int, device: Any) -> Learner:
    if plan.algorithm == "pgd":
        from benchmarks.training.pgd.learner import PgdLearner

        if setup.fit[0].kind != "terrain":
            raise ValueError("pgd is for --env Terrain.")
        return PgdLearner(setup, seed, device, **plan.options)
    from benchmarks.training.stable import ChoosingLearner, StableLearner

    if setup.chooses:
        if plan.algorithm != "ppo":
            raise ValueError(f"{plan.algorithm} needs the `vector` observation. Only ppo learns from the `scene`.")
        return ChoosingLearner(setup, seed, device)
    return StableLearner(plan.algorithm, setup, seed, device)


def _merit(point: Point, limit: float | None) -> tuple[float, ...]:
    if limit is None:
        return (point.validation.mean_return,)
    excess = max(point.training.cost / limit, _TOLERANCE)
    return (min(point.training.success, _ENOUGH_SUCCESS), -excess, point.training.mean_return)


def _repriced(price: float, score: Score, limit: float) -> float:
    """The Lagrangian weight moves by factors, since the right one spans decades."""
    return float(np.clip(price * math.exp(np.clip(score.cost / limit - 1, -_PRICE_STEP, _PRICE_STEP)), *_PRICE_RANGE))


def train(
    setup: TrainingSetup,
    plan: Plan,
    out: Path,
    *,
    command: str = "",
    device: str = "cpu",
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Trained:
    """Write the policy that validates best to `out`. The same call resumes after an interruption."""
    env, folder, processor = setup.fit[0].make(), out.with_suffix(".training"), device_of(device)
    tasks = [task.facts() for task in setup.fit]
    code = [setup.fit[0].plugins] if setup.fit[0].plugins else []
    identity, checkpoint = cache.digest(plan, setup.repeat, tasks, *code), folder / "checkpoint.npz"
    curves = [folder / name for name in CURVE_FILES]
    fresh, resumed = ([out], [checkpoint, *curves]) if checkpoint.exists() else ([out, *curves], [checkpoint])
    with outputs.claim(fresh, overwrite, folder, resumed), _quick_arithmetic(setup.chooses):
        saved = checkpoints.load(checkpoint) if checkpoint.exists() and not overwrite else None
        if saved and (saved["identity"] != identity or not setup.fit[0].is_known):
            raise FileExistsError(f"{folder} holds another, unfinished training. Choose another --out, or --overwrite.")
        curve = [Point.of(values) for values in saved["curve"]] if saved else []
        learner = _learner(plan, setup, plan.seed + 1000 * len(curve), processor)
        best, resumed_at = learner.policy(), curve[-1].steps if curve else 0
        learner.vec_env.price = curve[-1].price if curve else 1.0
        if saved:
            learner.restore(saved["learner"])
            best.load_state_dict(saved["best"])
        for point, policy in _rounds(learner, setup, plan, curve[-1] if curve else None, progress):
            curve.append(point)
            if point is _best(curve, plan):
                best = policy
            state = {"identity": identity, "curve": curve, "learner": learner.state(), "best": best.state_dict()}
            checkpoints.save(checkpoint, state)
            write_curves(curve, folder, draw=False)
        facts = {
            "algorithm": plan.algorithm,
            "hetenv": hetenv.__version__,
            "environment": tasks[0]["environment"],
            "settings": tasks[0]["settings"],
            "varied": varied_settings([task["settings"] for task in tasks]),
            "layout": layout_of(env.settings.entries()),
            "repeat": setup.repeat,
            "command": command,
            "steps": curve[-1].steps,
            "minutes": round(curve[-1].seconds / 60, 1),
            "validation": _best(curve, plan).validation._asdict(),
            **learner.facts(best),
        }
        write_curves(curve, folder, draw=True)
        export(best, {"observation": torch.zeros(1, sum(entry[1] for entry in facts["layout"]))}, out, KIND, facts)
        checkpoint.unlink()
    return Trained(_best(curve, plan), curve, resumed_at, folder)


def _best(curve: list[Point], plan: Plan) -> Point:
    return max(reversed(curve), key=lambda point: _merit(point, plan.cost_limit))


def _rounds(
    learner: Learner, setup: TrainingSetup, plan: Plan, last: Point | None, progress: Callable[[int, int], None] | None
) -> Any:
    """Learn, and now and then yield how the policy does, and the policy."""
    steps, seconds = (last.steps, last.seconds) if last else (0, 0.0)
    began, price = time.process_time() - seconds, 0 if plan.cost_limit else setup.price
    validations = plan.validations(setup.chooses)
    on_fit = Validator(setup.fit, setup, price, _SCENARIOS if plan.cost_limit else _SCENARIOS // 4)
    on_validation = Validator(setup.validation, setup, price, _SCENARIOS)
    while (done := plan.share(steps, seconds)) < 1:
        ramp = 1 if setup.chooses else min(done / _RAMP, 1)  # primitives complete the mission from the start
        learner.vec_env.shaping_withheld = setup.shaping_decay * ramp
        if not plan.cost_limit:
            learner.vec_env.price = setup.price * ramp
        steps += learner.advance(done) * setup.repeat
        seconds = time.process_time() - began
        now = min(plan.share(steps, seconds), 1)
        if progress:
            progress(int(100 * now), 100)
        if int(now * validations) > int(done * validations):
            policy = learner.policy()
            training = on_fit(batched(policy))
            if plan.cost_limit:
                learner.vec_env.price = _repriced(learner.vec_env.price, training, plan.cost_limit)
            yield Point(steps, seconds, learner.vec_env.price, training, on_validation(batched(policy))), policy
