"""Replanning situations with the wide search's answer: the manoeuvre network's training data, and its test."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from hetenv import cache
from hetenv.overflight.mission import RoadSettings
from hetenv.traffic.recording import Recording, Split
from hetenv.traffic.samples import TrafficError
from planners.sampling.guidance import Situation, network_inputs, wide_search
from planners.sampling.planner import SamplingPlanner

GUIDANCES = ("network", "geometry", "wide")
_EPISODES_PER_ROUTE = 4
_MOST_MISFITS = 50  # routes in a row that the traffic is too short for, before giving up
_BLIND_SHARE, _FROZEN_RISK = 0.2, 0.47  # of the flights, flown as `risk-blind` flies with this score


class ManeuverSamples(NamedTuple):
    """The network's inputs in many situations, and the manoeuvres that it should give."""

    history: np.ndarray
    nodes: np.ndarray
    geometric: np.ndarray  # (samples, 4): ΔT, ΔX, ΔY, ΔZ
    taught: np.ndarray  # the same, from the wide search


def _varied_task(random: np.random.Generator, recording: Recording) -> tuple[str, dict[str, Any]]:
    """Mostly the default missions, and some inspections whose route changes lane and height."""
    mission = random.choice(["Inspection", "own route", "Delivery", "Emergency"], p=[0.4, 0.3, 0.15, 0.15])
    if mission != "own route":
        return str(mission), {}
    half = min(part.left_edge - part.right_edge for part in recording.parts) / 2
    along = np.r_[0, np.cumsum(random.uniform(80, 125, 3))]
    heights = np.clip(random.uniform(75, 110) + random.normal(0, 4, 4), 55, 118)
    return "Inspection", {"waypoints": np.c_[along, random.uniform(-0.7, 0.7, 4) * half, heights].tolist()}


def situations(
    recordings: Sequence[Recording], split: Split, seed: int, varied: bool = True
) -> Iterator[tuple[SamplingPlanner, Situation]]:
    """Without end, from flights guided by geometry and by the wide search in turn, so as not to favour the network."""
    random, misfits = np.random.default_rng(seed), 0
    recordings = [RoadSettings(version=0).load_traffic(recording) for recording in recordings]
    while True:
        recording = recordings[int(random.integers(len(recordings)))]
        mission, settings = _varied_task(random, recording) if varied else ("Inspection", {})
        try:
            env = gymnasium.make(
                f"hetenv/{mission}-v1", version=0, traffic=recording, split=split, observation="scene", **settings
            )
        except TrafficError:
            if (misfits := misfits + 1) > _MOST_MISFITS:
                raise
            continue
        misfits = 0
        for episode in range(_EPISODES_PER_ROUTE):
            pilot = SamplingPlanner(
                env.get_wrapper_attr("settings"),
                guidance=("geometry", "wide")[episode % 2],
                frozen_risk=_FROZEN_RISK if random.random() < _BLIND_SHARE else None,
            )
            observation, ended = env.reset(seed=int(random.integers(2**62)))[0], False
            while not ended:
                replans, past = pilot.replans, pilot.past.copy()
                action = pilot.act(observation)
                if pilot.replans > replans and pilot.situation:
                    pilot.past, past = past, pilot.past  # as it was when the planner decided
                    yield pilot, pilot.situation
                    pilot.past = past
                observation, _, ended, _, _ = env.step(action)


def draw_samples(
    recordings: Sequence[Recording], split: Split, count: int, seed: int, progress: Callable[[int, int], None]
) -> ManeuverSamples:
    """`count` situations from a split of the recordings, each solved by a wide search. They are cached."""

    def build() -> cache.Entry:
        rows = []
        for pilot, situation in situations(recordings, split, seed):
            taught = (
                pilot.choice if pilot.settings.guidance == "wide" else wide_search(situation, pilot.mission.aircraft)
            )
            if taught and taught.admitted:
                rows.append((*network_inputs(situation, pilot.past), situation.geometric, taught.maneuver))
                progress(len(rows), count)
            if len(rows) == count:
                break
        return cache.Entry(
            {
                name: np.array(column, np.float32)
                for name, column in zip(ManeuverSamples._fields, zip(*rows, strict=True), strict=True)
            }
        )

    sources = [(recording.key, recording.parts) for recording in recordings]
    return ManeuverSamples(
        **cache.fetch(cache.digest(cache.code_digest(__name__), sources, split, count, seed), build).arrays
    )


class Trial(NamedTuple):
    """One way of guidance, over situations in which all three admit a candidate."""

    cost: float  # Eq. 19, the mean
    candidates: float
    replan_ms: float
    rmse: list[float]  # of its guess against the wide search: ΔT, ΔX, ΔY, ΔZ


def compare_guidance(
    recordings: Sequence[Recording], count: int, varied: bool, network: Path | None = None
) -> dict[str, Trial]:
    """On the test split."""
    rows: list[list[tuple[float, ...]]] = []
    flown: SamplingPlanner | None = None
    for pilot, situation in situations(recordings, "test", 1, varied):
        if pilot is not flown:
            own = {"frozen_risk": pilot.settings.frozen_risk, "network": network}
            flown, rivals = pilot, [SamplingPlanner(pilot.mission, guidance=name, **own) for name in GUIDANCES]
        row: list[tuple[float, ...]] = []
        for rival in rivals:
            rival.past, began = pilot.past, time.perf_counter()
            rival.replan(situation.scene)
            took, choice = time.perf_counter() - began, rival.choice
            assert choice is not None
            guess = choice.maneuver if rival.settings.guidance == "wide" else rival.guess(situation)
            row.append((choice.total, choice.candidates, 1e3 * took, *guess))
        if np.isfinite(row).all():
            rows.append(row)
        if len(rows) == count:
            break
    table = np.array(rows)[1:]  # the first loads the kernels
    errors = np.sqrt(((table[..., 3:] - table[:, -1:, 3:]) ** 2).mean(axis=0))
    cost, candidates, took = table[..., :3].mean(axis=0).T.tolist()
    return {name: Trial(cost[k], candidates[k], took[k], errors[k].tolist()) for k, name in enumerate(GUIDANCES)}
