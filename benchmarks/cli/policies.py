"""`hetenv train ppo`, and the other algorithms that learn a policy."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.cli import options as shared

# With their default steps.
ALGORITHMS = {"ppo": 20_000_000, "sac": 3_000_000, "td3": 3_000_000, "ddpg": 3_000_000, "pgd": 8_000_000}
_NEAR_ENOUGH = 1.1  # times the limit on cost, up to which it counts as reached


def _own_settings(algorithm: str, pairs: list[str]) -> dict[str, Any]:
    from benchmarks.training.pgd.settings import PAPER
    from hetenv.settings import assignments

    if pairs and algorithm != "pgd":
        raise ValueError(
            "--learner is for pgd. For other settings of Stable-Baselines3, see examples/stable_baselines.py."
        )
    return (PAPER if "paper" in pairs else {}) | assignments(pair for pair in pairs if pair != "paper")


def command(algorithm: str) -> Callable[..., None]:
    """The command `hetenv train ALGORITHM`, for one of `ALGORITHMS`."""

    def train(
        env: shared.Env = "Terrain" if algorithm == "pgd" else None,
        traffic: shared.Recordings = None,
        terrain: shared.Terrains = None,
        select: shared.Select = None,
        uavs: shared.Uavs = None,
        varied: Annotated[
            int | None,
            typer.Option(min=1, max=128, help="Train on so many random roads, winds, aircraft and sensors."),
        ] = None,
        out: Annotated[Path, typer.Option(help="The policy; its curves go beside it.")] = Path(f"{algorithm}.onnx"),
        steps: Annotated[int | None, typer.Option(min=1, help=f"By default {ALGORITHMS[algorithm]:,}.")] = None,
        minutes: Annotated[float | None, typer.Option(min=0.01, help="Train for this processor time instead.")] = None,
        cost_limit: Annotated[
            float | None, typer.Option(min=1e-6, help="Mean cost of an episode to stay under.")
        ] = None,
        seed: Annotated[int, typer.Option(min=0, max=2**30)] = 0,
        learner: Annotated[
            list[str] | None,
            typer.Option(
                metavar="NAME=VALUE", help="A setting of PGD, or `paper` for the paper's.", hidden=algorithm != "pgd"
            ),
        ] = None,
        device: shared.Device = "cpu",
        overwrite: shared.Overwrite = False,
        settings: shared.Settings = None,
        columns: shared.Columns = None,
        units: shared.Units = None,
        options: shared.Options = None,
    ) -> None:
        from benchmarks.evaluation.environments import default_traffic
        from benchmarks.evaluation.task import Task
        from benchmarks.training import trainer
        from benchmarks.training.setup import TrainingSetup
        from benchmarks.training.varied import varied_tasks
        from hetenv.settings import merged

        if out.suffix != ".onnx":
            raise ValueError(f"--out must end in .onnx, not {out.name!r}.")
        chosen = shared.settings_of(settings, uavs=uavs)
        if varied:
            if traffic or select or columns or units or options or shared.is_over_terrain(env, terrain):
                raise ValueError(
                    "--varied simulates its own traffic, so it takes no recording, terrain or their options."
                )
            tasks, named = varied_tasks(env, varied, seed, chosen), f"--varied {varied}"
        elif shared.is_over_terrain(env, terrain):
            shared.refuse_for_terrain(column=columns, unit=units)
            maps = [shared.terrain_of(name, options) for name in terrain or ("canyon", "suburb")]
            tasks = [
                Task.of(env, traffic[0] if traffic else None, select, merged({"terrain": one}, chosen)) for one in maps
            ]
            named = " ".join(f"--terrain {one.name}" for one in maps)
        elif traffic:
            recordings, named = shared.recordings_of(traffic, select, columns, units, options)
            tasks = [Task.of(env, recording, None, chosen) for recording in recordings]
        else:
            usual = shared.recording_of(default_traffic(env, chosen), select, columns, units, options)
            tasks = [Task.of(env, usual, None, chosen)]
            named = f"--traffic {usual.name}" + f"@{select}" * bool(select) if len(usual.truth.x) else ""
        setup = TrainingSetup.of(tasks, limited=bool(cost_limit), varied=bool(varied))
        plan = trainer.Plan(
            algorithm,
            steps or (None if minutes else ALGORITHMS[algorithm]),
            minutes,
            seed,
            cost_limit,
            _own_settings(algorithm, learner or []),
        )
        shown = Path(env).name if env and ".py:" in env else env  # a policy's file names no folder
        given = {"env": shown, "uavs": uavs, "steps": steps, "minutes": minutes, "cost-limit": cost_limit, "seed": seed}
        words = [f"--{name} {value}" for name, value in given.items() if value is not None]
        words += [f"--learner {pair}" for pair in learner or ()] + [
            f"--set {pair}" for pair in settings or () if "/" not in pair
        ]
        line = " ".join(filter(None, [f"hetenv train {algorithm}", named, *words]))
        with shared.progress_bar("Training") as progress:
            trained = trainer.train(
                setup, plan, out, command=line, device=device, overwrite=overwrite, progress=progress
            )
        best, last = trained.best, trained.curve[-1]
        if trained.resumed_at:
            print(f"Resumed at {trained.resumed_at:,} steps.")
        print(
            f"Trained for {last.steps:,} steps in {last.seconds / 60:.1f} min; kept the policy of step {best.steps:,}."
        )
        for part, score in (("Training", best.training), ("Validation", best.validation)):
            print(f"{part}: success {score.success:.1%}, cost {score.cost:.3f}, return {score.mean_return:.2f}.")
        if cost_limit and best.training.cost > _NEAR_ENOUGH * cost_limit:
            print(f"The limit of {cost_limit:g} was not reached. Train for longer, or raise it.")
        print(f"Wrote {out}, and its curves to {trained.folder}. Use it as --agents {out}")

    train.__doc__ = f"Train a {algorithm.upper()} policy and export it to ONNX. The same command resumes it."
    return train
