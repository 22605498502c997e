"""Run ONNX networks: no torch and no pickle."""

import functools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from hetenv import cache

SHIPPED = Path(__file__).parent / "data"
FORMAT_VERSION = 1
FACTS_KEY = "hetenv"
_MAX_BYTES = 2**29
# In protobuf, a tensor's entry `location` and the length of its value. ONNX Runtime does not tell these names.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


def external_files(path: Path) -> list[Path]:
    """The files beside the ONNX file `path` in which it keeps its weights; mostly there are none."""
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {_MAX_BYTES // 2**20} MB.")
    model, names = path.read_bytes(), set()
    for entry in _LOCATION.finditer(model):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(entry[1]))
        names.add(model[entry.end() : entry.end() + length].decode(errors="replace"))
    found = [path.parent / name for name in sorted(names)]
    for file in found:
        if not file.is_file():
            raise FileNotFoundError(f"{path} keeps its weights as external data in {file}, which is missing.")
    return found


@functools.lru_cache(maxsize=16)
def _session(model: bytes | str, checksums: tuple[str, ...]) -> Any:
    """`model` is the network, or the path of one with external data. Then `checksums` tell its versions apart."""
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
        external = external_files(path)
        checksums = tuple(map(cache.file_digest, [path, *external])) if external else ()
        self._model = (str(path.absolute()) if external else path.read_bytes(), checksums)
        try:
            self.facts = json.loads(_session(*self._model).get_modelmeta().custom_metadata_map[FACTS_KEY])
            found, version = self.facts["format"], self.facts["version"]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ValueError(f"{path} is not a network that `hetenv train` wrote: {error}") from None
        if found != f"hetenv-{kind}":
            raise ValueError(f"{path} holds a {found}, not a hetenv-{kind}.")
        if version != FORMAT_VERSION:
            raise ValueError(f"{path} has format version {version}; upgrade hetenv to read it.")

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        return _session(*self._model).run(None, inputs)[0]
