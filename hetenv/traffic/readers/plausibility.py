"""Refuse files whose units disagree with their own clocks, speeds, sizes and lanes."""

import numpy as np
from scipy.spatial import KDTree

from hetenv.traffic.kinds import CAR, PEDESTRIAN
from hetenv.traffic.readers.advice import Change, Implausible
from hetenv.traffic.readers.layouts import HIGHD, IND, INTERACTION, LOCAL, NGSIM, PLAIN
from hetenv.traffic.readers.recognition import STATE_PIXELS, Reading
from hetenv.traffic.readers.units import DEGREES, FOOT, nearest_unit
from hetenv.traffic.recording import MAX_SPEED
from hetenv.traffic.samples import SAME_TIME, Samples, TrafficError

_ROWS, _MOMENTS = 200_000, 300  # that are checked
_SPEED_SPAN = 1.0  # s over which a speed is taken, so that noise does not raise it
_AGREEMENT = 1.3  # the nearest wrong unit, mph for ft/s, is 1.47 times off
_RATE_AGREEMENT = 1.1  # where the frame rate may be wrong; 30 Hz for 25 is 1.2 times off
_PLAUSIBLE = {"length": (1.7, 12.5), "width": (0.65, 3.2)}  # m, of the smaller vehicles in a file
_WIDEST_VEHICLES = 4.0  # m, of the wider ones
_LANES = (2.4, 8.0)  # m between vehicles that drive abreast, one or two lanes apart
_HEADING_ROWS = 10  # over which a heading is taken, so that noise does not turn it
_HEADWAYS = (1.1, 3.6)  # s, typically; the ends differ as feet and metres do
_TOO_CLOSE = 1.5  # m; cars would overlap
_LANES_IN_FEET = (9.5, 13.5)
_CRAWL, _DEGREES_A_SECOND = 0.1, 0.002  # m/s that some road user exceeds; a rate that none does
_WALKING, _SPRINTING = 3.0, 8.0  # m/s that most pedestrians stay below; and all
_NAMES = {"deg": "degrees", "m": "metres", "ft": "feet", "m/s": "metres per second", "ft/s": "feet per second"}


def _name(unit: str) -> str:
    return _NAMES.get(unit, unit)


def describe_units(reading: Reading) -> str:
    """The units in words, to follow "if"."""
    things = {"speed": "speeds", "length": "lengths", "width": "widths", "spacing": "spacings", "time": "times"}
    units = [f"{name} in {_name(reading.units[role])}" for role, name in things.items() if role in reading.units]
    units += [] if "time" in reading.units else [f"frames at {reading.units['frame']}"]
    return f"positions are in {_name(reading.units['x'])} and {', '.join(units)}"


def _nearest_unit(role: str, factor: float, name: str | None = None) -> Change:
    return {name or role: unit} if (unit := nearest_unit(role, factor, 0.14)) else {}


def _other(unit: str) -> str:
    return "ft" if unit == "m" else "m"


def check_units(samples: Samples, reading: Reading) -> None:
    """Raise `Implausible`, with the changes that might help, unless the samples look like road traffic in SI units."""
    if len(samples.id) > _ROWS:  # whole vehicles, so that their rows still follow each other
        samples = samples.take(np.flatnonzero(samples.id <= np.partition(samples.id, _ROWS)[_ROWS]))
    samples = samples.take(np.lexsort((samples.time, samples.id)))
    wait, same = np.diff(samples.time), np.diff(samples.id) == 0
    twice = np.r_[False, same & (wait <= SAME_TIME)]  # which of two rows at one time is right is not known
    steps = np.flatnonzero(same & ~twice[1:] & ~twice[:-1])
    rows = max(round(_SPEED_SPAN / np.median(wait[steps])), 1) if len(steps) else 1
    ends = np.minimum(steps + rows, np.searchsorted(samples.id, samples.id[steps], side="right") - 1)
    along, across, took = (values[ends] - values[steps] for values in (samples.x, samples.y, samples.time))
    moved = np.hypot(along, across) / took
    _check_motion(samples, moved, reading)
    if samples.speed is not None:
        _check_speeds(moved, np.abs(samples.speed[(steps + ends + 1) // 2]), reading)
    if samples.kind is not None and len(moved) and (samples.mostly_unmotorised or np.quantile(moved, 0.9) > MAX_SPEED):
        _check_walking(moved[samples.kind[steps] == PEDESTRIAN], reading)
    _check_sizes(samples, reading)
    if samples.spacing is not None and "spacing" not in reading.trusted:
        _check_spacings(moved, samples.spacing[1:][steps], reading)
    if len(moved) and np.median(moved) > 0.8 * MAX_SPEED:
        raise Implausible(
            f"With positions in {_name(reading.units['x'])}, vehicles drive {np.median(moved):,.0f} m/s. The unit of "
            f"position or of time is another. If positions are in pixels, {STATE_PIXELS}.",
            [] if "x" in reading.stated else [{"position": "ft" if FOOT * np.median(moved) < MAX_SPEED else "cm"}],
        )
    doubted = reading.layout in (NGSIM, LOCAL, PLAIN) or "x" in reading.stated
    if "x" not in reading.trusted and doubted and reading.units["x"] != DEGREES and not samples.mostly_unmotorised:
        vehicles = samples.take(np.flatnonzero(~samples.unmotorised))
        _check_lanes(_lane_width(vehicles) if "y" in reading.columns else None, reading)


def _check_walking(moved: np.ndarray, reading: Reading) -> None:
    """INTERACTION's pedestrians include its cyclists."""
    fastest = _SPRINTING if "x" in reading.trusted or reading.layout is INTERACTION else _WALKING
    if len(moved) and (typical := float(np.median(moved))) > fastest:
        raise Implausible(
            f"With positions in {_name(reading.units['x'])}, pedestrians typically move {typical:,.1f} m/s. The unit "
            f"of position or of time is another. If positions are in pixels, {STATE_PIXELS}.",
            [{"position": "ft"}] if "x" not in reading.stated and FOOT * typical < _WALKING else [],
        )


def _check_motion(samples: Samples, moved: np.ndarray, reading: Reading) -> None:
    fast = float(np.quantile(moved, 0.9)) if len(moved) else 0.0
    across, along = sorted(float(np.median(np.abs(values))) for values in (samples.x, samples.y))
    if 0 < fast < _DEGREES_A_SECOND and across <= 90 and along <= 360:
        raise TrafficError(
            f"Nothing moves over {fast:.1g} a second, so positions seem to be in degrees. If x is the longitude and y "
            "the latitude, state units={'position': 'deg'}, or --unit position=deg."
        )
    if fast and np.quantile(moved, 0.99) < _CRAWL and "x" not in reading.trusted:
        raise Implausible(
            f"With positions in {_name(reading.units['x'])}, hardly a vehicle is faster than {fast:.1g} m/s.",
            [{"position": "km"}],
        )


def _check_speeds(moved: np.ndarray, given: np.ndarray, reading: Reading) -> None:
    driving = (given > 1) & (moved > 0.3)
    if driving.sum() < 5:
        return
    ratio = float(np.median(moved[driving] / given[driving]))
    by_frames = "time" not in reading.units
    published = by_frames and reading.layout in (HIGHD, IND)
    if max(ratio, 1 / ratio) < (_RATE_AGREEMENT if published else _AGREEMENT):
        return
    changes = {
        "x": {} if reading.units["x"] == DEGREES else _nearest_unit("x", reading.to_si("x") / ratio, "position"),
        "speed": _nearest_unit("speed", reading.to_si("speed") * ratio),
    }
    changes = {role: change for role, change in changes.items() if role not in reading.stated and not published}
    if by_frames and (published or not any(changes.values())):
        changes["frame"] = {"frame": f"{1 / (reading.to_si('frame') * ratio):.2g}Hz"}
    raise Implausible(
        f"Units disagree: with {reading.columns['x']!r} in {reading.units['x']} and {reading.columns['speed']!r} in "
        f"{reading.units['speed']}, vehicles move {ratio:.2f} times as fast as their speed says.",
        list(changes.values()),
    )


def _check_spacings(moved: np.ndarray, spacing: np.ndarray, reading: Reading) -> None:
    """Where positions have another unit than the spacings, the headways tell whether the spacings have it too."""
    following = (spacing > 0) & (moved > 3)
    if following.sum() < 5:
        return
    headway = float(np.median(spacing[following] / moved[following]))
    otherwise = headway * reading.to_si("x") / reading.to_si("spacing")
    if _HEADWAYS[0] < otherwise < _HEADWAYS[1] and not _HEADWAYS[0] < headway < _HEADWAYS[1]:
        raise Implausible(
            f"With {reading.columns['spacing']!r} in {_name(reading.units['spacing'])}, vehicles typically follow "
            f"each other by {headway:.1f} s.",
            [{"spacing": reading.units["x"]}],
        )


def _sizes(samples: Samples, reading: Reading) -> dict[str, np.ndarray]:
    """The lengths and widths that the file gives: of cars, if it tells them apart."""
    cars = True if samples.kind is None else samples.kind == CAR
    given = {role: getattr(samples, role) for role in _PLAUSIBLE if role in reading.columns}
    known = {role: sizes[(sizes > 0) & cars] for role, sizes in given.items() if sizes is not None}
    return {role: sizes for role, sizes in known.items() if len(sizes)}


def _check_sizes(samples: Samples, reading: Reading) -> None:
    sizes = _sizes(samples, reading)
    typical = {role: float(np.median(values)) for role, values in sizes.items()}
    layouts = [{"layout": (PLAIN if reading.layout is HIGHD else HIGHD).name}]
    wrong = [role for role in sizes if role not in reading.trusted and _is_wrong(role, sizes, reading)]
    stoutest = 0.7 if reading.layout is HIGHD else 1.2  # highD's `width` and `height` must prove to be a car's outline
    stout = len(sizes) == 2 and typical["width"] > max(stoutest * typical["length"], 1.0)
    if stout and not (wrong and reading.units[wrong[0]] == "ft"):
        raise Implausible(
            f"Vehicles are too wide for their length: typically {typical['width']:.1f} m by "
            f"{reading.columns['width']!r}, and {typical['length']:.1f} m by {reading.columns['length']!r}. "
            "Are these two swapped?",
            layouts,
        )
    if len(sizes) == 2 and not wrong and typical["width"] < min(_PLAUSIBLE["width"][0], typical["length"] / 5):
        raise TrafficError(
            f"Vehicles are typically {typical['length']:.1f} m long and only {typical['width']:.1f} m wide, with "
            f"{reading.columns['width']!r} in {_name(reading.units['width'])}."
        )
    if not wrong:
        return
    role, unit = wrong[0], _other(reading.units[wrong[0]])
    only_sizes = dict.fromkeys(wrong, unit)
    alike = {"position": "x", "spacing": "spacing", "speed": "speed"}
    everything = {
        name: unit + "/s" * (name == "speed")
        for name, other in alike.items()
        if other not in reading.stated and reading.units.get(other, "").removesuffix("/s") == reading.units[role]
    }
    # A width beside no length may be the length of a box, so it is not enough to tell the unit by.
    units = [] if list(sizes) == ["width"] and reading.layout is PLAIN else [everything | only_sizes, only_sizes]
    raise Implausible(
        f"With {reading.columns[role]!r} in {_name(reading.units[role])}, a typical vehicle's {role} is "
        f"{typical[role]:.1f} m, which is believed only if its unit is stated.",
        [*units, *layouts],
    )


def _is_wrong(role: str, sizes: dict[str, np.ndarray], reading: Reading) -> bool:
    smallest, largest = _PLAUSIBLE[role]
    small, typical, large = np.quantile(sizes[role], [0.1, 0.5, 0.95])
    if role == "length" and "width" in sizes and small < 2 * largest and not _is_wrong("width", sizes, reading):
        largest = np.inf  # trucks alone
    too_small = typical < smallest and (
        role in reading.stated or (reading.units[role] == "ft" and small / FOOT > smallest)
    )
    return bool(
        too_small or small > largest or (role == "width" and large > _WIDEST_VEHICLES and role in reading.stated)
    )


def _lane_width(samples: Samples) -> float | None:
    """The metres between vehicles that drive abreast in one direction; None if too few do. Rows are in track order."""
    moment = np.rint(samples.time / SAME_TIME)
    distinct = np.unique(moment)
    rows = np.flatnonzero(np.isin(moment, distinct[:: len(distinct) // _MOMENTS + 1]))
    later = np.minimum(rows + _HEADING_ROWS, np.searchsorted(samples.id, samples.id[rows], "right") - 1)
    place, ahead = (samples.x[at] + 1j * samples.y[at] for at in (rows, later))
    moving = np.abs(ahead - place) > 1.0
    rows, place, heading = rows[moving], place[moving], np.exp(1j * np.angle(ahead - place))[moving]
    if len(rows) < 2:
        return None
    reach = 100.0  # m within which a neighbour is sought; moments lie further apart on the third axis
    points = np.c_[place.real, place.imag, 2 * reach * np.searchsorted(distinct, moment[rows])]
    distance, other = (found[:, 1] for found in KDTree(points).query(points, k=2, distance_upper_bound=reach))
    other = np.where(np.isfinite(distance), other, np.arange(len(rows)))
    offset = (place[other] - place) / heading
    abreast = (np.abs(offset.real) < 3 * np.abs(offset.imag)) & ((heading[other] / heading).real > 0.9)
    if len(np.unique(samples.id[rows][abreast])) < 6:
        return None
    return float(np.quantile(np.abs(offset.imag[abreast]), 0.2))  # many have an empty lane between them


def _check_lanes(lane: float | None, reading: Reading) -> None:
    unit = reading.units["x"]
    changes = [{"position": _other(unit)}]
    usual = lane is not None and _LANES[0] < lane < _LANES[1]
    if lane is not None:
        suspect = _LANES_IN_FEET[0] < lane < _LANES_IN_FEET[1] if unit == "m" else lane < _TOO_CLOSE
        if suspect or ("x" in reading.stated and not usual):
            raise Implausible(f"With positions in {_name(unit)}, vehicles drive abreast {lane:.1f} m apart.", changes)
    if reading.unproven and "x" not in reading.stated and not usual:
        raise Implausible(
            f"Neither the header nor the lanes show the unit of {reading.columns['x']!r}: NGSIM has it in feet, and "
            "other sources in metres.",
            [{"position": unit}, *changes],
        )
