"""One agent per UAV, as one agent for the fleet."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hetenv.traffic.recording import DT
from planners.cooperation import Radio


class Team:
    """`act` maps the observations of the UAVs to their actions. Planners with `cooperates` share a radio."""

    def __init__(self, members: Mapping[str, Any], separation: float) -> None:
        self.members, self._separation = dict(members), separation
        self.observation = getattr(next(iter(self.members.values())), "observation", None)
        self._talking = [name for name, member in self.members.items() if getattr(member, "cooperates", False)]
        self.reset()

    def reset(self) -> None:
        """Make all members forget the last episode."""
        self._radio = Radio(len(self._talking), self._separation)
        self._flying: list[str] | None = None
        for member in self.members.values():
            if hasattr(member, "reset"):
                member.reset()

    @property
    def plans(self) -> list[np.ndarray]:
        """Those of the members in flight that have one, each (points, 3) m."""
        plans = (getattr(self.members[name], "plan", None) for name in self._flying or ())
        return [plan for plan in plans if plan is not None]

    def act(self, observations: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The action of each UAV that has an observation."""
        for uav, name in enumerate(self._talking if len(self._talking) > 1 else ()):
            if name not in observations:
                self._radio.sign_off(uav)
            elif self._flying is None:  # until it has planned, a UAV is taken to fly straight on
                place, velocity, _ = observations[name]["uav"].reshape(3, 3)
                self._radio.announce(uav, 0, np.array([place, place + velocity * DT]), ends_mission=False)
                self.members[name].link = (self._radio, uav)
        self._flying = list(observations)
        return {name: self.members[name].act(observation) for name, observation in observations.items()}
