"""The simulator of all missions over traffic."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from hetenv import cache
from hetenv.core.entries import flat, space_of, spans
from hetenv.core.simulator import Observation, Simulator
from hetenv.forecasting import models
from hetenv.forecasting.history import Tracks
from hetenv.overflight import batch, kernel, layout
from hetenv.overflight.mission import Mission
from hetenv.overflight.reward import Terms
from hetenv.overflight.scenarios import Placement, Scenario
from hetenv.overflight.world import State, World, build_world, new_state
from hetenv.risk.ground import GroundMap
from hetenv.risk.mapping import static_map
from hetenv.traffic.recording import Recording
from hetenv.traffic.sensors import through_sensors


class RoadSimulator(Simulator):
    """`count` flights of one mission over one recording. `state` continues those of another simulator."""

    kernels = batch.KERNELS
    term_names = Terms._fields[: Terms._fields.index("separation")]
    _begin_kernel: Any = staticmethod(kernel.begin)

    def __init__(
        self, recording: Recording, settings: Mission, count: int, repeat: int = 1, state: State | None = None
    ) -> None:
        self.recording, self.settings = recording, settings
        self.placement = Placement(recording, settings, settings.fall_table())
        starts = self.placement.starts
        self._attach(build_world(recording, [settings], starts, state or new_state(settings, count, repeat)))
        if state is None:
            self._seed_by_chance()

    def _attach(self, world: Any) -> None:
        super()._attach(world)
        self._begin_scenario = self.pinned.entry_point(self._begin_kernel, 0, Scenario(0, 0, 0.0, 0, 0.0, 0.0))

    @property
    def road(self) -> World:
        """The world of the single flights."""
        return self.world

    @functools.cached_property
    def tracks(self) -> Tracks:
        """The recording as the sensors give it, for cutting histories from."""
        sensed = through_sensors(self.recording, self.settings.position_noise, self.settings.miss_rate)
        return Tracks(sensed, self.road.traffic.style)

    def _begin(self, index: int, number: int, options: Mapping[str, Any]) -> float:
        return self._begin_scenario(self.address, index, self.placement.choose(number, options))

    def _new_viewer(self) -> Any:
        from hetenv.overflight.scene_viewer import SceneViewer
        from hetenv.overflight.viewer import Viewer

        if self.settings.scene == "urban":
            return SceneViewer(self.road, self.recording, self.settings)
        return Viewer(self.road, self.recording.label)

    def observation_space(self) -> spaces.Space:
        own, flat_entries = self.settings, layout.flat_entries(self.settings)
        return space_of(own.observation, flat_entries, flat_entries, layout.scene_entries(own))

    def observer(self, which: int | slice) -> Callable[[], Observation]:
        if self.settings.observation != "scene":
            return self._flat_observer(which)
        own, vehicles = flat(self.state.scene)[which], flat(self.state.vehicles)[which]
        state_spans = spans([*layout.SCENE_STATE, *layout.SCENE_GROUND])
        vehicle_spans = spans(layout.scene_vehicle_entries(self.settings))
        kinds = vehicle_spans.pop("vehicle_kind", None)
        ground_spans = {entry.name: state_spans.pop(entry.name) for entry in layout.SCENE_GROUND}
        split_own, split_vehicles, split_ground = (
            operator.itemgetter(*(span if own.ndim == 1 else (which, span) for span in table.values()))
            for table in (state_spans, vehicle_spans, ground_spans)
        )

        def scene() -> dict[str, np.ndarray]:
            # Spelled out, because a literal builds twice as fast as `dict(zip(...))`.
            state, slots = own.copy(), vehicles.copy()
            uav, wind, clock, route, fence, road, counts = split_own(state)
            ids, x, y, vx, vy, length, width, behaviour, style = split_vehicles(slots)
            keys = {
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
            if kinds:
                keys["ground_people"], keys["ground_oncoming"], keys["unfilmed"], keys["site"] = split_ground(state)
                keys["vehicle_kind"] = slots[..., kinds]
            return keys

        return scene

    @functools.cached_property
    def ground_map(self) -> GroundMap:
        """The static map that agents may read."""
        return static_map(self.recording, self.settings, self.road.strike_model.ground.raster)

    @property
    def models_checksum(self) -> str:
        """Of the fitted models and the risk model in use."""
        own_map = [cache.file_digest(self.settings.ground_map)] if self.settings.ground_map else []
        rules, table = self.road.sensing.risk_model
        return cache.digest(
            models.checksum(self.settings.model), *rules, *(table if table.values.size else ()), *own_map
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return RoadSimulator, (self.recording, self.settings, len(self.streams), self.state.repeat, self.state)
