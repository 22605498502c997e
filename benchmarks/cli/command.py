"""What every command has in common: it drops no option, and it knows which files it has read."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from benchmarks.evaluation import outputs


class Command(TyperCommand):
    """Refuses a second value for an option that takes one, and records the inputs for `outputs.claim`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or option.is_flag):
                raise ValueError(f"{'/'.join(option.opts)} was given {count} times. Give it once. {option.help or ''}")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        from hetenv import packages

        packages.require_all()
        with outputs.recording_inputs():
            # Named files count even if they are opened late, or outside Python.
            outputs.note_inputs(path for name in ("flight", "points") if (path := ctx.params.get(name)))
            outputs.note_inputs(pair.partition("=")[2].strip() for pair in ctx.params.get("settings") or ())
            return super().invoke(ctx)
