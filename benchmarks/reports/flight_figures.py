"""Figures of single flights, over a road, a street scene and terrain."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.evaluation.episodes import FlightRecord
from benchmarks.evaluation.measures.scene import falls
from benchmarks.reports.pages import LABEL_LENGTH, colour, look, panels, shortened
from benchmarks.reports.scene_figures import IMPACTS, SECOND, add_keys, draw_ground, draw_users, scene_panels
from hetenv.overflight.env import RoadEnv
from hetenv.overflight.viewer import STYLE_COLOURS
from hetenv.risk.harm_map import HarmMap
from hetenv.traffic.car_following import STYLES
from hetenv.traffic.recording import DT

WEIGHTS = ("safe", "efficiency", "altitude")
_INKS = ("black", "#7b3294", "#d55e00", "#005a8c")  # that show on a green map
_DASHES = ("-", "--", ":", "-.")
_LEGEND_ROOM = 0.25  # of a panel's range, added above the tracks
_MARGIN = 50  # m of traffic drawn before and after a flight
_MAP_PIXELS, _RELIEF_PIXELS, _PROFILE_POINTS = 1500, 700, 800  # along the longer side


class Logged(NamedTuple):
    """One agent's flight, with what a figure shows beyond its record."""

    name: str
    flown: FlightRecord
    weights: np.ndarray  # (steps, 3) of a sampling planner; otherwise empty


@look()
def flight_figure(env: RoadEnv, flights: list[Logged]) -> Figure:
    """The panels of the paper's Figures 11 and 12, for flights of one scenario."""
    if env.settings.scene == "urban":
        return scene_figure(env, flights)
    figure, (above, heights, last) = panels(3, 1, 2.3)
    _draw_traffic(above, env, flights[0].flown.states)
    risks, weighing = heights.twinx(), all(len(flight.weights) for flight in flights)
    for index, (name, flown, weights) in enumerate(flights):
        states, time, dashes = flown.states, flown.states["step"] * DT, _DASHES[index % len(_DASHES)]
        above.plot(states["x"], states["y"], dashes, color="black", linewidth=2, label=name)
        heights.plot(time, states["z"], dashes, color=colour(0), label=name)
        risks.plot(time, states["risk"], dashes, color=colour(1), linewidth=1)
        for column, weight in enumerate(WEIGHTS if weighing else ()):
            last.plot(time[1:], weights[:, column], dashes, color=colour(column), label=f"{weight}, {name}")
        if not weighing:
            last.plot(time, states["cost"] / DT, dashes, color="black", label=name)
    above.set(title=f"(a) From above: {env.recording.label}", xlabel="x, m", ylabel="y, m")
    low, high = above.get_ylim()
    above.set_ylim(low, high + _LEGEND_ROOM * (high - low))
    above.legend(ncols=6, loc="upper center", fontsize=8)
    heights.set(
        title="(b) Height and risk score",
        xlabel="Time, s",
        ylim=(min(heights.get_ylim()[0], 85), max(heights.get_ylim()[1], 110)),
    )
    heights.set_ylabel("Height, m", color=colour(0))
    heights.legend(loc="upper left", ncols=3, fontsize=8)
    risks.set_ylabel("Risk score", color=colour(1))
    risks.set_ylim(0, 1)
    cost = "Deaths per 100 falls" if env.settings.cost == "harm" else "Chance of a strike"
    last.set(
        title="(c) Decision weights" if weighing else f"(c) {cost} if power failed",
        xlabel="Time, s",
    )
    last.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    return figure


def scene_figure(env: RoadEnv, flights: list[Logged]) -> Figure:
    """Flights of one scenario over a street scene: from above, and their height and cost against time."""
    figure, above, heights, costs = scene_panels()
    first, judged = flights[0].flown.states, env.settings.cost == "harm"
    for index, (name, flown, _) in enumerate(flights):
        states, time, ink = flown.states, flown.states["step"] * DT, _INKS[index % len(_INKS)]
        above.plot(states["x"], states["y"], "-s", color=ink, linewidth=1.3, markevery=[0], label=shortened(name))
        above.plot(states["impact_x"][::SECOND], states["impact_y"][::SECOND], color=ink, **IMPACTS)
        heights.plot(time, states["z"], color=ink)
        costs.plot(time, states["cost"] / DT, color=ink)
    harm = HarmMap.of(env.ground_map.raster, first["part"][0], env.settings)
    draw_ground(above, harm, *np.concatenate([line.get_xydata() for line in above.lines]).T)
    tracks, worst = above.get_legend_handles_labels()[0], falls(env.recording, first, first, None)
    draw_users(above, worst["users"], worst["worst"])
    add_keys(figure, [above], harm.top, worst["users"][-1], tracks)
    above.set_title(f"{env.recording.label}, as the costliest fall of {shortened(flights[0].name)} lands", fontsize=9)
    costs.set(xlabel="Time, s", title=f"{'Deaths per 100 falls' if judged else 'Chance of a strike'}, if power failed")
    return figure


def _draw_traffic(axis: Any, env: RoadEnv, states: np.ndarray) -> None:
    seen = env.seen_in(states["frame"][::2])
    near = (seen["x"] > states["x"].min() - _MARGIN) & (seen["x"] < states["x"].max() + _MARGIN)
    for right_edge, left_edge in env.ground_map.bands_of(states["part"][0]).carriageways:
        axis.axhspan(right_edge, left_edge, color="#eeeeee")
    for style, (name, shade) in enumerate(zip(STYLES, STYLE_COLOURS, strict=True)):
        mine = near & (seen["style"] == style)
        axis.plot(seen["x"][mine], seen["y"][mine], ".", color=shade, markersize=1.5, rasterized=True)
        axis.plot([], [], color=shade, label=name)


@look()
def fleet_figure(env: Any, flights: list[Logged]) -> Figure:
    """One flight of a fleet: tracks from above, heights, and each UAV's closest approach so far."""
    ((_, flown, _),) = flights
    figure, (above, heights, apart) = panels(3, 1, 2.6)
    _draw_traffic(above, env, flown.states[:, 0])
    for uav in range(flown.states.shape[1]):
        states = flown.of_uav(uav)
        above.plot(states["x"], states["y"], color=colour(uav), marker="o", markevery=[0], linewidth=2)
        heights.plot(states["step"] * DT, states["z"], color=colour(uav))
        apart.plot(states["step"] * DT, states["closest"], color=colour(uav))
    apart.axhline(env.settings.separation, color="#999999", linestyle=":")
    above.set(title=f"From above: {env.recording.label}", xlabel="x, m", ylabel="y, m")
    heights.set(title="Height, m", xlabel="Time, s")
    apart.set(
        title="The nearest that another UAV has come, m",
        xlabel="Time, s",
        ylim=(0, 6 * max(env.settings.separation, 5)),
    )
    return figure


@look()
def terrain_figure(env: Any, flights: list[Logged]) -> Figure:
    """The map with every track, and the profile under each."""
    from hetenv.terrain import viewer

    figure = Figure(figsize=(10, max(4.6, 1.6 * len(flights))), layout="constrained")
    axes = figure.subplot_mosaic([["map", str(row)] for row in range(len(flights))])
    above, area = axes.pop("map"), flights[0].flown.states[["x_min", "x_max", "y_min", "y_max"]][0].item()
    above.imshow(
        viewer.relief(env.airspace, area, _RELIEF_PIXELS / max(area[1] - area[0], area[3] - area[2])), extent=area
    )
    for index, (side, (name, flown, _)) in enumerate(zip(axes.values(), flights, strict=True)):
        track = np.column_stack([flown.states[axis] for axis in "xyz"])
        ink = _INKS[index % len(_INKS)]
        above.plot(*track[:, :2].T, color=ink, marker="s", markevery=[0])
        along, z, surface, floor, ceiling = viewer.profile(env.airspace, track, _PROFILE_POINTS)
        for values, shade, label in ((floor, viewer.CLEARANCE, "clearance"), (surface, viewer.GROUND, "surface")):
            side.fill_between(along, surface.min() - env.settings.scale, values, color=shade, label=label)
        side.plot(along, ceiling, color=viewer.CEILING, linewidth=1, label="ceiling")
        side.plot(along, z, color=ink)
        side.set_title(f"{name[:LABEL_LENGTH]}: {flown.outcome}, {flown.states['path'][-1]:.0f} m", color=ink)
        side.set(xlabel="Along the track, m" if index == len(flights) - 1 else "", ylabel="Altitude, m")
    above.plot(*env.places[1:, :2].T, "o", color=viewer.POINT, markeredgecolor="black")
    above.set(title=env.terrain.label, xlabel="East, m", ylabel="North, m")
    figure.legend(*side.get_legend_handles_labels(), ncols=3, loc="outside lower right")
    return figure


@look()
def map_figure(terrain: Any) -> Figure:
    """A `Terrain`'s surface heights from above."""
    figure, (axis,) = panels(1, 1, 7)
    every = max(terrain.surface.shape) // _MAP_PIXELS + 1
    image = axis.imshow(
        terrain.surface[::every, ::every],
        origin="lower",
        extent=(0, terrain.size[0], 0, terrain.size[1]),
        cmap="viridis",
    )
    axis.set(title=f"{terrain.label}; white has no data", xlabel="East, m", ylabel="North, m")
    figure.colorbar(image, label="Surface, m")
    return figure
