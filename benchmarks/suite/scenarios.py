"""Which scenarios of each task are flown, and which of them are independent of each other."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.evaluation import outputs
from benchmarks.evaluation.blocks import Blocks
from benchmarks.evaluation.task import MAX_EPISODES, Task, suite
from benchmarks.reports.units import Labelled, over_traffic
from benchmarks.suite.tasks import DRAWS, FLIGHTS_PER_DRAW, SuiteTask, held_out_traffic
from hetenv import cache
from hetenv.traffic.recording import Recording, TrafficError


class PlacedTask(NamedTuple):
    """A task over one recording, with the scenarios that every agent flies."""

    design: SuiteTask
    task: Task  # under its name in the scores
    scenarios: list[int]
    units: Labelled  # per scenario; all tasks over one recording have the same

    @property
    def name(self) -> str:
        """Its name in the scores."""
        return self.task.name


def _numbers(design: SuiteTask, seed: int) -> range:
    """Each task has scenario numbers of its own, so that tasks over the same draws differ in their winds and starts."""
    return suite(MAX_EPISODES, seed)[int(cache.digest(design.name), 16) % (MAX_EPISODES // 2) :]


def _task(design: SuiteTask, recording: Recording, name: str, **settings: Any) -> Task:
    return dataclasses.replace(Task.of(design.env, recording, None, {**design.settings, **settings}), name=name)


def _units(placement: Any, scenarios: Sequence[int], blocks: Blocks, facts: dict[str, Any]) -> Labelled:
    frames = [placement.choose(number, {}).frame for number in scenarios]
    rows = [{"part": _part_at(placement, frame), "block": blocks.at(frame)} for frame in frames]
    return over_traffic(rows, facts)  # type: ignore[return-value]


def _part_at(placement: Any, frame: int) -> str:
    return str(next(part.name for part in placement.recording.parts if 0 <= frame - part.first_frame < part.frames))


def on_draws(design: SuiteTask, seed: int = 0, draws: int = DRAWS) -> PlacedTask:
    """A task of the suite with this `seed`. Every draw is flown `FLIGHTS_PER_DRAW` times."""
    task = _task(design, held_out_traffic(design, seed, draws), design.name, split="test")
    placement, flown, chosen = task.make("scene").placement, Counter[str](), {}
    for number in _numbers(design, seed):
        if flown[part := _part_at(placement, placement.choose(number, {}).frame)] < FLIGHTS_PER_DRAW:
            flown[part], chosen[number] = flown[part] + 1, part
        if len(chosen) == draws * FLIGHTS_PER_DRAW:
            return PlacedTask(design, task, list(chosen), Labelled(np.array(list(chosen.values())), "draws of traffic"))
    raise TrafficError(f"{design.name} fits into only {len(flown)} of its {draws} draws.")


def on_recording(
    designs: Sequence[SuiteTask], recording: Recording, seed: int, episodes: int
) -> tuple[list[PlacedTask], list[str]]:
    """The first of `designs` of each mission that suits a user's recording, and a sentence for each that is left out.

    Their units are those of the mission that needs the longest blocks.
    """
    outputs.note_inputs(recording.notes.get("files", ()))
    scenes, firsts = {part.scene for part in recording.parts}, dict[str, SuiteTask]()
    for design in designs:
        if design.scene in scenes:
            firsts.setdefault(design.mission, design)
    fitting, notes = (
        [],
        [] if firsts else [f"None of these tasks is flown over {recording.name}, by its kind of scene."],
    )
    for mission, design in firsts.items():
        try:
            task = _task(design, recording, f"{mission} over {recording.name}").held_out()
            fitting.append((design, task, task.make("scene").placement))
        except TrafficError as error:
            notes.append(f"{mission} over {recording.name} is left out. {error}")
    if not fitting:
        return [], notes
    # Blocks of the test split alone would not cover a mission that had to fall back on the whole recording.
    _, longest, its_placement = max(fitting, key=lambda each: (bool(each[1].split_note), Blocks.of(each[2]).seconds))
    blocks, facts, placed = Blocks.of(its_placement), longest.facts(), []
    for design, task, placement in fitting:
        scenarios = list(_numbers(design, seed)[:episodes])
        placed.append(PlacedTask(design, task, scenarios, _units(placement, scenarios, blocks, facts)))
        notes += [f"{task.name}: {task.split_note}"] if task.split_note else []
    return placed, notes + list(filter(None, [recording.missing_traffic]))
