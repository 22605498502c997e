"""Whether a policy flies with other settings than it was trained with."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.evaluation.workers import EpisodeRunner

_UNFELT = ("split", "observation", "version", "failure_cost", "reward_terms")  # in flight, as are the rewards' weights
_SET_BY_THE_MAP = ("scale", "clearance", "ceiling", "reach", "max_speed")  # a policy may have trained on several maps


def _flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With inner settings under names such as `aircraft.mass`."""
    inner = {name: value for name, value in settings.items() if isinstance(value, dict)}
    flat = {name: value for name, value in settings.items() if name not in inner}
    return flat | {f"{name}.{key}": value for name, own in inner.items() for key, value in own.items()}


def varied_settings(each: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The values, once each, of the settings that differ among the tasks of a training. All are as JSON."""
    flat = [_flattened(settings) for settings in each]
    values = {name: [settings[name] for settings in flat] for name in flat[0] if all(name in own for own in flat)}
    distinct = {name: [v for place, v in enumerate(own) if v not in own[:place]] for name, own in values.items()}
    return {name: own for name, own in distinct.items() if len(own) > 1}


def _outside(value: Any, trained: list[Any]) -> str:
    """What the setting was in training, if `value` is not among those values or between them; else ""."""
    if len(trained) > 1 and all(isinstance(number, int | float) for number in (value, *trained)):
        return "" if min(trained) <= value <= max(trained) else f"{min(trained)} to {max(trained)}"
    return "" if value in trained else " or ".join(map(str, trained))


def training_note(runner: EpisodeRunner, settings: Mapping[str, Any]) -> str:
    """A sentence that names those of a task's `settings`, as JSON, in which the agent's training differed; or ""."""
    trained = getattr(runner.one_agent, "trained_with", None)
    if not trained:
        return ""
    ignored = {*_UNFELT, *(name for name in _SET_BY_THE_MAP if name not in runner.task.settings)}
    ignored |= {"wind"} if trained.get("wind") is None else set()  # a stronger one shows in max_wind
    then = {name: [value] for name, value in _flattened(trained).items()} | getattr(runner.one_agent, "varied", {})
    changes = [
        f"{name} is {value}, and was {was} in training"
        for name, value in _flattened(settings).items()
        if (was := _outside(value, then.get(name, [value]))) and name not in ignored and not name.endswith("_weight")
    ]
    return f"{runner.name} flies outside its training range: {'; '.join(changes)}." if changes else ""
