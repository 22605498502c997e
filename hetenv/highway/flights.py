"""A world with some number of flights in it: what the single and the vector environment share."""

import copy
import operator
import secrets
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import error, spaces

from hetenv import cache
from hetenv.compiled import Pinned
from hetenv.highway import kernel, layout
from hetenv.highway.scenarios import Placement, Scenario
from hetenv.highway.settings import RoadSettings
from hetenv.highway.world import OUTCOMES, UNSTARTED, State, World, build_world, fall_of, new_state, with_state
from hetenv.numerics import GOLDEN
from hetenv.traffic import models
from hetenv.traffic.recording import DT, Recording

if TYPE_CHECKING:
    from hetenv.highway.viewer import Viewer

Observation = Any  # an array, or a dict of them
METADATA = {"render_modes": ["rgb_array"], "render_fps": round(1 / DT)}


def action_space() -> spaces.Box:
    return spaces.Box(-1, 1, (3,), np.float32)


def checked_render_mode(render_mode: str | None) -> str | None:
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


def ending(outcome: int) -> dict[str, Any]:
    """What `info` gains at the end of a flight."""
    return {"is_success": OUTCOMES[outcome] == "success", "outcome": OUTCOMES[outcome]}


class Flights:
    def __init__(self, recording: Recording, settings: RoadSettings, count: int, state: State | None = None) -> None:
        self.recording, self.settings = recording, settings
        self.placement = Placement(recording, settings, fall_of(settings))
        self._attach(build_world(recording, settings, self.placement, state or new_state(settings, count)))
        if state is None:
            self.state.flights["stream"] = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)

    def _attach(self, world: World) -> None:
        self.world, self.state, self.pinned = world, world.state, Pinned(world)
        self.address, self.streams = self.pinned.address, world.state.flights["stream"]
        self._begin = self.pinned.entry_point(kernel.begin, 0, Scenario(0, 0, 0.0, 0, 0.0, 0.0))
        self._begin_next = self.pinned.entry_point(kernel.begin_next, 0)
        self._upcoming = self.pinned.entry_point(kernel.upcoming, 0)
        self._viewer: Viewer | None = None

    def reset(self, index: int, seed: int | None, options: Mapping[str, Any] | None) -> float:
        """Start the flight's next episode and return its risk score. Bad options change nothing."""
        stream = self.streams[index]
        if seed is not None:
            self.streams[index] = seed * 0xD1342543DE82EF95 % 2**64  # so that no two seeds' episodes line up
        if not options:
            return self._begin_next(self.address, index)
        try:
            scenario = self.placement.choose(self._upcoming(self.address, index), options)
        except Exception:
            self.streams[index] = stream
            raise
        self.streams[index : index + 1] += GOLDEN
        return self._begin(self.address, index, scenario)

    def observer(self, which: int | slice) -> Callable[[], Observation]:
        """A function that returns a fresh copy of the observation of one flight, or of a batch."""
        state = self.state
        vector = state.vector[which]
        if self.settings.observation == "vector":
            return vector.copy
        if self.settings.observation == "grid":
            grid = state.grid.reshape(-1, layout.GRID_SIDE, layout.GRID_SIDE, 1)[which]
            return lambda: {"grid": grid.copy(), "state": vector.copy()}
        count = len(state.flights)
        own, vehicles = state.scene.view(np.float32).reshape(count, -1)[which], state.vehicles.reshape(count, -1)[which]
        tables = (layout.spans(layout.SCENE_STATE), layout.spans(layout.scene_vehicle_entries(self.settings)))
        split_own, split_vehicles = (
            operator.itemgetter(*(span if own.ndim == 1 else (which, span) for span in table.values()))
            for table in tables
        )

        def scene() -> dict[str, np.ndarray]:
            # Spelled out, because a literal builds twice as fast as `dict(zip(...))`.
            uav, wind, clock, route, fence, road, counts = split_own(own.copy())
            ids, x, y, vx, vy, length, width, behaviour, style = split_vehicles(vehicles.copy())
            return {
                "uav": uav,
                "wind": wind,
                "clock": clock,
                "route": route,
                "fence": fence,
                "road": road,
                "counts": counts,
                "vehicle_id": ids,
                "vehicle_x": x,
                "vehicle_y": y,
                "vehicle_vx": vx,
                "vehicle_vy": vy,
                "vehicle_length": length,
                "vehicle_width": width,
                "vehicle_behaviour": behaviour,
                "vehicle_style": style,
            }

        return scene

    @property
    def models_checksum(self) -> str:
        """Of the fitted models and the rule base in use."""
        return cache.digest(models.checksum(self.settings.model), *self.world.sensing.rules)

    @property
    def viewer(self) -> "Viewer":
        if (self.state.flights["outcome"] == UNSTARTED).any():
            raise error.ResetNeeded("Call reset() before render().")
        if self._viewer is None:
            from hetenv.highway.viewer import Viewer

            self._viewer = Viewer(self.pinned, self.recording.label)
        return self._viewer

    def __deepcopy__(self, memo: dict[int, Any]) -> "Flights":
        twin = object.__new__(Flights)
        twin.recording, twin.settings, twin.placement = self.recording, self.settings, self.placement
        twin._attach(with_state(self.world, copy.deepcopy(self.state, memo)))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return Flights, (self.recording, self.settings, len(self.state.flights), self.state)
