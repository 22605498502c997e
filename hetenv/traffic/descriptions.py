"""A small JSON file that names a source of traffic and the options to read it with, so that they are typed once."""

import json
import os
from pathlib import Path
from typing import Any

from hetenv import files
from hetenv.traffic.presets import PRESETS
from hetenv.traffic.readers.options import take_further_files
from hetenv.traffic.samples import TrafficError

SUFFIX, FORMAT_VERSION = ".json", 2
_FORMAT, _MAX_BYTES = "hetenv-traffic", 2**20
_SIMULATED_IN_VERSION_1 = {"oncoming": "none", "motorcycle_share": 0.0}


def save_description(path: Path, source: str, options: dict[str, Any]) -> None:
    """Write a description of `source` and the `options` of `load_traffic`, which may hold `select`.

    Files are named from the description's folder, so that all can move together.
    """
    if path.suffix.lower() != SUFFIX or source.lower().endswith(SUFFIX):
        raise ValueError(f"A description ends in {SUFFIX}, and is of a traffic file or a built-in.")
    file = Path(source).expanduser()
    options = dict(options)
    first, *further = (
        Path(os.path.relpath(each.resolve(), path.resolve().parent)).as_posix()
        for each in (file, *take_further_files(options))
    )
    named = {"path": first, **({"with": further} if further else {})}
    described = {"format": _FORMAT, "version": FORMAT_VERSION, **(named if file.is_file() else {"preset": source})}
    files.write_text(path, json.dumps(described | options, indent=1, ensure_ascii=False) + "\n")


def read_description(path: Path) -> dict[str, Any]:
    """Read a description as a mapping for `load_traffic`, which may also hold `select`."""
    try:
        with path.open("rb") as file:
            described = dict(json.loads(file.read(_MAX_BYTES)))
        kind, version = described.pop("format"), described.pop("version")
        source = described["path"] if "path" in described else described["preset"]
    except json.JSONDecodeError as error:
        raise TrafficError(f"{path.name} is not a description: its JSON is broken ({error}).") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        kind = None
    if kind != _FORMAT or not isinstance(source, str) or source.lower().endswith(SUFFIX):
        raise TrafficError(
            f"{path.name} is not a description as `hetenv data info --save` writes it. Save trajectories as CSV."
        )
    if str(version) not in ("1", str(FORMAT_VERSION)):
        raise TrafficError(f"{path.name} has format version {version}; upgrade hetenv to read it.")
    if str(version) == "1" and "path" not in described and source.lower() in PRESETS:
        described = _SIMULATED_IN_VERSION_1 | described
    if further := take_further_files(described, path.resolve().parent):
        described["with"] = further
    return described | ({"path": path.resolve().parent / source} if "path" in described else {})
