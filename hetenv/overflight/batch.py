"""Step many flights in one compiled call."""

from typing import Any

import numpy as np

from hetenv.core.simulator import Kernels
from hetenv.core.stepping import restarting, stepping
from hetenv.jit.decorators import hot_kernel
from hetenv.jit.thread_pool import sharing
from hetenv.overflight.kernel import begin_next, step
from hetenv.overflight.lookahead import prefetch_step

_member, _restart = sharing(stepping(step, begin_next, prefetch_step)), restarting(begin_next)


@hot_kernel
def step_all(pinned: Any, board: np.ndarray, items: int, number: int, members: int) -> None:
    """One thread's share of a step of all flights: see `ThreadPool`."""
    _member(pinned, board, items, number, members)


@hot_kernel
def restart_finished(pinned: Any) -> None:
    """Start the next episode of every flight that is over."""
    _restart(pinned)


KERNELS = Kernels(step, begin_next, step_all, restart_finished)
