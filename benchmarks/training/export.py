"""From torch to one ONNX file that says what it is."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

from hetenv import files
from hetenv.extras import needs
from planners.networks import FACTS_KEY, FORMAT_VERSION

with needs("learn"):
    import onnx
    import torch


def device_of(name: str) -> Any:
    """The torch device of this name. Raises ValueError if it cannot be used."""
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"The device {name!r} cannot be used: {str(error).splitlines()[0]}") from None


def export(module: Any, example: dict[str, Any], path: Path, kind: str, facts: dict[str, Any]) -> None:
    """For one input at a time, shaped like `example`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter's own deprecations
        program = torch.onnx.export(
            module.cpu().eval(), tuple(example.values()), input_names=list(example), verbose=False
        )
    model = program.model_proto
    graph = model.graph
    for element in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        element.ClearField("metadata_props")  # they hold the paths of this machine's source files
    onnx.helper.set_model_props(
        model, {FACTS_KEY: json.dumps({"format": f"hetenv-{kind}", "version": FORMAT_VERSION, **facts})}
    )
    with files.atomic(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
