"""The simulator of fleets over one recording."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from hetenv.core.entries import unit_box, with_state
from hetenv.core.simulator import Observation
from hetenv.highway.fleet import kernel
from hetenv.highway.fleet.settings import FleetSettings
from hetenv.highway.fleet.world import Fleet, build_fleet, distinct
from hetenv.overflight import layout
from hetenv.overflight.reward import Terms
from hetenv.overflight.scenarios import Placement
from hetenv.overflight.simulator import RoadSimulator
from hetenv.overflight.world import State, World, build_world, new_state
from hetenv.traffic.recording import Recording


class FleetSimulator(RoadSimulator):
    """`each` holds the settings of every UAV of a fleet, and `count` is the UAVs of all fleets."""

    kernels, _begin_kernel = kernel.KERNELS, staticmethod(kernel.begin)
    term_names = Terms._fields

    def __init__(
        self,
        recording: Recording,
        each: Sequence[FleetSettings],
        count: int,
        repeat: int = 1,
        state: State | None = None,
    ) -> None:
        if count % len(each):
            raise ValueError(f"num_envs counts UAVs, so it must be a multiple of uavs={len(each)}, not {count}.")
        self.recording, self.each, self.settings, missions = recording, each, each[0], distinct(each)
        self.placement = Placement(recording, each[0], each[0].fall_table(), missions[1:])
        others = sum(entry.size for entry in each[0].fleet_entries())
        road = build_world(
            recording, missions, self.placement.starts, state or new_state(each[0], count, repeat, others)
        )
        self._attach(build_fleet(road, each, self.placement))
        if state is None:
            self._seed_by_chance()

    @property
    def road(self) -> World:
        return self.world.road

    def _with_state(self, state: State) -> Fleet:
        return self.world._replace(road=with_state(self.road, state))

    def _new_viewer(self) -> Any:
        from hetenv.overflight.viewer import Viewer

        return Viewer(self.road, self.recording.label, len(self.each))

    def reset(self, index: int, seed: int | None, options: Mapping[str, Any] | None) -> float:
        """A fleet's first UAV starts them all."""
        return 0.0 if index % len(self.each) else super().reset(index, seed, options)

    def observation_space(self) -> spaces.Space:
        alone: Any = super().observation_space()
        if not (others := self.settings.fleet_entries()):
            return alone
        if self.settings.observation == "vector":
            return unit_box(self.settings.entries())
        if self.settings.observation == "grid":
            return spaces.Dict({**alone, "state": unit_box([*layout.flat_entries(self.settings), *others])})
        return spaces.Dict({**alone, "company": spaces.Box(-1e3, 1e3, self.state.neighbours.shape[1:], np.float32)})

    def observer(self, which: int | slice) -> Callable[[], Observation]:
        alone, vector, others = super().observer(which), self.state.vector[which], self.state.neighbours[which]
        if not others.size:
            return alone
        if self.settings.observation == "vector":
            return lambda: np.concatenate((vector, others), axis=-1)
        if self.settings.observation == "grid":
            return lambda: alone() | {"state": np.concatenate((vector, others), axis=-1)}
        return lambda: alone() | {"company": others.copy()}

    def __reduce__(self) -> tuple[Any, ...]:
        return FleetSimulator, (self.recording, self.each, len(self.streams), self.state.repeat, self.state)
