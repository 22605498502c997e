"""The reference length of each terrain scenario. Its search takes longer than most flights, so it is kept."""

import contextlib
import json
from typing import Any

from hetenv import cache
from planners.terrain.astar import reference_length
from planners.terrain.routing import NoRouteError


def _line(scenario: int, length: float | None) -> str:
    return json.dumps([scenario, length, cache.digest(scenario, length)[:8]])


class References:
    """`scenes` has the `scene` observation. Runs and processes add to one cached file, a checksummed line each."""

    def __init__(self, scenes: Any) -> None:
        code = map(cache.code_digest, (__name__, type(scenes).__module__))
        key = cache.digest(*code, scenes.terrain.key, scenes.settings)
        self._scenes, self._path = scenes, cache.folder() / f"references-{key}.jsonl"
        self._lengths: dict[int, float | None] = {}
        with contextlib.suppress(OSError):
            for line in self._path.read_text(encoding="ascii", errors="replace").splitlines():
                with contextlib.suppress(ValueError, TypeError):
                    scenario, length, _ = json.loads(line)
                    if line == _line(scenario, length):
                        self._lengths[scenario] = length

    def __call__(self, scenario: int) -> float | None:
        """In metres; None where the search finds no way, as can be with a user's own route."""
        if scenario not in self._lengths:
            scenes, length = self._scenes, None
            with contextlib.suppress(NoRouteError):
                scene = scenes.reset(options={"scenario": scenario})[0]
                length = reference_length(scenes.settings, scenes.airspace, scene)
            self._lengths[scenario] = length
            with contextlib.suppress(OSError), self._path.open("a", encoding="ascii") as file:
                file.write(f"\n{_line(scenario, length)}")
        return self._lengths[scenario]
