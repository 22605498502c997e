"""The `hetenv` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from benchmarks.cli import assess, bench, data, fly, models, reproduce, speed, train

app = typer.Typer(
    help="UAVs over highway traffic and terrain: environments, planners and a benchmark.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (bench.bench, bench.figures, fly.fly, assess.assess, models.fit, models.forecast, speed.speed):
    app.command()(_command)
app.add_typer(data.app, name="data")
app.add_typer(reproduce.app, name="reproduce")
app.add_typer(train.app, name="train")


def main() -> None:
    try:
        app(prog_name="hetenv")
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"Error: {error}")
