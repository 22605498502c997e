"""Checks of what users pass to an environment."""

import numbers
from typing import Any

import numpy as np
from gymnasium import spaces


def action_space() -> spaces.Box:
    """The action of every task: three numbers in [−1, 1]."""
    return spaces.Box(-1, 1, (3,), np.float32)


def checked_render_mode(render_mode: str | None) -> str | None:
    """`render_mode`, or an error if it is not one of ours."""
    if render_mode not in (None, "rgb_array"):
        raise ValueError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}.")
    return render_mode


def checked_actions(actions: Any, shape: tuple[int, ...]) -> np.ndarray:
    """As an array, or an error that says what is wrong."""
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError) as problem:
        raise ValueError(f"The action must be an array of numbers with shape {shape}: {problem}") from None
    if array.shape != shape or array.dtype.kind not in "fiu":
        raise ValueError(f"The action must be numbers with shape {shape}, not {array.dtype} with shape {array.shape}.")
    if np.count_nonzero(np.isnan(array)):
        raise ValueError(f"The action holds NaN, at index {np.argwhere(np.isnan(array))[0].tolist()}.")
    return array


def checked_count(name: str, value: Any, most: int) -> int:
    """The argument `name` as an int, or an error if it is not from 1 to `most`."""
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
    return int(value)
