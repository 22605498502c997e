"""Refuse files whose units disagree with their own speeds and sizes."""

import numpy as np

from hetenv.traffic.reading.layouts import FOOT, NGSIM, UNITS, Reading
from hetenv.traffic.recording import MAX_SPEED
from hetenv.traffic.samples import SAME_TIME, Samples, TrafficError

_ROWS = 200_000
_AGREEMENT = 1.3  # the nearest wrong unit, mph for ft/s, is 1.47 times off
_PLAUSIBLE = {"length": (1.7, 12.5), "width": (0.65, 4.0)}  # m, of the smaller vehicles in a file
_NAMES = {"m": "metres", "ft": "feet", "m/s": "metres per second", "ft/s": "feet per second"}


def _remedy(role: str, unit: str) -> str:
    return f"State the unit, as units={{'{role}': '{unit}'}} or --unit {role}={unit}."


def _name(unit: str) -> str:
    return _NAMES.get(unit, unit)


def _nearest_unit(role: str, factor: float) -> str | None:
    return next((unit for unit, known in UNITS[role].items() if 1 / 1.15 < factor / known < 1.15), None)


def check_units(samples: Samples, reading: Reading) -> None:
    if len(samples.id) > _ROWS:  # whole vehicles, so that their rows still follow each other
        samples = samples.take(np.flatnonzero(samples.id <= np.partition(samples.id, _ROWS)[_ROWS]))
    samples = samples.take(np.lexsort((samples.time, samples.id)))
    wait = np.diff(samples.time)
    # Which of two rows at one time is right is not known.
    twice = np.r_[False, wait <= SAME_TIME] & np.r_[False, np.diff(samples.id) == 0]
    steps = (np.diff(samples.id) == 0) & ~twice[1:] & ~twice[:-1]
    if twice.any() and 0 < np.median(wait[twice[1:]]) < SAME_TIME and twice.mean() > 0.5:
        raise TrafficError(f"Samples are under 1 ms apart, so the times have another unit. {_remedy('time', 's')}")
    moved = np.hypot(np.diff(samples.x), np.diff(samples.y))[steps] / wait[steps]
    if samples.speed is not None:
        _check_speeds(moved, np.abs(samples.speed[1:][steps]), reading)
    _check_sizes(samples, reading)
    if len(moved) and np.median(moved) > 0.8 * MAX_SPEED:
        raise TrafficError(
            f"With positions in {_name(reading.units['x'])}, vehicles drive {np.median(moved):,.0f} m/s. The unit of "
            f"position or of time is another. {_remedy('position', 'ft')}"
        )
    if reading.layout is NGSIM and "x" not in reading.stated and samples.length is None and "y" in reading.columns:
        along, across = np.ptp(samples.x), np.ptp(samples.y)
        if len(np.unique(samples.id)) >= 10 and 100 < along < 230 and 2.5 < across < 9:
            raise TrafficError(
                f"In NGSIM's feet this road is only {along:.0f} m by {across:.1f} m, so the file may be in metres. "
                + _remedy("position", "m")
            )


def _check_speeds(moved: np.ndarray, given: np.ndarray, reading: Reading) -> None:
    driving = (given > 1) & (moved > 0.3)
    if driving.sum() < 5:
        return
    ratio = float(np.median(moved[driving] / given[driving]))
    if 1 / _AGREEMENT < ratio < _AGREEMENT:
        return
    position, speed = reading.units["x"], reading.units["speed"]
    other_position = _nearest_unit("x", reading.to_si("x") / ratio)
    other_speed = _nearest_unit("speed", reading.to_si("speed") * ratio)
    causes = []
    if other_position and "x" not in reading.stated:
        causes.append(f"positions are in {_name(other_position)} and speeds in {_name(speed)}. ")
        causes[-1] += _remedy("position", other_position)
    if other_speed and "speed" not in reading.stated:
        causes.append(f"speeds are in {_name(other_speed)}. {_remedy('speed', other_speed)}")
    raise TrafficError(
        f"Units disagree: with {reading.columns['x']!r} in {position} and {reading.columns['speed']!r} in {speed}, "
        f"vehicles move {ratio:.2f} times as fast as their speed says. "
        + ("Probably " + " Or ".join(causes) if causes else "State the units of position, speed and time.")
    )


def _check_sizes(samples: Samples, reading: Reading) -> None:
    for role, (smallest, largest) in _PLAUSIBLE.items():
        sizes = getattr(samples, role)
        if sizes is None or role not in reading.columns or role in reading.stated or not (sizes > 0).any():
            continue
        small, typical = np.quantile(sizes[sizes > 0], [0.1, 0.5])
        unit, other = reading.units[role], "m" if reading.units[role] == "ft" else "ft"
        swapped = small * (1 / FOOT if other == "m" else FOOT)
        if (typical < smallest or small > largest) and smallest <= swapped <= largest:
            raise TrafficError(
                f"Units disagree: with {reading.columns[role]!r} in {_name(unit)}, a typical vehicle's {role} is "
                f"{typical:.1f} m. It is probably in {_name(other)}, and other columns may be too. "
                f"{_remedy(role, other)}"
            )
