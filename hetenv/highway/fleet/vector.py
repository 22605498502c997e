"""Many fleets as one vector environment, for a policy that all UAVs share."""

from collections.abc import Sequence
from typing import Any

from gymnasium.envs.registration import EnvSpec

from hetenv.highway.fleet.settings import settings_of_each
from hetenv.highway.fleet.simulator import FleetSimulator
from hetenv.overflight.env import RoadVectorEnv
from hetenv.traffic.recording import Selection
from hetenv.traffic.sources import Source

SPEC = EnvSpec("hetenv/Fleet-v1", vector_entry_point=f"{__name__}:FleetVectorEnv")  # for `gym.make_vec`


class FleetVectorEnv(RoadVectorEnv):
    """Each of `num_envs` is one UAV. Until the rest of its fleet is done, a finished one ends anew on every step."""

    def _new_simulator(
        self,
        count: int,
        repeat: int,
        traffic: Source | None = None,
        select: Selection = None,
        mission: str | Sequence[str] = "inspection",
        **settings: Any,
    ) -> FleetSimulator:
        each = settings_of_each(mission, settings)
        return FleetSimulator(each[0].load_traffic(traffic, select), each, count, repeat)
