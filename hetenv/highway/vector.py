"""The road missions as native Gymnasium vector environments."""

from typing import Any, ClassVar

from gymnasium.vector import AutoresetMode

from hetenv.core.vector import BatchEnv
from hetenv.highway.env import METADATA
from hetenv.highway.settings import DeliverySettings, EmergencySettings, InspectionSettings, RoadSettings
from hetenv.overflight.simulator import RoadSimulator
from hetenv.traffic.recording import Selection
from hetenv.traffic.sources import DEFAULT, Source, load_traffic


class RoadVectorEnv(BatchEnv):
    metadata: dict[str, Any] = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    settings_class: ClassVar[type[RoadSettings]]

    def _new_simulator(
        self, count: int, repeat: int, traffic: Source = DEFAULT, select: Selection = None, **settings: Any
    ) -> RoadSimulator:
        checked = self.settings_class(**settings)
        return RoadSimulator(load_traffic(traffic, select), checked, count, repeat)


class InspectionVectorEnv(RoadVectorEnv):
    settings_class = InspectionSettings


class DeliveryVectorEnv(RoadVectorEnv):
    settings_class = DeliverySettings


class EmergencyVectorEnv(RoadVectorEnv):
    settings_class = EmergencySettings
