"""Stable-Baselines3's `VecEnv` over hetenv's native vector environments."""

import time
from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np

from hetenv.extras import needs

with needs("learn"):
    from stable_baselines3.common.vec_env import VecEnv


class NativeVecEnv(VecEnv):
    """`NativeVecEnv("hetenv/Inspection-v1", 64, traffic=...)`; keyword arguments are those of `gym.make_vec`.

    Only the `infos` of environments whose episode has just ended hold anything: `terminal_observation`,
    `TimeLimit.truncated`, `is_success`, `outcome`, and `episode` as `VecMonitor` writes it, plus the sum of
    the costs, as `harm` or `exposure` after the setting `cost`. The
    step's costs and risk scores are the arrays `costs` and `risks`; `step_infos=True` puts them in every info, slowly.
    """

    def __init__(self, env_id: Any, num_envs: int, step_infos: bool = False, **kwargs: Any) -> None:
        self.envs: Any = gymnasium.make_vec(env_id, num_envs, "vector_entry_point", autoreset_mode="SameStep", **kwargs)
        super().__init__(num_envs, self.envs.single_observation_space, self.envs.single_action_space)
        self.step_infos, self._cost_name = step_infos, getattr(self.get_attr("settings", 0)[0], "cost", "exposure")
        self.costs, self.risks = np.zeros(num_envs), np.zeros(num_envs)
        self._returns, self._episode_costs, self._began = (
            np.zeros(num_envs),
            np.zeros(num_envs),
            np.zeros(num_envs, int),
        )
        self._steps, self._start_time = 0, time.time()
        self._infos: list[dict[str, Any]] = [{} for _ in range(num_envs)]
        self._actions: Any = None

    def reset(self) -> Any:
        if any(self._options):
            for index, options in enumerate(self._options):
                mask = np.arange(self.num_envs) == index
                observations, _ = self.envs.reset(seed=self._seeds, options={**options, "reset_mask": mask})
        else:
            observations, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._episode_costs[:], self._began[:] = 0, 0, self._steps
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, ended, _, info = self.envs.step(self._actions)
        self.costs, self.risks = info["cost"], info["risk"]
        if final := info.get("final_info"):
            self.costs, self.risks = (np.where(ended, final[key], info[key]) for key in ("cost", "risk"))
        self._steps += 1
        self._returns += rewards
        self._episode_costs += self.costs
        if self.step_infos:
            infos = [
                {"cost": cost, "risk": risk}
                for cost, risk in zip(self.costs.tolist(), self.risks.tolist(), strict=True)
            ]
        else:
            if any(self._infos):  # a wrapper wrote into them
                self._infos = [{} for _ in range(self.num_envs)]
            infos = self._infos.copy()
        for index in np.flatnonzero(ended).tolist() if final else ():
            infos[index] = self._ending(index, info["final_obs"][index], final)
        return observations, rewards.astype(np.float32), ended, infos

    def _ending(self, index: int, observation: Any, final: dict[str, np.ndarray]) -> dict[str, Any]:
        episode = {
            "r": self._returns.item(index),
            "l": self._steps - self._began.item(index),
            self._cost_name: self._episode_costs.item(index),
        }
        self._returns[index], self._episode_costs[index], self._began[index] = 0, 0, self._steps
        return {
            **{key: values.item(index) for key, values in final.items() if key[0] != "_"},
            "terminal_observation": observation,
            "TimeLimit.truncated": False,
            "episode": {**episode, "t": round(time.time() - self._start_time, 6)},
        }

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render() or [None] * self.num_envs

    def _each(self, indices: Any, value: Any) -> list[Any]:
        chosen: Iterable[int] = self._get_indices(indices)
        return [value for _ in chosen]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._each(indices, getattr(self.envs, attr_name))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"Settings are frozen, so {attr_name} cannot be set. Pass it when making the environment.")

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        raise AttributeError(
            f"There are no single environments to call {method_name} on. Use `.envs`, the whole batch."
        )

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return self._each(indices, wrapper_class.__name__ == "Monitor")  # it writes Monitor's `episode` itself
