"""`hetenv assess`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs
from benchmarks.reports import FAILURE_RATE


def assess(
    flight: Annotated[
        Path,
        typer.Argument(help="A table of time, x, y and z: seconds into the recording, and its file's x and y."),
    ],
    env: Annotated[
        str | None,
        typer.Option(help="Transit or Drop: judge it as that, over a street scene. By default the traffic decides."),
    ] = None,
    traffic: Annotated[
        str | None,
        typer.Option(
            help="A file, a downloaded site, or built in. By default congested; with --env the mission's own, "
            "or none if a ground_map is set."
        ),
    ] = None,
    select: shared.Select = None,
    wind: Annotated[
        tuple[float, float] | None,
        typer.Option(help="The mean wind in x and y, m/s; by default the table's wind_x and wind_y, or none."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option("--plot", "--out", help="Draw where the harm arose into this .png, .svg or .pdf file."),
    ] = None,
    failure_rate: shared.FailureRate = FAILURE_RATE,
    overwrite: shared.Overwrite = False,
    as_json: shared.AsJson = False,
    settings: shared.Settings = None,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Score your own track, and show where its harm arose. `--set version=0` judges as the -v0 environments do."""
    from benchmarks.evaluation import assessing
    from hetenv.settings import assignments
    from hetenv.traffic.sources import DEFAULT

    track, mission, chosen = assessing.read_flight(flight), env and _scene_mission(env), assignments(settings)
    if mission and chosen.get("ground_map") and not traffic:
        track, recording = assessing.without_traffic(track)
    else:
        named = traffic or (mission.default_traffic if mission else DEFAULT)
        recording = shared.recording_of(named, select, columns, units, options)
    judged_by = (mission or assessing.settings_class(track, recording))(**chosen)
    if wind:
        track.wind[:] = complex(*wind)
    wind = wind or (float(track.wind.real.mean()), float(track.wind.imag.mean()))
    with outputs.claim([plot], overwrite):
        result = assessing.assess(track, recording, judged_by)
        if plot:
            from benchmarks.reports.assessed import figure_of
            from benchmarks.reports.pages import save_figure

            save_figure(figure_of(result, f"{flight.name} over {recording.label}"), plot)
    observed, charged = ("road", "mean traffic") if judged_by.scene == "road" else ("area", "ground map")
    if result.nearest:
        typer.echo(
            f"The flight is never above the observed {observed}: at best {result.nearest:.1f} m from it.", err=True
        )
    duration, unobserved = float(track.time[-1] - track.time[0]), float(result.unobserved.mean())
    figures, lines = _harm(result, duration, failure_rate) if result.settings.finds_harm else ({}, [])
    if as_json:
        figures |= {"exposure_s": result.exposure, "duration_s": duration, "peak_chance": float(result.chance.max())}
        figures["nearest_to_road_m"] = result.nearest
        print(json.dumps({**figures, "unobserved_share": unobserved, "wind": wind, "simulated": recording.simulated}))
        return
    print(f"{flight.name} over {recording.label}, wind {wind[0]:.1f}, {wind[1]:.1f} m/s: ", end="")
    print(f"harm {figures['harm']:.4f}, " if figures else "", end="")
    print(
        f"exposure {result.exposure:.4f} s in {duration:.1f} s of flight.", *lines, "The worst stretches:", sep="\n\n"
    )
    print(f"\n{assessing.worst_stretches(result)}")
    if unobserved and len(recording.truth.x):
        print(
            f"\n{unobserved:.0%} of the flight is beyond the observed {observed}, and is charged the {charged} there."
        )


def _scene_mission(env: str) -> Any:
    from benchmarks.evaluation.environments import scene_mission
    from hetenv.urban.missions import Drop, Transit

    if (mission := scene_mission(env)) not in (Transit, Drop):
        raise ValueError("--env is Transit or Drop here. Over a road leave it out: the track tells its mission.")
    return mission


def _harm(result: Any, duration: float, failure_rate: float) -> tuple[dict[str, Any], list[Any]]:
    """The figures on an `Assessment`'s harm, and the same as paragraphs."""
    from benchmarks.evaluation.measures.road import HIGH_SEVERITY, harm_columns
    from benchmarks.evaluation.same_job import control_flight
    from benchmarks.reports import harm

    own: dict[str, Any] = harm_columns(result.by_target)
    deaths, means = harm.deaths_per_hour(own["harm"], duration, harm.checked_failure_rate(failure_rate)), {"yours": own}
    figures = own | {"failure_rate": failure_rate, "deaths_per_flight_hour": deaths, "gain_over_static_map": None}
    try:
        mission, by_target, starts = control_flight(result)
    except ValueError as error:
        comparison = f"There is no gain over {harm.CONTROL} to give, since that cannot fly the same job: {error}"
    else:
        means[harm.CONTROL] = control = harm_columns(by_target)
        gain = harm.gain(control["harm"], own["harm"])
        figures |= {"gain_over_static_map": gain if own["harm"] else None, "static_map_harm": control["harm"]}
        comparison = (
            f"Taken as the mission {mission} from its first place to its last, it has a gain of {gain:.2f} × over "
            f"{harm.CONTROL}{f', in the mean of {starts} start times around its own' * (starts > 1)}; SORA credits "
            f"watching the ground with {harm.SORA_CREDIT} ×. " + harm.ranking_note(means, HIGH_SEVERITY)
        )
    rate = (
        f"At {failure_rate:g} power failures per flight hour that is {deaths:.1e} deaths per flight hour; SORA's "
        f"target is {harm.SORA_TARGET:.0e}. Harm by what would be struck, with the exposure in brackets:"
    )
    return figures, [rate, harm.split_table(means, "Flight"), comparison]
