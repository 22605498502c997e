"""The figure of a user's own flight, as `hetenv assess` judged it."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.evaluation.assessing import Assessment
from benchmarks.evaluation.measures.scene import users_near
from benchmarks.reports.pages import ROAD_COLOUR, colour, look, panels
from benchmarks.reports.scene_figures import IMPACTS, SECOND, add_keys, draw_ground, draw_users, scene_panels
from hetenv.risk.harm_map import HarmMap
from hetenv.traffic.recording import DT


@look()
def figure_of(result: Assessment, title: str) -> Figure:
    """The track from above, and its cost per second over time."""
    rate = "Deaths per 100 falls" if result.settings.cost == "harm" else "Chance of a strike"
    figure, above, over_time = _over_road(result, rate) if result.settings.scene == "road" else _over_scene(result)
    above.set(title=title)
    over_time.fill_between(result.time, result.cost, color=colour(1), alpha=0.6)
    over_time.set(xlabel="Time into the recording, s", ylabel=rate)
    total = over_time.twinx()
    total.plot(result.time, np.cumsum(result.cost) * DT, color="black")
    total.set(ylabel=f"{result.cost_name}: so far (line)", ylim=(0, None))
    return figure


def _over_road(result: Assessment, rate: str) -> tuple[Figure, Any, Any]:
    figure, (above, over_time) = panels(2, 1, 2.6)
    for edges in result.carriageways:
        above.axhspan(*edges, color=ROAD_COLOUR)
    dots = above.scatter(*result.place[:, :2].T, c=result.cost, s=14, cmap="inferno_r", vmin=0, zorder=3)
    figure.colorbar(dots, ax=above, label=rate)
    above.set(xlabel="Along the road, m", ylabel="To its left, m")
    return figure, above, over_time


def _over_scene(result: Assessment) -> tuple[Figure, Any, Any]:
    figure, above, heights, over_time = scene_panels()
    velocities, costliest = np.diff(result.place, axis=0, prepend=[result.start]) / DT, int(result.cost.argmax())
    *hits, worst = (
        result.model.fall.footprint(result.place[step], velocities[step], (wind.real, wind.imag))
        for step in (*range(0, len(velocities), SECOND), costliest)
        for wind in [result.wind[step]]
    )
    track, impacts = result.place[:, :2].T, np.array([(hit.x, hit.y) for hit in hits]).T
    harm, part = HarmMap.of(result.model.ground.raster, 0, result.settings), result.recording.parts[0]
    draw_ground(above, harm, *np.c_[track, impacts])
    lines = above.plot(*track, "-s", color="black", linewidth=1.3, markevery=[0], label="track, from the square")
    above.plot(*impacts, color="black", **IMPACTS)
    landing = min(part.first_frame + round((result.time[costliest] + worst.time) / DT), part.span()[-1])
    users = users_near(result.recording, landing, complex(worst.x, worst.y))
    draw_users(above, users, (worst.x, worst.y))
    add_keys(figure, [above], harm.top, map(int, users[-1]), lines)
    heights.plot(result.time, result.place[:, 2], color="black")
    return figure, above, over_time
