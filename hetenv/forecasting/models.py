"""Fitted models, stored as plain versioned JSON in a folder."""

import dataclasses
import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np

from hetenv import cache, files
from hetenv.forecasting import learned, styles
from hetenv.forecasting.learned import Expert, Forecaster, Network
from hetenv.forecasting.styles import Evidence, Forest
from hetenv.traffic.car_following import STYLES, Driver

SHIPPED = Path(__file__).parent / "data"
DRIVERS_FILE, FORECASTER_FILE, PATHS_FILE = "drivers.json", "forecaster.json", "paths.json"
FORMAT_VERSIONS = {DRIVERS_FILE: 2, FORECASTER_FILE: 3, PATHS_FILE: 1}  # the newest; all earlier ones are read too
_MAX_BYTES = 2**26
_STABLE = 10  # 1/s: drivers who react faster overshoot in a step of 0.1 s
Folder = str | os.PathLike[str] | None
Model = TypeVar("Model")


@dataclasses.dataclass(frozen=True)
class DriverModel:
    """The style classifier and the FVD drivers."""

    forest: Forest
    personalized: np.ndarray  # (styles, Driver) float32
    unified: np.ndarray  # the same, with equal rows
    evidence: Evidence = "window"  # which the classifier takes

    @property
    def checksum(self) -> str:
        """Of all its numbers."""
        return cache.digest(*self.forest, self.personalized, self.unified, self.evidence)


def driver_table(*drivers: Driver) -> np.ndarray:
    """(drivers, Driver) float32, as `fvd.roll_out` takes it. Raises ValueError for parameters that it cannot run."""
    table = np.array(drivers, np.float32)
    if not (
        np.isfinite(table).all() and all(min(d) >= 0 and d.reach > 0 and d.alpha + d.kappa < _STABLE for d in drivers)
    ):
        raise ValueError("an FVD parameter is out of range")
    return cache.frozen(table)


def _road_files(folder: Folder) -> list[Path]:
    """The two files for roads of a folder that `hetenv fit` wrote. What was not fitted there is the shipped one."""
    own = [Path(folder or SHIPPED) / name for name in (DRIVERS_FILE, FORECASTER_FILE)]
    if not (any(path.is_file() for path in own) or paths_file(folder)):
        raise FileNotFoundError(f"There is no model in {folder}. `model` names a folder that `hetenv fit` wrote.")
    return [path if path.is_file() else SHIPPED / path.name for path in own]


def paths_file(folder: Folder) -> Path | None:
    """The file with the paths of urban sites, if `folder` has one."""
    path = Path(folder or SHIPPED) / PATHS_FILE
    return path if path.is_file() else None


def checksum(folder: Folder) -> str:
    """Of the models that `folder` gives; None: the shipped ones."""
    return cache.digest(*(cache.file_digest(path) for path in (*_road_files(folder), paths_file(folder)) if path))


def load_drivers(folder: Folder = None) -> DriverModel:
    """The driver model of a folder that `hetenv fit` wrote; None: the shipped one."""
    return load(_road_files(folder)[0], _drivers)


def load_forecaster(folder: Folder = None) -> Forecaster:
    """The learned forecaster of a folder that `hetenv fit` wrote; None: the shipped one."""
    return load(_road_files(folder)[1], _forecaster)


def save_drivers(folder: Path, model: DriverModel, about: dict[str, Any]) -> None:
    """Write `drivers.json` into `folder`. `about` holds facts about the fit, for readers."""
    rows = zip((*STYLES, "unified"), (*model.personalized, model.unified[0]), strict=True)
    fvd = {name: dict(zip(Driver._fields, _plain(row), strict=True)) for name, row in rows}
    forest = {name: array.tolist() for name, array in model.forest._asdict().items()}
    save(folder / DRIVERS_FILE, {"about": about, "fvd": fvd, "evidence": model.evidence, "forest": forest})


def save_forecaster(folder: Path, model: Forecaster, about: dict[str, Any]) -> None:
    """Write `forecaster.json` into `folder`. `about` holds facts about the fit, for readers."""
    fvd = dict(zip(Driver._fields, _plain(model.driver[0]), strict=True))

    def network(net: Network) -> dict[str, Any]:
        layers = [list(map(_plain, layer)) for layer in net.layers]
        return {"mean": _plain(net.mean), "scale": _plain(net.scale), "layers": layers}

    experts = [{name: network(net) for name, net in expert._asdict().items() if net} for expert in model.experts]
    save(folder / FORECASTER_FILE, {"about": about, "fvd": fvd, "steady": model.steady, "experts": experts})


def _plain(array: np.ndarray) -> Any:
    """Nested lists, with the fewest digits that give the same float32."""
    return array.astype(np.float32).astype(str).astype(float).tolist()


def save(path: Path, content: dict[str, Any]) -> None:
    """Write `content` as the newest version of the model file that `path` names."""
    fields = {"format": f"hetenv-{path.stem}", "version": FORMAT_VERSIONS[path.name], **content}
    lines = (f"{json.dumps(name)}: {json.dumps(value, separators=(',', ':'))}" for name, value in fields.items())
    files.write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load(path: Path, decode: Callable[[Any], Model]) -> Model:
    """What `decode` makes of a model file's content. Raises ValueError for a file that is damaged or too new."""
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {_MAX_BYTES // 2**20} MB.")
    return _decoded(path, cache.file_digest(path), decode)


@functools.lru_cache(maxsize=16)
def _decoded(path: Path, checksum: str, decode: Any) -> Any:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != f"hetenv-{path.stem}":
            raise ValueError(f"it holds {stored['format']}")
        if stored["version"] not in range(1, FORMAT_VERSIONS[path.name] + 1):
            raise ValueError(f"it has format version {stored['version']}; upgrade hetenv to read it")
        return decode(stored)
    except (ValueError, KeyError, TypeError, IndexError, OverflowError) as error:
        raise ValueError(f"{path} is not a model that this hetenv can read: {error}") from None


def _drivers(stored: Any) -> DriverModel:
    types = {"threshold": np.float64, "leaf": np.float64}
    forest = Forest(
        *(cache.frozen(np.array(stored["forest"][name], types.get(name, np.int32))) for name in Forest._fields)
    )
    nodes, links = len(forest.feature), np.r_[forest.root, forest.left, forest.right]
    # Kernels check no bounds. Children that come after their parent also rule out a loop.
    sound = (
        all(array.ndim == 1 for array in forest)
        and len(forest.threshold) == len(forest.left) == len(forest.right) == nodes
        and ((forest.feature >= 0) & (forest.feature < len(styles.FEATURES))).all()
        and ((links < nodes) & (links >= -len(forest.leaf))).all()
        and all(((child < 0) | (child > np.arange(nodes))).all() for child in (forest.left, forest.right))
    )
    if not sound:
        raise ValueError("its trees are damaged")
    drivers = {name: Driver(**values) for name, values in stored["fvd"].items()}
    evidence: Evidence = stored["evidence"] if stored["version"] > 1 else "window"
    if evidence not in get_args(Evidence):
        raise ValueError("its `evidence` is unknown")
    tables = (driver_table(*(drivers[name] for name in names)) for names in (STYLES, ["unified"] * len(STYLES)))
    return DriverModel(forest, next(tables), next(tables), evidence)


def _forecaster(stored: Any) -> Forecaster:
    def floats(values: Any) -> np.ndarray:
        return np.array(values, np.float32)

    def network(net: Any, inputs: int, outputs: int) -> Network:
        built = Network(
            floats(net["mean"]), floats(net["scale"]), tuple((floats(w), floats(b)) for w, b in net["layers"])
        )
        answer = built(np.zeros((1, inputs), np.float32))
        if answer.shape != (1, outputs) or not np.isfinite(answer).all():
            raise ValueError("its network is damaged")
        return built

    if stored["version"] == 1:  # it has one expert, and never gives way
        stored = {**stored, "experts": [stored], "steady": 0.0}
    if not (0 <= stored["steady"] < np.inf and len(stored["experts"]) in (1, 2)):
        raise ValueError("`steady` or the number of experts is out of range")
    inputs, outputs = learned.PRESENT_FEATURES, [len(learned.HORIZONS)] * 2
    if "lanes" in stored["experts"][0]:  # from version 3 on
        inputs, outputs = learned.FEATURES, [len(learned.LONG_HORIZONS)] * 2 + [learned.LANE_OUTPUTS]
    experts = tuple(
        Expert(*(network(expert[name], inputs, count) for name, count in zip(Expert._fields, outputs, strict=False)))
        for expert in stored["experts"]
    )
    return Forecaster(driver_table(Driver(**stored["fvd"])), experts, float(stored["steady"]))
