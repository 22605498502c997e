"""Run ONNX networks: no torch and no pickle."""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

SHIPPED = Path(__file__).parent / "data"
FORMAT_VERSION = 1
FACTS_KEY = "hetenv"
_MAX_BYTES = 2**29


@functools.lru_cache(maxsize=16)
def _session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # threads only slow these down, and break forks
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Network:
    """A file that `hetenv train` wrote. `facts` tells what it is and how it was made."""

    def __init__(self, path: Path, kind: str) -> None:
        if not path.is_file():
            raise FileNotFoundError(f"There is no network at {path}.")
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"{path} is larger than the limit of {_MAX_BYTES // 2**20} MB.")
        self._model = path.read_bytes()
        try:
            self.facts = json.loads(_session(self._model).get_modelmeta().custom_metadata_map[FACTS_KEY])
            found, version = self.facts["format"], self.facts["version"]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ValueError(f"{path} is not a network that `hetenv train` wrote: {error}") from None
        if found != f"hetenv-{kind}":
            raise ValueError(f"{path} holds a {found}, not a hetenv-{kind}.")
        if version != FORMAT_VERSION:
            raise ValueError(f"{path} has format version {version}; upgrade hetenv to read it.")

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        return _session(self._model).run(None, inputs)[0]
