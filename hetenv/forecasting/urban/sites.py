"""Stored sites, and the choice of the one that forecasts a scene."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.forecasting import models
from hetenv.forecasting.history import History
from hetenv.forecasting.modes import Modes
from hetenv.forecasting.urban import fitting
from hetenv.forecasting.urban.model import UNFITTED, Site, Tuning
from hetenv.forecasting.urban.motion import GROUPS, motion_of
from hetenv.forecasting.urban.paths import Paths, grid_of
from hetenv.traffic.recording import Part, Recording

_LARGEST = 1e7  # of any stored number
_REMEMBERED = 8  # sites
_chosen: dict[Any, Site] = {}


class SceneForecaster:
    """`learned` over urban scenes, with the sites of the folder `model`."""

    def __init__(self, model: models.Folder = None) -> None:
        self._file = models.paths_file(model)
        self._checksum = self._file and cache.file_digest(self._file)
        self._stored = models.load(self._file, _decoded) if self._file else ()

    def __call__(self, history: History) -> Modes:
        """The forecast for a history of an urban part."""
        recording, part = history.tracks.recording, history.part
        assert part
        key = (self._checksum, recording.key, *(each.first_frame for each in recording.site_of(part)))
        if key not in _chosen:
            if len(_chosen) >= _REMEMBERED:
                del _chosen[next(iter(_chosen))]
            _chosen[key] = self._choose(recording, part)
        return _chosen[key](motion_of(history))

    def _choose(self, recording: Recording, part: Part) -> Site:
        """The stored site that best suits the scene's training split; else a simulated scene's own; else none."""
        if self._stored:
            lessons = fitting.lessons_of(recording, part)
            best = min(self._stored, key=lambda site: fitting.error(site, lessons))
            if fitting.suits(best, lessons):
                return best
            warnings.warn(
                f"The paths in {self._file} are not used over {recording.name}: on its training split they do no "
                "better than none, so they seem to be of another site. Run `hetenv fit` on this one.",
                stacklevel=2,
            )
        if not (part.split or recording.simulated):
            return UNFITTED
        key = cache.digest(cache.code_digest(__name__), recording.key, recording.site_of(part))
        entry = cache.fetch(key, lambda: cache.Entry(_arrays(fitting.fit_site(fitting.lessons_of(recording, part)))))
        return _site(entry.arrays)


def save_sites(folder: Path, sites: list[Site], about: dict[str, Any]) -> None:
    """Write `paths.json` into `folder`. `about` holds facts about the fit, for readers."""
    stored = [{name: array.tolist() for name, array in _arrays(site).items()} for site in sites]
    models.save(folder / models.PATHS_FILE, {"about": about, "sites": stored})


def _arrays(site: Site) -> dict[str, np.ndarray]:
    group, position, velocity, wait, last = site.paths
    ends, counts = np.unique(last, return_counts=True)
    points = {"x": position.real, "y": position.imag, "vx": velocity.real, "vy": velocity.imag, "wait": wait}
    fitted = {"own": site.own, "scales": site.scales, "tuning": np.array(site.tuning)}
    return {name: array.copy() for name, array in (fitted | {"groups": group[ends], "points": counts} | points).items()}


def _site(stored: Any) -> Site:
    """Kernels check no bounds, so this does."""
    own, scales, tuning, x, y, vx, vy, wait = numbers = [
        np.array(stored[name], float) for name in ("own", "scales", "tuning", "x", "y", "vx", "vy", "wait")
    ]
    groups, counts = np.array(stored["groups"], np.int64), np.array(stored["points"], np.int64)
    sound = (
        all((np.abs(array) < _LARGEST).all() for array in (*numbers, counts))
        and (own.shape, scales.shape, tuning.shape) == (UNFITTED.own.shape, UNFITTED.scales.shape, (len(Tuning()),))
        and groups.shape == counts.shape == (len(counts),)
        and all(column.shape == (counts.sum(),) for column in (x, y, vx, vy, wait))
        and all((array > 0).all() for array in (scales, tuning, counts, len(GROUPS) - groups))
        and all((array >= 0).all() for array in (groups, wait))
    )
    if not sound:
        raise ValueError("its paths are damaged")
    paths = Paths(groups.repeat(counts), x + 1j * y, vx + 1j * vy, wait, (counts.cumsum() - 1).repeat(counts))
    return Site(own, scales, Tuning(*tuning.tolist()), paths, grid_of(paths))


def _decoded(stored: Any) -> tuple[Site, ...]:
    return tuple(map(_site, stored["sites"]))
