"""The road's direction, edges, stretch and times come from where traffic flows."""

import functools
import re

import gymnasium as gym
import numpy as np
import polars as pl
import pytest

import hetenv
from benchmarks.evaluation.run import evaluate
from hetenv import TrafficError
from hetenv.traffic.road_frame import RoadFrame
from tests.traffic_files import bent, flowing, load, moved, ngsim, turned

X, Y, TIME, ID = pl.col("x"), pl.col("y"), pl.col("time"), pl.col("id")
AGENTS = ("straight", "impact-mpc")


@functools.cache
def clean():
    return flowing()


def stray(column, *values):
    """These values in cells spread over the table, the first and the last among them."""
    rows = np.linspace(0, len(clean()) - 1, len(values)).astype(int)
    return clean().with_columns(clean()[column].clone().scatter(rows, np.array(values, float)))


def standing(*places, seconds=(0, 160)):
    time = np.arange(seconds[0] * 5, seconds[1] * 5) / 5
    noise = np.random.default_rng(0).normal(0, 0.05, (2, len(time)))
    cars = ({"id": 9000 + n, "time": time, "x": x + noise[0], "y": y + noise[1]} for n, (x, y) in enumerate(places))
    return pl.concat([clean(), *map(pl.DataFrame, cars)])


def paused(seconds, table=None):
    return (clean() if table is None else table).with_columns(time=TIME + seconds * (TIME > 80))


def exposures(recording, episodes):
    results = evaluate(
        ",".join(AGENTS), "Inspection-v0", traffic=recording, episodes=episodes, split="all", distance=200
    )
    return [results.mean(agent, "exposure_s") for agent in AGENTS]


SAME_ROAD = {
    **{f"turned by {angle}°": lambda angle=angle: turned(clean(), angle) for angle in (0.2, 1, 45, 90, 180, 251)},
    "shifted": lambda: moved(clean(), lambda point: point + 512_345.6 + 4_123_456.3j),
    "mirrored in x": lambda: clean().with_columns(-X),
    "mirrored in y": lambda: clean().with_columns(-Y),
    "curved": lambda: turned(bent(clean(), 600), 130),
    "stray x": lambda: stray("x", 9999, -9999, 0, 1e8, 9999),
    "stray y": lambda: stray("y", 9999, 40, -25, -1e7, 300),
    "stray times": lambda: stray("time", 9999, -300, 400, 1e12, 20, -1e6),
    "one stray time, often": lambda: stray("time", *[9999] * 400),
    "parked beside": lambda: standing((250, 30), (100, -7), (300, 400)),
    "parked beyond": lambda: standing((-3000, 0), (560, 2), (9000, 0)),
    "parked for longer": lambda: standing((250, 30), seconds=(-100, 500)),
    "a lone long track": lambda: pl.concat([clean(), flowing([(2, 20)], 160, 3000, 200).with_columns(ID + 9000)]),
    **{f"a pause of {seconds} s": lambda seconds=seconds: paused(seconds) for seconds in (2, 20, 300, 5000)},
    "a pause cut out": lambda: clean().filter(~TIME.is_between(78, 82)),
    "all at once": lambda: turned(paused(100, standing((250, 30), (2000, 0))), 200),
}
FLOWN = ["shifted", "mirrored in x", "curved", "stray times", "all at once"]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return load(clean(), tmp_path_factory.mktemp("clean"))


@pytest.mark.parametrize("change", SAME_ROAD)
def test_the_road_is_the_same(change, reference, tmp_path):
    recording, expected = load(SAME_ROAD[change](), tmp_path), reference.parts[0]
    assert sum(part.recorded_frames for part in recording.parts) == pytest.approx(expected.frames, abs=45)
    observed = (recording.truth_frames.x_to - recording.truth_frames.x_from)[recording.frames("all")]
    assert np.mean(observed) == pytest.approx(500, abs=30)
    for part in recording.parts:
        assert part.left_edge - part.right_edge == pytest.approx(expected.left_edge - expected.right_edge, abs=0.5)
        assert part.carriageways == ((part.right_edge, part.left_edge, 1),)
        assert part.cover == pytest.approx(expected.cover, rel=0.1)


@pytest.fixture(scope="module")
def clean_exposures(reference):
    return exposures(reference, 40)


@pytest.mark.parametrize("change", FLOWN)
def test_exposure_changes_by_under_a_tenth(change, clean_exposures, tmp_path):
    # A mirrored road meets the winds from its other side, so its scenarios are others. Over 40 of them the planner's
    # mean has a standard error of 0.018, which is itself a tenth of it.
    sampling = 3 * 0.018 * (change in ("mirrored in x", "all at once"))
    measured = exposures(load(SAME_ROAD[change](), tmp_path), 40)
    assert measured == pytest.approx(clean_exposures, rel=0.1, abs=sampling)


def test_a_road_along_x_keeps_its_coordinates(reference, tmp_path):
    assert reference.parts[0].road_frame == RoadFrame() and not reference.notes["repairs"]
    np.testing.assert_allclose(np.unique(reference.truth.y), np.unique(clean()["y"]), atol=1e-6)
    assert load(clean().with_columns(-X), tmp_path, straighten=False).parts[0].carriageways[0].direction == -1


def test_stray_cells_are_dropped_and_counted(reference, tmp_path):
    recording = load(SAME_ROAD["stray x"](), tmp_path)
    assert recording.notes["repairs"]["impossible points dropped"] == 5
    assert recording.parts[0].vehicles == reference.parts[0].vehicles


@pytest.mark.parametrize(("column", "value"), [("Global_Time", 0), ("Global_Time", 1118847378900), ("Frame_ID", 9999)])
def test_a_stray_clock_makes_no_ngsim_period(column, value, tmp_path):
    table = ngsim(flowing(seconds=40).with_columns(length=4.5, width=1.8)).drop("v_Vel")
    recording = load(table.with_columns(table[column].clone().scatter([500, 3000], value)), tmp_path)
    assert [(part.name, part.frames) for part in recording.parts] == [("1", 399)]


def test_a_car_that_stands_on_the_road_or_is_parked_before_it_drives_off_moves_no_edge(reference, tmp_path):
    time = np.arange(800) / 5
    driven = np.maximum(time - 150, 0)
    leaving = pl.DataFrame({"id": 8000, "time": time, "x": 100 + 15 * driven, "y": np.maximum(8 - 4 * driven, 3.5)})
    part = load(pl.concat([standing((250, 0)), leaving]), tmp_path).parts[0]
    assert part.carriageways == reference.parts[0].carriageways and part.vehicles == reference.parts[0].vehicles + 2


def test_no_flight_spans_a_pause_and_splits_divide_the_recorded_time(tmp_path):
    recording = load(paused(300), tmp_path)
    part = recording.parts[0]
    assert part.pauses == ((801, 3802),) and sum(map(len, part.recorded("train"))) == int(0.7 * part.recorded_frames)
    env = gym.make("hetenv/Inspection-v0", traffic=recording, distance=200, split="all")
    with pytest.raises(ValueError, match=r"can start from 0\.0 to .* s, 380\.2 to"):
        env.reset(options={"start_time": 70})


def test_an_empty_road_is_no_pause(tmp_path):
    table = flowing([(0, 25)], seconds=3000, headway=60)
    assert np.diff(np.unique(table["time"])).max() > 100 and not load(table, tmp_path).parts[0].pauses


@pytest.mark.parametrize(("median", "angle"), [(0, 0), (0, 100), (20, 0), (20, 200)])
def test_a_two_way_road_has_two_carriageways(median, angle, tmp_path):
    lanes = [(-5.25, 22), (-1.75, 25), (1.75 + median, -24)]
    part = load(turned(flowing(lanes, 60), angle), tmp_path).parts[0]
    right, left = part.carriageways
    assert (right.direction, left.direction) == (1, -1)
    assert (right.right_edge, left.left_edge) == (part.right_edge, part.left_edge)
    assert [band[1] - band[0] for band in (right, left)] == pytest.approx([5.7, 3.0], abs=0.7)
    assert left.right_edge - right.left_edge == pytest.approx(median + 0.7, abs=0.8)


def beside(other):
    return pl.concat([flowing(seconds=60), other.with_columns(ID + 5000)])


def side_road(angle, length, start, headway=2.5):
    return moved(turned(flowing([(0, 12)], 60, length, headway), angle), lambda point: point + start)


NOT_ONE_ROAD = {
    "crossroads": (lambda: beside(side_road(90, 80, 250 - 40j)), "across"),
    "turned crossroads": (lambda: turned(beside(side_road(70, 500, 150 - 250j)), 33), "across"),
    "T-junction": (lambda: beside(side_road(90, 60, 250 + 5j, headway=6)), "across"),
    "roundabout": (lambda: bent(flowing([(0, 8)], 60, 150), 25), "across"),
    "square": (lambda: pl.concat(side_road(40 * n, 50, n).with_columns(ID + 100 * n) for n in range(9)), "across"),
    "fork": (lambda: beside(turned(flowing(seconds=60), 15)), "fork"),
    "two roads": (lambda: beside(flowing(seconds=60).with_columns(Y + 70)), "separate roads"),
    "corner": (lambda: bent(flowing([(0, 8)], 60, 120), 70), "turns by"),
}


@pytest.mark.parametrize("scene", NOT_ONE_ROAD)
def test_what_is_not_one_road_loads_and_is_refused_for_missions(scene, tmp_path):
    table, cause = NOT_ONE_ROAD[scene]
    recording = load(table(), tmp_path)
    assert recording.parts[0].road_frame == RoadFrame() and not recording.parts[0].carriageways
    with pytest.raises(TrafficError, match=f"not one road.*{cause}"):
        gym.make("hetenv/Delivery-v0", traffic=recording)


def test_a_ramp_or_a_quiet_bridge_leaves_it_one_road(tmp_path):
    ramp, bridge = side_road(-10, 250, 200 - 5j, headway=8), side_road(90, 80, 100 - 40j, headway=40)
    part = load(beside(pl.concat([ramp, bridge.with_columns(ID + 500)])), tmp_path).parts[0]
    assert not part.not_a_road and part.left_edge - part.right_edge < 20


def test_the_transform_is_that_of_a_circle_and_has_an_inverse(tmp_path):
    frame = load(moved(turned(bent(clean(), 600), 130), lambda point: point + 5e5 + 4e6j), tmp_path).parts[0].road_frame
    given = pl.DataFrame({"x": np.linspace(50, 450, 9), "y": np.linspace(-40, 40, 9)})
    mapped = turned(bent(given, 600), 130)
    points = mapped["x"].to_numpy() + 1j * mapped["y"].to_numpy() + 5e5 + 4e6j
    on_road = frame.to_road(points)
    np.testing.assert_allclose(np.diff(on_road), 50 + 10j, atol=0.5)
    np.testing.assert_allclose(
        frame.vectors_to_file(np.ones(9), on_road.real),
        np.exp(1j * (given["x"] / 600 + np.radians(130)).to_numpy()),
        atol=0.01,
    )
    anywhere = on_road * 3 - 500
    np.testing.assert_allclose(frame.to_road(frame.to_file(anywhere)), anywhere, atol=1e-5)


@pytest.mark.parametrize("name", ["Inspection-v0", "Fleet-v0"])
@pytest.mark.parametrize("shape", [{"length": 420}, {"seconds": 35}])
def test_the_longest_distance_that_is_named_fits(name, shape, tmp_path):
    recording = load(flowing(**{"seconds": 80} | shape), tmp_path)
    make = hetenv.parallel_env if name == "Fleet-v0" else functools.partial(gym.make, f"hetenv/{name}")
    with pytest.raises(TrafficError, match="longest that fits") as refusal:
        make(traffic=recording, split="all")
    distance = int(re.search(r"distance=(\d+)", str(refusal.value))[1])
    make(traffic=recording, split="all", distance=distance).reset(seed=0)
    with pytest.raises(TrafficError, match=f"distance={distance}"):
        make(traffic=recording, split="all", distance=distance + 1)


@pytest.mark.parametrize("every", [1, 2, 5])
def test_spacings_tell_how_much_traffic_is_missing(every, tmp_path):
    table = (
        flowing(seconds=600, length=200)
        .sort("x")
        .with_columns(spacing=(X.shift(-1) - X).over("time", "y").fill_null(0))
    )
    kept = np.flatnonzero(np.random.default_rng(0).random(1000) < 1 / every)
    recording = load(table.filter(ID.is_in(kept.tolist())), tmp_path)
    assert recording.parts[0].recorded_share == pytest.approx(1 / every, abs=0.08)
    assert ("sparse" in recording.missing_traffic) == (every > 1)


def walking(tracks):
    """One walker per (x, y, course in degrees, speed), for 60 s."""
    time = np.arange(300) / 5
    paths = (x + 1j * y + speed * time * np.exp(1j * np.radians(course)) for x, y, course, speed in tracks)
    return pl.concat(pl.DataFrame({"id": n, "time": time, "x": p.real, "y": p.imag}) for n, p in enumerate(paths))


def test_slower_walkers_who_cross_the_faster_ones_show_that_it_is_no_road(tmp_path):
    along, across = [(0, 3.5 * n, 0, 1.5) for n in range(6)], [(20 + 3.5 * n, -20, 90, 1.1) for n in range(4)]
    assert "drive across" in load(walking(along + across), tmp_path).parts[0].not_a_road


def test_pedestrians_alone_are_no_road(tmp_path):
    table = walking([(0, 3.5 * n, 0, 1.5) for n in range(6)]).with_columns(kind=pl.lit("pedestrian"))
    assert "are pedestrians" in load(table, tmp_path).parts[0].not_a_road
