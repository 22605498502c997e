"""The road missions as Gymnasium environments."""

from typing import Any, ClassVar

from hetenv.core.single import SingleEnv
from hetenv.highway.settings import DeliverySettings, EmergencySettings, InspectionSettings, RoadSettings
from hetenv.overflight.simulator import RoadSimulator
from hetenv.traffic.recording import DT, Recording, Selection
from hetenv.traffic.sources import DEFAULT, Source, load_traffic

METADATA = {"render_modes": ["rgb_array"], "render_fps": round(1 / DT)}


class RoadEnv(SingleEnv):
    """A UAV flies a mission over replayed traffic, in steps of 0.1 s.

    Action: the commanded velocity in x, y and z, as shares of the top speed and climb rate; clipped to [−1, 1].
    Observation: see `hetenv.overflight.layout`.
    Reward: progress and success, less weighted cost, roughness and pushing at the fence.
    `info["cost"]`: the chance of striking a vehicle if power failed now, times the step; its sum is the exposure.
    `info["risk"]`: the fuzzy score.
    End: success or the deadline. Both terminate, since the time left is observed; nothing truncates.
    Reset options: `scenario` (a number), `start_time` (s), `start_x` (m) and `wind` (x and y, m/s).
    """

    metadata = dict(METADATA)  # noqa: RUF012
    settings_class: ClassVar[type[RoadSettings]]

    def __init__(
        self, traffic: Source = DEFAULT, select: Selection = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        checked = self.settings_class(**settings)
        super().__init__(RoadSimulator(load_traffic(traffic, select), checked, 1), render_mode)

    @property
    def recording(self) -> Recording:
        return self.simulator.recording


class InspectionEnv(RoadEnv):
    """Fly along the road, above its carriageway, through gates that span it."""

    settings_class = InspectionSettings


class DeliveryEnv(RoadEnv):
    """Fly from beside the road to a point on its other side."""

    settings_class = DeliverySettings


class EmergencyEnv(RoadEnv):
    """Reach an incident on the road, and keep it in view from above the carriageway."""

    settings_class = EmergencySettings
