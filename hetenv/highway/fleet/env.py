"""A fleet as a PettingZoo environment."""

import dataclasses
import numbers
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from hetenv.core.checks import action_space, checked_actions, checked_render_mode
from hetenv.core.episodes import ending
from hetenv.core.simulator import BoundEnv
from hetenv.core.vector import one_of
from hetenv.highway.fleet.settings import FleetInspection, FleetSettings, settings_of_each
from hetenv.highway.fleet.simulator import FleetSimulator
from hetenv.highway.fleet.state import STATE, fleet_state
from hetenv.overflight.env import METADATA, OverTraffic, RoadEnv
from hetenv.overflight.scenarios import OPTIONS
from hetenv.settings import document, unknown
from hetenv.traffic.recording import Selection
from hetenv.traffic.sources import DEFAULT, Source


@dataclasses.dataclass(frozen=True)
class AgentView(OverTraffic):
    """One UAV's share of a fleet: what its agent is built with, in place of an environment of its own."""

    settings: FleetSettings
    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    simulator: FleetSimulator
    index: int
    spec = None

    @property
    def unwrapped(self) -> "AgentView":
        """Itself, as of a Gymnasium environment."""
        return self

    flight_states = BoundEnv.flight_states


class FleetEnv(OverTraffic, BoundEnv, ParallelEnv):
    """`uavs` UAVs, named `uav_0` and on, fly the road missions at once. Each is as described below, and more.

    `mission`: `inspection`, `delivery`, `emergency`, `mixed`, or a list that the UAVs take in turn.
    Observation: that of a UAV alone, then its mission and its nearest neighbours.
    Reward: less `separation_weight` per second nearer than `separation` to another UAV.
    `info["separation_losses"]`: how often that has begun so far.
    End: also a collision, for both UAVs. A UAV whose flight is over leaves the airspace.
    """

    metadata = {**METADATA, "name": "hetenv/Fleet-v1", "is_parallelizable": True}  # noqa: RUF012
    _bound_names = ("_step", "_observations")

    def __init__(
        self,
        uavs: int = 4,
        mission: str | Sequence[str] = "inspection",
        traffic: Source = DEFAULT,
        select: Selection = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        each = settings_of_each(mission, {"uavs": uavs, **settings})
        self.settings, self.render_mode = each[0], checked_render_mode(render_mode)
        self.simulator = FleetSimulator(each[0].load_traffic(traffic, select), each, len(each))
        self.metadata = self.metadata | {"name": f"hetenv/Fleet-v{self.settings.version}"}
        self.possible_agents: list[str] = [f"uav_{index}" for index in range(len(each))]
        self.agents: list[str] = []
        self.observation_spaces = {name: self.simulator.observation_space() for name in self.possible_agents}
        self.action_spaces = {name: action_space() for name in self.possible_agents}
        width = len(STATE) + self.simulator.state.vector.shape[1]
        self.state_space = gymnasium.spaces.Box(-1, 1, (len(each) * width,), np.float32)
        self._flying: list[int] = []
        self._bind()

    def _bind(self) -> None:
        self._step = self.simulator.pinned.entry_point(self.simulator.kernels.step, 0)
        self._observations = self.simulator.observer(slice(None))

    @property
    def missions(self) -> Sequence[FleetSettings]:
        """The mission of each UAV."""
        return self.simulator.each

    @property
    def agent_views(self) -> dict[str, AgentView]:
        """Per UAV, what `planners.make` builds its agent with."""
        return {
            name: AgentView(settings, self.observation_space(name), self.action_space(name), self.simulator, index)
            for index, (name, settings) in enumerate(zip(self.possible_agents, self.simulator.each, strict=True))
        }

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        """`options` are those of `RoadEnv`, and place the first UAV. PettingZoo has unknown ones ignored."""
        if seed is not None and (not isinstance(seed, numbers.Integral) or seed < 0):
            raise ValueError(f"seed must be a whole number of 0 or more, not {seed!r}.")
        known = {name: value for name, value in (options or {}).items() if name in OPTIONS}
        for name in (options or {}).keys() - known.keys():
            warnings.warn(unknown("reset option", name, OPTIONS), stacklevel=2)
        self.simulator.reset(0, None if seed is None else int(seed), known)
        self.agents, self._flying = self.possible_agents.copy(), list(range(len(self.possible_agents)))
        observations, _, _, _, infos = self._report()
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        self.simulator.state.actions[self._flying] = self._checked(actions)
        self._step(self.simulator.address, 0)
        return self._report()

    def _checked(self, actions: Mapping[str, Any]) -> np.ndarray:
        if not self._flying:
            raise gymnasium.error.ResetNeeded("Call reset() before step(), and again once no UAV is left.")
        if not isinstance(actions, Mapping):
            raise ValueError(f"The actions must be a dict from each of {', '.join(self.agents)} to its action.")
        if len(actions) != len(self.agents) or not all(map(actions.__contains__, self.agents)):
            for name in actions.keys() - self.action_spaces.keys():  # those of finished UAVs are ignored
                raise ValueError(unknown("agent", name, self.agents))
            if missing := [name for name in self.agents if name not in actions]:
                raise ValueError(f"The action of {', '.join(missing)} is missing.")
        try:
            return checked_actions([actions[name] for name in self.agents], (len(self.agents), 3))
        except ValueError:
            for name in self.agents:
                _checked_action(name, actions[name])
            raise

    def _report(self) -> tuple[dict[str, Any], ...]:
        state, batch, names = self.simulator.state, self._observations(), self.agents
        results, losses = state.results.tolist(), state.flights["separation_losses"].tolist()
        terms = self.simulator.take_terms() if self.settings.reward_terms else {}
        observations, rewards, ended, infos = {}, {}, {}, {}
        for name, index in zip(names, self._flying, strict=True):
            rewards[name], cost, risk, outcome = results[index]
            observations[name] = one_of(batch, index)
            ended[name] = outcome != 0
            infos[name] = {"cost": cost, "risk": risk}
            if len(results) > 1:
                infos[name]["separation_losses"] = losses[index]
            if terms:
                infos[name] |= {key: term.item(index) for key, term in terms.items()}
            if outcome:
                infos[name] |= ending(outcome)
        if any(ended.values()):
            self._flying = [index for index in self._flying if not results[index][-1]]
            self.agents = [self.possible_agents[index] for index in self._flying]
        return observations, rewards, ended, dict.fromkeys(names, False), infos

    def state(self) -> np.ndarray:
        """For centralised critics. Per UAV: the entries of `STATE`, then its flat observation without neighbours."""
        return fleet_state(self.simulator.road)

    def render(self) -> Any:
        return None if self.render_mode is None else self.draw()


document(FleetEnv, FleetInspection, RoadEnv.__doc__)


def _checked_action(name: str, action: Any) -> None:
    try:
        checked_actions(action, (3,))
    except ValueError as problem:
        raise ValueError(f"{name}: {problem}") from None


class FleetAecEnv(parallel_to_aec_wrapper):
    """The same, with the UAVs taking turns. They move once all have acted."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(FleetEnv(*arguments, **keywords))

    def step(self, action: Any) -> None:
        if not self.terminations[self.agent_selection]:
            _checked_action(self.agent_selection, action)  # now, while refusing it still changes nothing
        super().step(action)
