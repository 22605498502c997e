"""The transform between a file's own coordinates and the road's frame: x along the road, y to its left."""

import dataclasses
import functools
from typing import Any

import numpy as np

_PRECISION = 1e-7  # m, of a point's foot on the centre line
_MOST_STEPS = 40


@dataclasses.dataclass(frozen=True)
class RoadFrame:
    """Where a road lies in its file. The default leaves coordinates as they are.

    A point of the file is moved by `-origin`, turned by `-angle`, and then measured along and from the centre line.
    An urban scene is at most moved. Points and vectors are complex arrays, x + iy, in metres. Where the file is in
    degrees, its points are longitude + i latitude, and its vectors east + i north.
    """

    origin: tuple[float, float] = (0.0, 0.0)  # m, in the file's coordinates
    angle: float = 0.0  # rad from the file's x axis to the road's, anticlockwise
    along: tuple[float, ...] = ()  # m, once turned: the knots of the centre line, a natural cubic spline
    aside: tuple[float, ...] = ()  # without knots, the road is straight
    middle: float = 0.0  # m from the centre line to where the road's y is 0
    y_down: bool = False  # the file's y points down, as in an image, and is negated before all else
    on_globe: tuple[float, ...] = ()  # for a file in degrees: the longitude and latitude about which it is projected

    def to_road(self, points: np.ndarray) -> np.ndarray:
        """Convert `points`, x + iy in the file's axes and in metres (or its degrees), to the road's frame."""
        points = (self._upright(self._projected(points)) - complex(*self.origin)) * np.exp(-1j * self.angle)
        if self.along:
            foot = self._foot(points)
            place, tangent = self._line(foot)
            points = foot + np.interp(foot, *self._detours) + 1j * ((points - place) / tangent).imag
        return points - 1j * self.middle

    def to_file(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_road`."""
        points = points + 1j * self.middle
        if self.along:
            place, tangent = self._line(self._foot_at(points.real))
            points = place + 1j * tangent * points.imag
        return self._projected(self._upright(points * np.exp(1j * self.angle) + complex(*self.origin)), inverse=True)

    def vectors_to_road(self, vectors: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The file's `vectors`, such as winds, in the road's frame at its `x`."""
        return self._upright(vectors) / self._heading(x)

    def vectors_to_file(self, vectors: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The inverse of `vectors_to_road`."""
        return self._upright(vectors * self._heading(x))

    def _projected(self, points: np.ndarray, inverse: bool = False) -> np.ndarray:
        if not self.on_globe:
            return points
        import pyproj  # slow to import, and few files are in degrees

        plane = pyproj.Proj(proj="tmerc", lon_0=self.on_globe[0], lat_0=self.on_globe[1], datum="WGS84")
        x, y = plane(np.ravel(points).real, np.ravel(points).imag, inverse=inverse)
        return np.reshape(np.asarray(x) + 1j * np.asarray(y), np.shape(points))

    def _upright(self, values: np.ndarray) -> np.ndarray:
        return values.conj() if self.y_down else values

    def _heading(self, x: np.ndarray) -> np.ndarray:
        tangent = self._line(self._foot_at(x))[1] if self.along else np.ones(np.shape(x))
        return tangent * np.exp(1j * self.angle)

    @functools.cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline  # slow to import, and few roads are curved

        return CubicSpline(self.along, self.aside, bc_type="natural")

    @functools.cached_property
    def _detours(self) -> tuple[np.ndarray, np.ndarray]:
        """Places along the turned x axis, and by how much the centre line is longer than that axis up to each."""
        run_out = 1e7  # m of straight line past either end
        grid = np.r_[self.along[0] - run_out, np.arange(self.along[0], self.along[-1] + 1), self.along[-1] + run_out]
        extra = np.diff(grid) * (1 / self._line((grid[1:] + grid[:-1]) / 2)[1].real - 1)
        return grid, np.r_[0, np.cumsum(extra)] - extra[0]

    def _line(self, foot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre line's points and unit tangents. It runs straight on past its ends."""
        inside = np.clip(foot, self.along[0], self.along[-1])
        slope = self._spline(inside, 1)
        return foot + 1j * (self._spline(inside) + slope * (foot - inside)), (1 + 1j * slope) / np.hypot(1, slope)

    def _foot_at(self, x: np.ndarray) -> np.ndarray:
        grid, detour = self._detours
        return np.interp(x, grid + detour, grid)

    def _foot(self, points: np.ndarray) -> np.ndarray:
        """Where along the turned x axis the centre line is nearest to each point."""
        foot, unsettled = points.real.copy(), np.arange(len(points))
        for _ in range(_MOST_STEPS):
            place, tangent = self._line(foot[unsettled])
            step = ((points[unsettled] - place) / tangent).real * tangent.real
            foot[unsettled] += step
            if not len(unsettled := unsettled[np.abs(step) > _PRECISION]):
                break
        return foot
