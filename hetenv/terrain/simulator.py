"""The simulator of flights over terrain."""

from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import spaces

from hetenv.core.entries import flat, space_of, spans
from hetenv.core.episodes import asked_number
from hetenv.core.simulator import Observation, Simulator
from hetenv.terrain import kernel, layout
from hetenv.terrain.elevation import Terrain
from hetenv.terrain.reward import Terms
from hetenv.terrain.settings import TerrainSettings
from hetenv.terrain.world import State, World, build_world, new_state


class TerrainSimulator(Simulator):
    """`count` flights over one terrain. `state` continues those of another simulator."""

    kernels, term_names = kernel.KERNELS, Terms._fields

    def __init__(
        self, terrain: Terrain, settings: TerrainSettings, count: int, repeat: int = 1, state: State | None = None
    ) -> None:
        self.terrain, self.settings = terrain, settings.over(terrain)
        self._attach(build_world(terrain, self.settings, state or new_state(self.settings, count, repeat)))
        if state is None:
            self._seed_by_chance()

    def _attach(self, world: World) -> None:
        super()._attach(world)
        self._begin_number = self.pinned.entry_point(kernel.begin, 0, 0)

    def _begin(self, index: int, number: int, options: Mapping[str, Any]) -> float:
        return self._begin_number(self.address, index, asked_number(options, ("scenario",), number))

    def _new_viewer(self) -> Any:
        from hetenv.terrain.viewer import Viewer

        return Viewer(self.world, self.terrain.label)

    def observation_space(self) -> spaces.Space:
        return space_of(self.settings.observation, self.settings.entries(), layout.state_entries(), layout.SCENE)

    def observer(self, which: int | slice) -> Callable[[], Observation]:
        if self.settings.observation != "scene":
            return self._flat_observer(which)
        scene, parts = flat(self.state.scene)[which], spans(layout.SCENE)
        return lambda: {name: scene[..., span].copy() for name, span in parts.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return TerrainSimulator, (self.terrain, self.settings, len(self.streams), self.state.repeat, self.state)
