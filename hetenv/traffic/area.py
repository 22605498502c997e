"""The ground on which a scene's road users are tracked, as far as their tracks tell."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hetenv.traffic.recording import Part, Recording

_FINEST_CELL, _MOST_CELLS = 1.0, 320  # m, and cells along a side
_BRIDGED = 10.0  # m: ground in a gap between tracks that is narrower than twice this counts as observed
_EVERY = 2  # frames


class Area(NamedTuple):
    """A set of square cells."""

    inside: np.ndarray  # (y, x) bool
    x: float  # of the first cell's centre, m
    y: float
    cell: float  # m

    def cells(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of the cell nearest to each place."""
        rows, columns = self.inside.shape
        row, column = np.rint((y - self.y) / self.cell), np.rint((x - self.x) / self.cell)
        return row.clip(0, rows - 1).astype(np.intp), column.clip(0, columns - 1).astype(np.intp)

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each place lies in it."""
        return np.asarray(self.inside[self.cells(x, y)])

    @property
    def points(self) -> np.ndarray:
        """(cells, 2): x and y of the centres of its cells, m."""
        return np.asarray(np.argwhere(self.inside)[:, ::-1] * self.cell + (self.x, self.y))


def sampled_frames(parts: Iterable[Part], split: str, every: int) -> np.ndarray:
    """Every `every`-th recorded frame of a split of these parts."""
    runs = [run for part in parts for run in part.recorded(split)] or [range(0)]  # type: ignore[arg-type]
    return np.concatenate([np.arange(run.start, run.stop, every) for run in runs])


def observed_area(recording: Recording, part: Part) -> Area:
    """Where road users were tracked at any time, with the narrow gaps between their tracks."""
    rows = recording.truth_frames.rows(sampled_frames(recording.site_of(part), "all", _EVERY))
    x, y = recording.truth.x[rows], recording.truth.y[rows]
    if not len(rows):
        return Area(np.zeros((1, 1), bool), 0.0, 0.0, _FINEST_CELL)
    cell = max(_FINEST_CELL, float(max(np.ptp(x), np.ptp(y))) / _MOST_CELLS)
    margin = _BRIDGED + 3 * cell
    shape = [int((np.ptp(axis) + 2 * margin) / cell) + 1 for axis in (y, x)]
    area = Area(np.zeros(shape, bool), float(x.min()) - margin, float(y.min()) - margin, cell)
    area.inside[area.cells(x, y)] = True
    near = ndimage.distance_transform_edt(~area.inside, sampling=cell) <= _BRIDGED
    return area._replace(inside=area.inside | (ndimage.distance_transform_edt(near, sampling=cell) > _BRIDGED))
