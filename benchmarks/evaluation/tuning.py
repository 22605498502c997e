"""Tune `fixed-offset` on a task's training split: fly each profile through the same scenarios, and fit its cost."""

from typing import Any

import gymnasium
import numpy as np

from benchmarks.evaluation.task import Task
from hetenv import cache
from hetenv.core.episodes import FLYING, SUCCESS
from hetenv.core.vector import one_of
from hetenv.traffic.recording import DT
from hetenv.traffic.samples import TrafficError
from planners.mpc.fixed import FlightProfile, circumstances, flight_path, profiles
from planners.scene import Scene
from planners.steering import to_action

_SCENARIOS = 300


def _costs(envs: Any, profile: FlightProfile) -> tuple[np.ndarray, list[Scene]]:
    """Infinite where the mission failed."""
    observations, _ = envs.reset(seed=0)
    scenes = [Scene.of(one_of(observations, index)) for index in range(envs.num_envs)]
    paths = [flight_path(scene, profile, envs.settings) for scene in scenes]
    velocities = np.zeros((max(map(len, paths)), envs.num_envs, 3))
    for index, points in enumerate(paths):
        velocities[: len(points) - 1, index] = np.diff(points, axis=0) / DT
    costs = np.full(envs.num_envs, np.inf)
    flights = envs.flight_states
    flying = np.ones(envs.num_envs, bool)
    for actions in to_action(velocities, envs.settings.aircraft):
        envs.step(actions)
        np.copyto(costs, flights[envs.settings.cost], where=flying & (flights["outcome"] == SUCCESS))
        flying &= flights["outcome"] == FLYING
    return costs, scenes


def tuned_profiles(task: Task) -> list[Any] | None:
    """The setting `tuned`; None if the training split is too short for the mission, or if there is no road."""
    if task.make().settings.scene != "road":
        return None
    settings = {**task.settings, "split": "train", "observation": "scene", "scene_vehicles": 1}
    try:
        envs: Any = gymnasium.make_vec(task.spec, _SCENARIOS, traffic=task.source, **settings)
    except TrafficError:
        return None

    def build() -> cache.Entry:
        fits = []
        for profile in profiles(envs.settings.goal(0, envs.settings.road_in(task.source.parts[0]))):
            costs, scenes = _costs(envs, profile)
            if np.isfinite(costs).all():
                coefficients = np.linalg.lstsq(np.array(list(map(circumstances, scenes))), costs, rcond=1e-6)[0]
                fits.append([profile, coefficients.round(6).tolist()])
        return cache.Entry({}, fits)

    if not task.is_known:
        return list(build().facts) or None
    sources = (
        task.env_id,
        task.source.key,
        task.source.parts,
        envs.settings.model_dump_json(),
        envs.models_checksum,
        task.plugins,
    )
    return list(cache.fetch(cache.digest(cache.code_digest(__name__), *sources), build).facts) or None
