"""The times at which traffic was not recorded."""

import numpy as np

LONGEST_PAUSE = 600.0  # s without any vehicle; a longer one separates two periods


def period_of_rows(ids: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Number each row's period from 0, given its vehicle and its time in seconds."""
    distinct = np.unique(time)
    return np.searchsorted(distinct[1:][np.diff(distinct) > LONGEST_PAUSE], time, side="right")
