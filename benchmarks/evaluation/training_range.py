"""Whether a policy flies with other settings than it was trained with."""

from collections.abc import Mapping
from typing import Any

from benchmarks.evaluation.workers import EpisodeRunner

_UNFELT = ("split", "observation", "version", "failure_cost", "reward_terms")  # in flight, as are the rewards' weights
_SET_BY_THE_MAP = ("scale", "clearance", "ceiling", "reach", "max_speed")  # a policy may have trained on several maps


def _flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With inner settings under names such as `aircraft.mass`."""
    inner = {name: value for name, value in settings.items() if isinstance(value, dict)}
    flat = {name: value for name, value in settings.items() if name not in inner}
    return flat | {f"{name}.{key}": value for name, own in inner.items() for key, value in own.items()}


def training_note(runner: EpisodeRunner, settings: Mapping[str, Any]) -> str:
    """A sentence that names those of a task's `settings`, as JSON, in which the agent's training differed; or ""."""
    trained = getattr(runner.one_agent, "trained_with", None)
    if not trained:
        return ""
    ignored = {*_UNFELT, *(name for name in _SET_BY_THE_MAP if name not in runner.task.settings)}
    ignored |= {"wind"} if trained.get("wind") is None else set()  # a stronger one shows in max_wind
    then, now = _flattened(trained), _flattened(settings)
    changes = [
        f"{name} is {now[name]}, and was {then[name]} in training"
        for name in now
        if then.get(name, now[name]) != now[name] and name not in ignored and not name.endswith("_weight")
    ]
    return f"{runner.name} flies outside its training range: {'; '.join(changes)}." if changes else ""
