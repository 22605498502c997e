"""Advice for a file that is refused: only options with which it was then read, and passed every check."""

from collections.abc import Callable, Iterator, Sequence

from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.samples import TrafficError

Change = dict[str, str]  # a role or `position` to its unit, or `layout` to a layout's name
Trial = Callable[[ReadOptions, Change], str]  # reads with changed options, and describes the result

_MOST_TRIALS = 12


class Implausible(TrafficError):
    """The values contradict the way they were read. `changes` might mend that; they have not been tried."""

    def __init__(self, cause: str, changes: Sequence[Change] = ()) -> None:
        super().__init__(cause)
        self.changes = [change for change in changes if change]


def advised(fault: Implausible, options: ReadOptions, trial: Trial) -> TrafficError:
    """The error to show: the cause, and each change that passes `trial`, alone or with those that it calls for."""
    waiting, obstacle = list(fault.changes), ""
    passed: dict[str, Change] = {}
    for change in _first(waiting):
        try:
            passed.setdefault(trial(_changed(options, change), change), change)
        except Implausible as further:
            waiting += [change | more for more in further.changes if not more.keys() & change.keys()]
        except TrafficError as error:
            if not obstacle and "layout" not in change:
                obstacle = f" Another unit alone does not help: {error}"
    if not passed:
        return TrafficError(f"{fault}{obstacle or ' No usual unit fits. State the units that the file has.'}")
    ways = [f"{result}: {_spelled(change)}." for result, change in passed.items()]
    return TrafficError(f"{fault} It reads if {' Or if '.join(ways)}")


def _first(waiting: list[Change]) -> Iterator[Change]:
    """The distinct changes in a list that grows meanwhile, up to the limit."""
    seen: list[Change] = []
    for change in waiting:
        if change not in seen and len(seen) < _MOST_TRIALS:
            seen.append(change)
            yield change


def _units(change: Change) -> Change:
    return {name: unit for name, unit in change.items() if name != "layout"}


def _changed(options: ReadOptions, change: Change) -> ReadOptions:
    kept = {name: unit for name, unit in options.units.items() if name not in change}  # the last to be stated counts
    return options.model_copy(update={"units": kept | _units(change), "layout": change.get("layout", options.layout)})


def _spelled(change: Change) -> str:
    keywords, flags = [], []
    if "layout" in change:
        keywords, flags = [f"layout={change['layout']!r}"], [f"--option layout={change['layout']}"]
    if units := _units(change):
        keywords.append(f"units={units}")
        flags += [f"--unit {name}={unit}" for name, unit in units.items()]
    return f"state {', '.join(keywords)}, or {' '.join(flags)}"
