"""Step many flights in one compiled call."""

from typing import Any

import numpy as np

from hetenv.compiled import hot_kernel
from hetenv.crew import sharing
from hetenv.highway.kernel import begin_next, step
from hetenv.highway.lookahead import prefetch_step
from hetenv.shells.flights import Kernels
from hetenv.shells.stepping import restarting, stepping

_member, _restart = sharing(stepping(step, begin_next, prefetch_step)), restarting(begin_next)


@hot_kernel
def step_all(pinned: Any, board: np.ndarray, items: int, number: int, members: int) -> None:
    _member(pinned, board, items, number, members)


@hot_kernel
def restart_finished(pinned: Any) -> None:
    _restart(pinned)


KERNELS = Kernels(step, begin_next, step_all, restart_finished)
