"""The one way in which planners, environments and scores call a forecaster, built in or a user's own."""

import inspect
import numbers
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import numpy as np
import pydantic

from hetenv import plugins
from hetenv.forecasting.forecast import Forecast, checked
from hetenv.forecasting.history import Histories, History, Tracks
from hetenv.forecasting.learned import HORIZONS
from hetenv.forecasting.models import Folder
from hetenv.forecasting.predictors import NAMES, BuiltIn, extra_growth
from hetenv.forecasting.spread import EVERY, WARM_UP, RecentErrors
from hetenv.settings import unknown
from hetenv.traffic.recording import DT

Spec = str | Callable[..., Any]  # a built-in's name, `path/to/file.py:name`, `module:name`, a callable or its class
DEFAULT_HORIZON = float(HORIZONS[-1])  # s
_LEAST_GROWTH = 0.05  # m/s, of a spread past a forecaster's horizon
_DECIMALS = 6  # of seconds: times that agree so far are asked once
_BATCH = 2**15  # road users that a built-in forecaster takes at once


def resolved(spec: Any, also: tuple[Any, ...] = ()) -> Any:
    """A built-in's name or one of `also` as it is, and else the callable that `spec` is or names."""
    if isinstance(spec, str | None) and spec in (*NAMES, *also):
        return spec
    if isinstance(spec, str) and ":" not in spec:
        names = [name for name in (*also, *NAMES) if name]
        raise ValueError(f"{unknown('forecaster', spec, names)} Name your own as path/to/file.py:name or module:name.")
    loaded = plugins.load(spec) if isinstance(spec, str) else spec
    if not callable(loaded):
        raise ValueError(f"A forecaster is called as forecaster(history, times), which {spec!r:.60} cannot be.")
    return loaded


def setting_type(*also: str | None) -> Any:
    """The type of a setting that takes a `Spec`, or one of the values `also`."""
    return Annotated[
        Any,
        pydantic.BeforeValidator(lambda value: resolved(value, also)),
        pydantic.PlainSerializer(plugins.name_of, when_used="json-unless-none"),
    ]


class Forecasting:
    """A forecaster whose answers are checked, reach as far as asked, and always have a spread.

    Args:
        spec: A built-in's name, a callable `forecaster(history, times)`, its class, or a reference to either.
        model: The folder of fitted models for a built-in one; None: the shipped ones.
        spread: False saves estimating the spread of a forecaster that states none; its covariances are then None.

    Attributes:
        name: What messages call it.
        built_in: Whether it is one of ours.
        needs_past: Whether it needs a `History` from an environment, or only the tracker's `vehicles` and `style`.
    """

    def __init__(self, spec: Spec, model: Folder = None, spread: bool = True) -> None:
        self.name, found = plugins.name_of(spec), resolved(spec)
        self.built_in = isinstance(found, str)
        self._forecaster = BuiltIn(found, model) if self.built_in else _UsersOwn(found, self.name, spread)
        self.needs_past = self._forecaster.needs_past

    def reset(self) -> None:
        """Forget the last episode. It calls the `reset` of a forecaster that has one."""
        if isinstance(self._forecaster, _UsersOwn):
            self._forecaster.reset()

    def __call__(self, history: History, times: Any) -> Forecast:
        """The forecast for `times`, in s from now and at least 0.

        It has float32 positions (modes, times, users, 2), covariances (modes, times, users, 2, 2) and weights
        (modes, users). The number of modes may change from call to call.
        """
        times = np.asarray(times, float)
        if times.ndim != 1 or not len(times) or not 0 <= times.min() <= times.max() < np.inf:
            raise ValueError(f"times must be a list of seconds ahead, each at least 0, not {times!r:.60}.")
        return self._forecaster(history, times)

    def over(self, tracks: Tracks, frames: np.ndarray, times: Any) -> Iterator[Forecast]:
        """The forecasts for all road users of the ascending `frames`, in pieces that follow their rows in order."""
        counts = np.diff(tracks.recording.seen_frames.start)[frames]
        frames, counts = frames[counts > 0], counts[counts > 0]
        self.reset()
        if not self.built_in:
            return (self(tracks.at(frame), times) for frame in frames)
        part = np.searchsorted(sorted(part.first_frame for part in tracks.recording.parts), frames, side="right")
        batches = np.split(frames, np.flatnonzero(np.diff(np.cumsum(counts) // _BATCH + part)) + 1)
        return (self(Histories(tracks, batch), times) for batch in batches)


class _UsersOwn:
    """Asks a user's forecaster up to its horizon, and adds the present, the time beyond and, if missing, the spread."""

    needs_past = True

    def __init__(self, forecaster: Any, name: str, spread: bool) -> None:
        self._forecaster, self._name = _instance(forecaster, name), name
        horizon: Any = getattr(self._forecaster, "horizon", DEFAULT_HORIZON)
        if not (isinstance(horizon, numbers.Real) and float(horizon) >= DT):
            raise ValueError(f"The horizon of the forecaster {name} must be at least {DT} s, not {horizon!r:.60}.")
        self._horizon = round(float(horizon), _DECIMALS)
        scored = np.floor(np.minimum(HORIZONS, self._horizon) / DT + 10.0**-_DECIMALS) * DT
        self._scored = np.unique(scored.round(_DECIMALS))  # the times at which its errors are measured
        self._errors, self._estimates = RecentErrors(self._scored), spread
        self._states_spread = False

    def reset(self) -> None:
        self._errors.reset()
        if callable(reset := getattr(self._forecaster, "reset", None)):
            reset()

    def __call__(self, history: History, times: np.ndarray) -> Forecast:
        times, horizon = times.round(_DECIMALS), self._horizon
        last_second: Any = np.array([max(horizon - 1, 0), horizon]).round(_DECIMALS) if times.max() > horizon else []
        known = np.unique(np.r_[0, times[times <= horizon], last_second, self._scored])
        if not len(history):
            shape = (1, len(times), 0, 2)
            return Forecast(*(np.empty(each, np.float32) for each in (shape, (*shape, 2), (1, 0))))
        positions, covariances, weights = self._with_spread(history, known)
        rows = np.searchsorted(known, np.minimum(times, horizon))
        answer = Forecast(positions[:, rows], None if covariances is None else covariances[:, rows], weights)
        if len(last_second):
            before, late = np.searchsorted(known, last_second[0]), np.maximum(times - horizon, 0)[:, None, None]
            seconds = horizon - known[before]
            answer.positions[:] += (positions[:, -1:] - positions[:, before, None]) / seconds * late
            if covariances is not None:
                then, last = (np.sqrt(covariances[:, row, None].diagonal(0, -2, -1)) for row in (before, -1))
                growth = np.maximum((last - then) / seconds, np.maximum(last / horizon, _LEAST_GROWTH))
                grown = growth * (late + extra_growth(late))
                answer.covariances[:] += (grown * (2 * last + grown))[..., None] * np.eye(2)
        return Forecast(*(None if array is None else np.ascontiguousarray(array) for array in answer))

    def _ask(self, history: History, times: np.ndarray) -> Forecast:
        return checked(self._forecaster(history, times.copy()), self._name, times, len(history))

    def _with_spread(self, history: History, times: np.ndarray) -> Forecast:
        """For ascending `times` within the horizon, of which the first is 0."""
        present = np.c_[history.vehicles.x, history.vehicles.y]
        if estimating := self._estimates and not self._states_spread:
            self._catch_up(history)
        positions, covariances, weights = self._ask(history, times[1:])
        self._states_spread = covariances is not None
        if covariances is None and self._estimates:
            if estimating:
                self._errors.keep(history, positions[:, np.searchsorted(times[1:], self._scored)])
            covariances = np.broadcast_to(self._estimated(times[1:], history.scene)[:, None], (*positions.shape, 2))
        positions = np.insert(positions, 0, present, axis=1)
        return Forecast(positions, None if covariances is None else np.insert(covariances, 0, 0, axis=1), weights)

    def _catch_up(self, history: History) -> None:
        """Try the forecaster on the seconds before `history` that it was not asked about, and score what is due."""
        if not 0 <= history.frame - self._errors.last_kept <= WARM_UP:
            self._errors.reset()
        for steps in range(int(min(history.frame - self._errors.last_kept - EVERY, WARM_UP)), 0, -EVERY):
            if earlier := history.earlier(steps):
                self._errors.score(earlier)
                forecast = self._ask(earlier, self._scored)
                if forecast.covariances is not None:
                    return
                self._errors.keep(earlier, forecast.positions)
        self._errors.score(history)

    def _estimated(self, times: np.ndarray, scene: str) -> np.ndarray:
        """(times, 2, 2) float32: the covariances that recent errors suggest."""
        knots, spread = np.r_[0, self._scored], np.r_[[[0, 0]], self._errors.spread(scene)]
        late = np.maximum(times - knots[-1], 0)[:, None]
        growth = np.maximum((spread[-1] - spread[-2]) / (knots[-1] - knots[-2]), spread[-1] / knots[-1])
        at_times = np.transpose([np.interp(times, knots, axis) for axis in spread.T])
        return ((at_times + growth * (late + extra_growth(late)))[..., None] ** 2 * np.eye(2)).astype(np.float32)


def _instance(forecaster: Any, name: str) -> Any:
    """A class is built without arguments."""
    if inspect.isclass(forecaster):
        _require_signature(forecaster, (), f"The forecaster {name} is a class, so it must need no arguments")
        forecaster = forecaster()
    _require_signature(forecaster, ("history", "times"), f"The forecaster {name} must take (history, times)")
    return forecaster


def _require_signature(function: Any, arguments: tuple[str, ...], rule: str) -> None:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError as error:
        raise ValueError(f"{rule}: {error}.") from None
    except ValueError:  # compiled code may have no signature
        pass
