"""One agent per UAV of a fleet, as a single agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hetenv.highway.fleet.radio import Radio


class Team:
    """Joins `members`, an agent for each UAV of the environment `fleet`, by the UAV's name.

    A member whose `cooperates` is true shares the fleet's radio: at the start of each episode, before anyone acts,
    its `connect(radio, observation)` is called with its `Transceiver` and its first observation.
    """

    def __init__(self, members: Mapping[str, Any], fleet: Any) -> None:
        self.members, self._fleet = dict(members), fleet.unwrapped
        self.observation = getattr(next(iter(self.members.values())), "observation", None)
        self.reset()

    def reset(self) -> None:
        """Make all members forget the last episode."""
        self._radio: Radio | None = None
        self._flying: list[str] = []
        for member in self.members.values():
            if hasattr(member, "reset"):
                member.reset()

    @property
    def plans(self) -> list[np.ndarray]:
        """The plans of those still flying that have one."""
        plans = (getattr(self.members[name], "plan", None) for name in self._flying)
        return [plan for plan in plans if plan is not None]

    def act(self, observations: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The action of each UAV that has an observation. Call it once per step: it is the radio's clock."""
        if self._radio is None:
            self._radio = self._connected_radio(observations)
        else:
            self._radio.step()
        for name in self._flying:
            if name not in observations:  # its flight is over
                self._radio.transceiver(name).send(None)
        self._flying = list(observations)
        return {name: self.members[name].act(observation) for name, observation in observations.items()}

    def _connected_radio(self, observations: Mapping[str, Any]) -> Radio:
        fleet = self._fleet
        radio = Radio(fleet.possible_agents, fleet.settings, int(fleet.flight_states["scenario"][0]))
        for name, observation in observations.items():
            if getattr(self.members[name], "cooperates", False):
                self.members[name].connect(radio.transceiver(name), observation)
        return radio
