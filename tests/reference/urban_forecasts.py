"""The forecaster for urban scenes, for one road user at a time."""

import numpy as np

from hetenv.forecasting.modes import KNOTS


def motion(time, points):
    """The noise, the position and the velocity of a pedestrian after samples at `time`, at complex `points`."""
    time, points = (each[max(np.searchsorted(time, time[-1] - 3, "right") - 1, 0) :] for each in (time, points))
    off = [
        abs(points[k] - np.interp(time[k], time[[k - 1, k + 1]], points[[k - 1, k + 1]]))
        - (time[k] - time[k - 1]) * (time[k + 1] - time[k]) / 2
        for k in range(1, len(time) - 1)
    ]
    noise = np.maximum(off, 0).mean() / np.sqrt(0.75 * np.pi)
    window = max(np.clip(0.8 * (noise / 0.02) ** 0.4, 0.4, 3), 1.5 * (time[-1] - time[-2]))
    roots = np.sqrt(np.clip(4 * (1 - (time[-1] - time) / window), 0, 1))
    design = np.c_[np.ones(len(time)), time - time[-1]] * roots[:, None]
    position, slope = np.linalg.lstsq(design, points * roots)[0]
    return noise, position, slope / (1 + noise**2 * np.linalg.inv(design.T @ design)[1, 1] / 1.3**2)


def lasting(seconds):
    return seconds * (1 - np.exp(-KNOTS / seconds))


def mean_course(site, user, candidates):
    """The weighted mean at the knots for a pedestrian's `Motion`, whose analogues are among the points `candidates`."""
    paths, v, best = site.paths, user.velocity, {}
    for point in candidates:
        u, offset = paths.velocity[point], user.position - paths.position[point]
        later = np.clip((offset * u.conjugate()).real / (abs(u) ** 2 + 0.09), -1, 1)
        distance = (
            abs((offset - u * later) / site.tuning.reach) ** 2
            + abs(v - u) ** 2 / (((abs(v) ** 2 + abs(u) ** 2) / 2 + 0.18) / 16 + user.doubt**2)
            + ((user.wait - paths.wait[point]) / (user.wait + paths.wait[point] + 6) / 0.3) ** 2
        )
        best.setdefault(paths.last[point], []).append((distance, point, later))
    own, trust = site.own[2] @ user.terms, 1 - (user.doubt / 1.3) ** 2
    courses, weights = [own], [site.tuning.own_weight]
    for distance, point, later in sorted(each for each in map(min, best.values()) if each[0] < 12)[:12]:
        u, last = paths.velocity[point], paths.last[point]
        seconds = np.r_[-9, np.arange(last - point + 1) / 2, (last - point) / 2 + 999]
        path = paths.position[point : last + 1]
        path = np.r_[path[0] - 9 * u, path, path[-1] + 999 * paths.velocity[last]]
        pace = ((abs(v) + 0.3) / (abs(u) + 0.3)) ** (0.7 * trust)
        moved = np.interp(later + pace * KNOTS, seconds, path) - np.interp(later, seconds, path)
        courses.append(moved + trust * (v - pace * u) * lasting(1.5) + (own - v * lasting(60)) / 2)
        parting = abs(courses[-1][5] - own[5]) / site.tuning.outlier / (abs(v) + user.doubt + 0.6)
        weights.append(np.exp(-distance / 2) / max(parting, 1))
    return user.position + np.average(courses, axis=0, weights=weights)
