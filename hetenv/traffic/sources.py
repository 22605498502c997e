"""From whatever a user passes as `traffic` to a `Recording`, by way of the cache."""

import dataclasses
import functools
import os
import subprocess
import sys
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hetenv import cache
from hetenv.settings import unknown
from hetenv.traffic import descriptions
from hetenv.traffic.cases import CASES, case_study
from hetenv.traffic.presets import PRESETS, HeldOutTraffic, SimulatedTraffic
from hetenv.traffic.readers.containers import check_size
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.side_files import further_files
from hetenv.traffic.recording import Part, Recording, Selection
from hetenv.traffic.samples import GUESSED_SIZES, SIMULATED_ID, UNKNOWN_KINDS, UNREADABLE, Samples, TrafficError
from hetenv.traffic.sites import SITES, site_path
from hetenv.traffic.streets import scenes

Source = str | os.PathLike[str] | Mapping[str, Any] | Recording
DEFAULT = "congested"
_loaded: "weakref.WeakValueDictionary[tuple[str, ...], Recording]" = weakref.WeakValueDictionary()
_polars_was_forked = False


def load_traffic(source: Source = DEFAULT, select: Selection = None, **options: Any) -> Recording:
    """Load a file, a downloaded site or built-in traffic, or a `.json` description of one.

    `options` are those of `ReadOptions` for a file, and those of `SimulatedTraffic` for a preset. A mapping holds them
    beside its `path` or `preset`, which makes any source writable as JSON. The recording's `notes["files"]` lists the
    absolute paths of all files that were read.
    """
    return _load(source, select, options, {})


def load_adapted(source: Source, select: Selection, wishes: Mapping[str, Any]) -> Recording:
    """As `load_traffic`, but built-in traffic takes `wishes` for those of its options that are at their defaults."""
    return _load(source, select, {}, wishes)


def held_out_road(name: str, **options: Any) -> Recording:
    """Draws of the preset `name` that `load_traffic` cannot give. `options` are those of `HeldOutTraffic`."""
    return _simulated(name, HeldOutTraffic(**PRESETS[name] | options))


def street_scene(name: str, draws: tuple[int, ...] = ()) -> Recording:
    """The built-in scene `name`, or with `draws` what `hetenv.traffic.streets.held_out` describes.

    Held-out runs are kept in memory alone: 48 of them unpack in two seconds, and would fill 0.5 GB of the cache.
    """
    checksum = cache.digest(cache.file_digest(scenes.path_of(name)), draws)
    reload = functools.partial(street_scene, name, draws)
    return _recording(name, True, checksum, lambda: _generated(scenes.parts(name, draws)), reload, on_disk=not draws)


def _load(source: Source, select: Selection, options: dict[str, Any], wishes: Mapping[str, Any]) -> Recording:
    if isinstance(source, Recording):
        if options:
            raise ValueError(f"A loaded recording takes no options, but got {', '.join(options)}.")
        if source.simulation and dict(adapted := source.simulation.adapted(wishes)) != dict(source.simulation):
            source = _simulated(source.name, adapted)
        return source.select(select)
    if isinstance(source, Mapping):
        options = {**source, **options}
        return _load(options.pop("path", None) or options.pop("preset", DEFAULT), select, options, wishes)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"traffic must be a path, a name, a mapping or a Recording, not {type(source).__name__}.")
    name = source.lower() if isinstance(source, str) else None
    if name in PRESETS:
        return _simulated(name, SimulatedTraffic(**PRESETS[name] | options).adapted(wishes)).select(select)
    if name in CASES and not options:
        return _scripted(name).select(select)
    if name in scenes.SCENES:
        if options:
            raise ValueError(f"{name} takes no options, but got {', '.join(options)}. See `hetenv data simulate`.")
        return street_scene(name).select(select)
    path = site_path(name) if name in SITES else Path(source).expanduser()
    if name in SITES and not path.exists():
        raise FileNotFoundError(f"{name} has not been downloaded yet. Run `hetenv data get {name}`.")
    if not path.is_file():
        known = [*PRESETS, *CASES, *scenes.SCENES, *SITES]
        names = "" if path.suffix or path.exists() else " " + unknown("traffic", str(source), known)
        raise FileNotFoundError(f"There is no traffic file at {path}.{names}")
    if path.suffix.lower() == descriptions.SUFFIX:
        described = descriptions.read_description(path)
        selected = described.pop("select", None)
        recording = _load(described, selected, options, wishes).select(select)
        files = [*recording.notes["files"], str(path.resolve())]
        return dataclasses.replace(recording, notes=recording.notes | {"files": files})
    check_size(path.stat().st_size)
    reading = ReadOptions(path=str(path.absolute()), **options)
    recording = _file(reading, _contents(reading))
    for repair, count in recording.notes["repairs"].items():
        if repair.startswith((UNREADABLE, GUESSED_SIZES, UNKNOWN_KINDS)):
            warnings.warn(f"{path.name} has {count} {repair}.", stacklevel=2)
    return recording.select(select)


def _recording(
    name: str,
    simulated: bool,
    checksum: str,
    build: Callable[[], cache.Entry],
    reload: Any,
    files: Collection[str] = (),
    simulation: SimulatedTraffic | None = None,
    on_disk: bool = True,
) -> Recording:
    if (recording := _loaded.get((name, checksum, *files))) is None:
        key = cache.digest(cache.code_digest(__name__), checksum)
        arrays, facts = cache.fetch(key, build) if on_disk else cache.in_memory(build())
        parts = tuple(Part.from_json(part) for part in facts["parts"])
        simulated |= facts["notes"]["layout"] == "SUMO" or facts["notes"].get("columns", {}).get("id") == SIMULATED_ID
        notes = facts["notes"] | {"files": list(files)}  # not from the cache, which serves copies in any folder
        recording = _loaded[name, checksum, *files] = Recording(
            name, simulated, checksum, key, parts, notes, arrays, reload, simulation
        )
    return recording


def _generated(draws: Iterable[Samples]) -> cache.Entry:
    from hetenv.traffic.assembly import assemble

    notes: dict[str, Any] = {"layout": "built-in", "rows_in_file": 0}

    def counted() -> Iterator[Samples]:
        for samples in draws:
            if not len(samples.id):
                raise TrafficError("No vehicle came in this time. Raise flow or duration.")
            samples.exact = True
            notes["rows_in_file"] += len(samples.id)
            yield samples

    return assemble(counted(), Counter(), notes)


def _simulated(name: str, traffic: SimulatedTraffic) -> Recording:
    def build() -> cache.Entry:
        from hetenv.traffic.simulation import simulate

        return _generated(simulate(traffic, draw)[0] for draw in range(len(traffic.each_draw())))

    return _recording(
        name, True, cache.digest(traffic), build, functools.partial(_simulated, name, traffic), (), traffic
    )


def _scripted(name: str) -> Recording:
    reload = functools.partial(_scripted, name)
    return _recording(name, True, cache.digest(name), lambda: _generated([case_study(name)]), reload)


def _contents(options: ReadOptions) -> dict[str, str]:
    """The checksum of each file that is read, by its path."""
    return {str(path.resolve()): cache.file_digest(path) for path in (Path(options.path), *further_files(options))}


def _file(options: ReadOptions, contents: dict[str, str]) -> Recording:
    path = Path(options.path)

    def build() -> cache.Entry:
        from hetenv.traffic.readers.reader import read

        entry = read(options)
        if _contents(options) != contents:
            raise TrafficError(f"{path.name} has changed since it was first opened. Load it again.")
        return entry

    unsaid = {"path", "with_"} | {name for name in ("layout", "urban") if getattr(options, name) is None}
    checksum = cache.digest(*contents.values(), options.model_dump(exclude=unsaid))
    if _polars_was_forked and (path.name, checksum, *contents) not in _loaded:
        _read_in_new_process(options)
    return _recording(path.name, False, checksum, build, functools.partial(_file, options, contents), contents)


def _read_in_new_process(options: ReadOptions) -> None:
    """Fill the cache from outside: polars hangs in a fork of a process that has used it."""
    code = "import json, sys; from hetenv import load_traffic; load_traffic(json.loads(sys.argv[1]))"
    variables = {**os.environ, "HETENV_CACHE": str(cache.folder())}
    command = [sys.executable, "-c", code, options.model_dump_json()]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        raise TrafficError(done.stderr.strip().splitlines()[-1].partition(": ")[2])


def _note_fork() -> None:
    global _polars_was_forked
    _polars_was_forked = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
