"""Evaluation, statistics, reports, training, timing and the command line."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmarks.evaluation.run import evaluate

__all__ = ["evaluate"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name != "evaluate":
        raise AttributeError(f"module 'benchmarks' has no attribute {name!r}")
    importlib.import_module("hetenv.packages").require_all()
    return importlib.import_module("benchmarks.evaluation.run").evaluate
