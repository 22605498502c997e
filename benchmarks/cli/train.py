"""`hetenv train`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cli import options as shared
from benchmarks.cli import policies
from benchmarks.evaluation import outputs

app = typer.Typer(
    help="Train a policy or a network, or learn the fuzzy rules.", no_args_is_help=True, rich_markup_mode=None
)
for _algorithm in policies.ALGORITHMS:
    app.command(_algorithm)(policies.command(_algorithm))


@app.command()
def maneuver(
    traffic: shared.Recordings = None,
    out: Annotated[Path, typer.Option(help="Pass it on as the planners' setting `network`.")] = Path("maneuver.onnx"),
    lessons: Annotated[int, typer.Option(min=10, max=5_000_000, help="Situations to learn from.")] = 150_000,
    epochs: Annotated[int, typer.Option(min=1)] = 24,
    seed: shared.Seed = 0,
    device: shared.Device = "cpu",
    overwrite: shared.Overwrite = False,
) -> None:
    """Teach MS-DGST-VNet from a wide search on the training split, and export it to ONNX."""
    from benchmarks.training import maneuver as training

    recordings, named = shared.recordings_of(traffic or ["congested", "light"])
    with outputs.claim([out], overwrite):
        with shared.progress_bar("Searching") as progress:
            setup = training.setup(recordings, lessons, epochs, seed, device, progress)
        facts = {"command": f"hetenv train maneuver {named} --lessons {lessons} --epochs {epochs} --seed {seed}"}
        with shared.progress_bar("Training") as progress:
            rmse = training.train_and_export(setup, out, facts, progress)
    print("Validation RMSE: ΔT {:.3f} s, ΔX {:.3f} m, ΔY {:.3f} m, ΔZ {:.3f} m.".format(*rmse))
    print(f"Wrote {out}. Use it as --agents risk-adaptive+network={out}")


@app.command()
def rules(
    traffic: shared.Recordings = None,
    out: Annotated[Path, typer.Option(help="Pass it on as the environment's setting `rules`.")] = Path("learned.rules"),
    overwrite: shared.Overwrite = False,
) -> None:
    """Fit the fuzzy sets and rules to the chance of a strike, on the training split."""
    from benchmarks.reports.tables import Table
    from benchmarks.training.risk_study import learn_rules, rank_correlation, states
    from hetenv.risk.rules import principled

    recordings, named = shared.recordings_of(traffic or ["congested", "light"])
    with outputs.claim([out], overwrite):
        tests = {recording.label: states(recording, "test") for recording in recordings}
        learned = learn_rules([states(recording, "train") for recording in recordings])
        learned.save(out, f"hetenv train rules {named}")
    rows = [
        [name, *(f"{rank_correlation(system, data):.2f}" for system in (principled(), learned))]
        for name, data in tests.items()
    ]
    print("Rank correlation with the chance of a strike, on the test split:\n")
    print(Table(["Traffic", "principles", "learned"], rows))
    print(f"\nWrote {out}. Use it with --set rules={out}")
