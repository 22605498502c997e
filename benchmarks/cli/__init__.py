"""The `hetenv` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
import warnings
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from benchmarks.cli import assess, bench, data, fly, models, reproduce, simulate, speed, suite, train
from benchmarks.evaluation import outputs


class Command(TyperCommand):
    """Refuses a second value for an option that takes one, and records the inputs for `outputs.claim`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse as usual, but raise if an option that takes one value was repeated."""
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or option.is_flag):
                raise ValueError(f"{'/'.join(option.opts)} was given {count} times. Give it once. {option.help or ''}")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Run the command, and record the files that it reads."""
        from hetenv import packages

        packages.require_all()
        with outputs.recording_inputs():
            # Named files count even if they are opened late, or outside Python.
            outputs.note_inputs(path for name in ("flight", "points") if (path := ctx.params.get(name)))
            outputs.note_inputs(pair.partition("=")[2].strip() for pair in ctx.params.get("settings") or ())
            return super().invoke(ctx)


_COMMANDS = (bench.bench, suite.suite, bench.figures, fly.fly, assess.assess, models.fit, models.forecast, speed.speed)
app = typer.Typer(
    help="UAVs over highway traffic and terrain: environments, planners and a benchmark.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in _COMMANDS:
    app.command()(_command)
data.app.command()(simulate.simulate)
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
