"""The `hetenv` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
import warnings

import typer

from benchmarks.cli import assess, bench, data, fly, models, reproduce, speed, train
from benchmarks.cli.command import Command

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
for _group in (app, data.app, reproduce.app, train.app):
    for _registered in _group.registered_commands:
        _registered.cls = Command


def main() -> None:
    """Run the command in `sys.argv`. A mistake of the user's ends it with one line and the exit code 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow encoding, such as cp1252, lacks Δ and many names
        sys.stdout.reconfigure(errors="backslashreplace")
    usual, warnings.formatwarning = warnings.formatwarning, lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="hetenv")
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"Error: {error}")
    finally:
        warnings.formatwarning = usual
