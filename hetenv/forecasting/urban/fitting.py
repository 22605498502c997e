"""Learn a site from its tracks. Every choice is judged on road users whose own track and company are left out."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv.forecasting.examples import true_rows
from hetenv.forecasting.forecast import Forecast, mean_positions
from hetenv.forecasting.fvd import steps_of
from hetenv.forecasting.history import Histories, Tracks
from hetenv.forecasting.learned import COVERAGE, HORIZONS
from hetenv.forecasting.modes import KNOTS, region_levels
from hetenv.forecasting.urban.model import UNFITTED, LeftOut, Site, Tuning
from hetenv.forecasting.urban.motion import GROUPS, STANDING, TERMS, Motion, motion_of
from hetenv.forecasting.urban.paths import PERIOD, Paths, grid_of
from hetenv.traffic.kinds import KINDS
from hetenv.traffic.recording import DT, Part, Recording, Split

_MOST_POINTS = 100_000  # of one scene's paths
_JUDGED, _CALIBRATED = 4_000, 600  # points on which a tuning is judged, and on which a spread is scaled
_TRACKED = 2  # points that a track must have had before one is judged
_SCORED = int(np.searchsorted(KNOTS, HORIZONS[-1]))  # the knot whose error decides
_RIDGE = 25.0  # m²/s²: the pull of a weight towards the unfitted one, against the sum of its term's squares
_TUNINGS = [Tuning(*each) for each in itertools.product((1.25, 0.8, 2.0), (1.0, 0.4, 0.15, 2.5), (3.0, 100.0))]
_SAME_SITE = 0.96  # of the error: a scene's paths that bring another's below this are of the same site
_PRIOR_TRACKS = 5.0  # tracks that the scale of a wider sample is worth
_SCALE_RANGE, _HALVINGS = 2.0, 6  # of the logarithm of a scale, in the search for it
_LEAST_COVERAGE = 0.8  # of a site's 90% regions on another scene


class Lessons(NamedTuple):
    """A scene's road users every half second, grouped by track, and where they then went."""

    motion: Motion
    last: np.ndarray  # the last point of each point's track
    time: np.ndarray  # s
    future: np.ndarray  # (knots, points) complex, m; NaN where it is not known

    @property
    def paths(self) -> Paths:
        """The same as paths, to the centimetre."""
        motion = self.motion
        return Paths(motion.group, motion.position.round(2), motion.velocity.round(2), motion.wait.round(1), self.last)

    def judged(self, most: int, among: np.ndarray | bool = True, knot: int = _SCORED) -> np.ndarray:
        """At most so many evenly spaced points that have a past, and a future at `knot`."""
        points = np.arange(len(self.last))
        tracked = points - np.searchsorted(self.last, self.last) >= _TRACKED
        points = points[tracked & among & np.isfinite(self.future[knot])]
        return points[:: len(points) // most + 1]


def lessons_of(recording: Recording, part: Part, split: Split = "train") -> Lessons:
    """What the site of `part` shows within a split."""
    scene = dataclasses.replace(recording, parts=recording.site_of(part))
    frames = scene.frames(split, every := round(PERIOD / DT))
    frames = frames[np.cumsum(np.diff(recording.seen_frames.start)[frames]) <= _MOST_POINTS]
    history = Histories(Tracks(recording), frames)
    order = np.argsort(history.id, kind="stable")
    ids, frame = history.id[order], np.asarray(history.frame)[order]
    ends = np.flatnonzero((np.diff(ids, append=-1) != 0) | (np.diff(frame, append=-1) != every))
    wanted = frame + steps_of(KNOTS)[:, None]
    rows = true_rows(recording, ids, wanted)
    future = recording.truth.x[rows].astype(float) + 1j * recording.truth.y[rows]
    future[(rows < 0) | ~np.isin(wanted, scene.frames(split))] = np.nan
    return Lessons(motion_of(history).take(order), ends[np.searchsorted(ends, np.arange(len(ids)))], frame * DT, future)


def _joined(first: Lessons, second: Lessons) -> Lessons:
    motion = Motion(*map(np.concatenate, zip(first.motion, second.motion, strict=True)))
    time = np.r_[first.time, second.time + 2 * first.time.max()]
    return Lessons(motion, np.r_[first.last, second.last + len(first.last)], time, np.c_[first.future, second.future])


def _forecast(site: Site, lessons: Lessons, points: np.ndarray, knot: int, own: bool) -> tuple[Forecast, np.ndarray]:
    """With the true positions. `own` says that the site's paths are these lessons."""
    modes = site(lessons.motion.take(points), LeftOut(points if own else points[:0], lessons.time))
    truth = lessons.future[knot, points]
    return modes.at(KNOTS[knot : knot + 1]), np.c_[truth.real, truth.imag][None]


def _squared_errors(site: Site, lessons: Lessons, points: np.ndarray, own: bool) -> np.ndarray:
    forecast, truth = _forecast(site, lessons, points, _SCORED, own)
    return np.asarray(((mean_positions(forecast) - truth) ** 2).sum(axis=(0, 2)))


def _coverage(site: Site, lessons: Lessons, points: np.ndarray, knot: int, own: bool) -> float:
    return float((region_levels(*_forecast(site, lessons, points, knot, own)) <= COVERAGE).mean())


def error(site: Site, lessons: Lessons, own: bool = False) -> float:
    """The RMSE at 5 s, m; NaN without a track so long. `own` says that the site's paths are these lessons."""
    points = lessons.judged(_JUDGED)
    return float(np.sqrt(_squared_errors(site, lessons, points, own).mean())) if len(points) else np.nan


def suits(site: Site, lessons: Lessons) -> bool:
    """Whether `site` forecasts these lessons at least as well as the unfitted forecaster, with regions that hold."""
    if not error(site, lessons) <= error(UNFITTED, lessons):
        return False
    points = lessons.judged(_CALIBRATED)
    held = [_coverage(one, lessons, points, _SCORED, own=False) for one in (site, UNFITTED)]
    return bool(held[0] >= min(held[1], _LEAST_COVERAGE))


def fit_site(lessons: Lessons) -> Site:
    """The forecaster for the site of these lessons."""
    site = _with_paths(UNFITTED, lessons)._replace(own=_own_weights(lessons))
    site = site._replace(tuning=_best_tuning(site, lessons))
    return site._replace(scales=_scales(site, lessons))


def _best_tuning(site: Site, lessons: Lessons) -> Tuning:
    """The one that saves most against the first, less the standard error of that saving over the tracks."""
    points = lessons.judged(_JUDGED)
    track = np.unique(lessons.last[points], return_inverse=True)[1]
    each = (_squared_errors(site._replace(tuning=tuning), lessons, points, own=True) for tuning in _TUNINGS)
    totals = np.array([np.bincount(track, errors) for errors in each])
    added = totals - totals[0]
    return _TUNINGS[np.argmin(added.sum(axis=1) + np.linalg.norm(added, axis=1))]


def by_site(scenes: Sequence[Lessons]) -> list[Lessons]:
    """Join scenes that show one site, which is so where the paths of one help to forecast the other."""
    sites: list[Lessons] = []
    for scene in scenes:
        errors = [error(_with_paths(UNFITTED, site), scene) for site in sites]
        if sites and min(errors) < _SAME_SITE * error(UNFITTED, scene):
            best = int(np.argmin(errors))
            sites[best] = _joined(sites[best], scene)
        else:
            sites.append(scene)
    return sites


def _with_paths(site: Site, lessons: Lessons) -> Site:
    return site._replace(paths=(paths := lessons.paths), grid=grid_of(paths))


def _own_weights(lessons: Lessons) -> np.ndarray:
    """Ridge regression up to 5 s, on a part that all groups share and one of each group's own.

    Later knots keep that correction: those who are still in view by then are the slow ones.
    """
    motion, own = lessons.motion, UNFITTED.own.copy()
    points = lessons.judged(len(lessons.last) + 1)
    group, terms = motion.group[points], motion.terms[points]
    inputs = np.concatenate([terms, *(terms * (group == each)[:, None] for each in range(len(GROUPS)))], axis=1)
    normal = (inputs.conj().T @ inputs).real + _RIDGE * np.eye(inputs.shape[1])
    for knot in range(1, _SCORED + 1):
        missed = lessons.future[knot, points] - motion.position[points] - (terms * own[group, knot]).sum(axis=1)
        shared, *each = np.linalg.solve(normal, (inputs.conj().T @ np.nan_to_num(missed)).real).reshape(-1, TERMS)
        own[:, knot : knot + 1 if knot < _SCORED else None] += (shared + np.array(each))[:, None]
    return own.round(4)


def _scales(site: Site, lessons: Lessons) -> np.ndarray:
    """The factors with which 90% regions hold 90%. With few tracks, a knot leans on the one before it."""
    stands = np.abs(lessons.motion.velocity) < STANDING
    logs = np.zeros_like(site.scales)
    for standing, knot in itertools.product(range(2), range(1, len(KNOTS))):
        points = lessons.judged(_CALIBRATED, stands == standing, knot)
        found, step = 0.0, _SCALE_RANGE / 2
        for _ in range(_HALVINGS * bool(len(points))):
            scaled = site._replace(scales=np.full_like(logs, np.exp(found)))
            found += step if _coverage(scaled, lessons, points, knot, own=True) < COVERAGE else -step
            step /= 2
        tracks = len(np.unique(lessons.last[points]))
        logs[standing, knot] = (tracks * found + _PRIOR_TRACKS * logs[standing, knot - 1]) / (tracks + _PRIOR_TRACKS)
    return np.asarray(np.exp(logs).round(3))


def arrival_rates(recording: Recording, split: Split) -> dict[str, float]:
    """Per kind that does appear, how many road users newly appear per minute in a split of the recording."""
    frames = recording.frames(split, before=round(1 / DT))  # all who are there appear at first, within a sample
    ids, first = np.unique(recording.truth.id.astype(np.int64), return_index=True)
    new = ids[np.isin(recording.truth_frames.of_rows()[first], frames)]
    counts = np.bincount(recording.kinds[new], minlength=len(KINDS)).tolist()
    return {kind: count * 60 / (len(frames) * DT) for kind, count in zip(KINDS, counts, strict=True) if count}
