"""Checkpoints without pickle: nested dicts and lists of tensors and numbers, in one `.npz` file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from hetenv import files
from hetenv.extras import needs

with needs("learn"):
    import torch

FORMAT_VERSION = 1


def save(path: Path, tree: Any) -> None:
    """Write nested containers of tensors and plain values to an .npz file, without pickle."""
    arrays: dict[str, Any] = {}

    def packed(node: Any) -> Any:
        if isinstance(node, torch.Tensor):
            arrays[str(len(arrays))] = node.detach().cpu().numpy()
            return {"tensor": str(len(arrays) - 1)}
        if isinstance(node, dict):  # as pairs, because an optimiser's keys are numbers
            return {"pairs": [[key, packed(value)] for key, value in node.items()]}
        return list(map(packed, node)) if isinstance(node, list | tuple) else node

    index = json.dumps({"version": FORMAT_VERSION, "tree": packed(tree)})
    with files.atomic(path) as scratch:
        np.savez(scratch, index=index, **arrays)


def load(path: Path) -> Any:
    """Read what `save` wrote."""

    def unpacked(node: Any) -> Any:
        if isinstance(node, dict):
            if "tensor" in node:
                return torch.from_numpy(arrays[node["tensor"]])
            return {key: unpacked(value) for key, value in node["pairs"]}
        return list(map(unpacked, node)) if isinstance(node, list) else node

    try:
        with np.load(path, allow_pickle=False) as arrays:
            index = json.loads(str(arrays["index"]))
            version, tree = index["version"], unpacked(index["tree"])
    except Exception as error:  # damage can surface as almost any error of the parsers
        raise ValueError(f"The checkpoint {path} is damaged ({error}). Delete it to start again.") from None
    if version != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}; upgrade hetenv to read it.")
    return tree
