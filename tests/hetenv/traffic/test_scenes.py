"""Urban scenes: no direction is special, headings hold at a standstill, and each layout gives the same scene."""

import json

import numpy as np
import polars as pl
import pyproj
import pytest

import hetenv
from hetenv import TrafficError
from hetenv.traffic import scene_motion, tracking
from hetenv.traffic.kinds import KINDS, PEDESTRIAN, SIZES
from hetenv.traffic.sensors import through_sensors
from tests.reference import tracking as reference
from tests.traffic_files import flowing, load, moved, noisy, steady, street, turned

x, y, time, kind, course = map(pl.col, ("x", "y", "time", "kind", "true_course"))
ON_FOOT = kind == "pedestrian"


def tracks(recording, table="truth"):
    """Points, velocities and headings as complex numbers, by id and then by frame."""
    rows = getattr(recording, table)
    order = np.lexsort((getattr(recording, f"{table}_frames").of_rows(), rows.id))
    heading = rows.heading if table == "truth" else recording.seen_headings
    return np.array([rows.x + 1j * rows.y, rows.vx + 1j * rows.vy, np.exp(1j * heading)])[:, order]


def points(table):
    return table["x"].to_numpy() + 1j * table["y"].to_numpy()


def degrees_off(heading, table):
    return np.degrees(np.abs(np.angle(heading / np.exp(1j * table["true_course"].to_numpy()))))


def assert_is_the_street(recording, table=None, tolerance=1e-3):
    table, (part,) = street() if table is None else table, recording.parts
    kinds = table.unique("id", maintain_order=True)["kind"].to_list()
    assert part.scene == "urban" and [KINDS[index] for index in recording.kinds] == kinds
    np.testing.assert_allclose(tracks(recording)[0], points(table), atol=tolerance)


def test_the_filter_in_the_plane_is_that_of_each_axis():
    random, times = np.random.default_rng(0), np.arange(60) / 10
    point = np.cumsum(random.normal(0, 0.3, (60, 2)) @ [1, 1j])
    found = tracking.kalman(np.zeros(60, np.int32), times, point, tracking.Model(np.full(60, 0.3), np.ones(60), 1.5))
    along, across = (np.array(reference.kalman(times, axis, 0.3, 1.0, 1.5, 70.0)) for axis in (point.real, point.imag))
    np.testing.assert_allclose(np.array(found[:3]).T[1:], (along + 1j * across)[1:, :3], atol=1e-6)
    jitter = random.normal(0, 0.2, (600, 2)) @ [1, 1j]
    assert tracking.follow(np.zeros(600, np.int32), np.arange(600) / 10, jitter).noise[-1] == pytest.approx(0.2, 0.2)


def test_trailing_headings_match_the_reference():
    walks = np.cumsum(np.random.default_rng(0).normal(0, 0.3, (3, 200, 2)), axis=1)
    track, none = np.repeat(np.arange(3, dtype=np.int32), 200), np.zeros(600, complex)
    found = scene_motion.trailing_headings(track, (walks @ [1, 1j]).ravel(), np.full(600, 1.2), none)
    expected = np.concatenate([reference.trailing_headings(walk, 1.2) for walk in walks])
    np.testing.assert_allclose(found, np.nan_to_num(np.exp(1j * expected)), atol=1e-9)


@pytest.mark.parametrize("noise", [0, 0.15])
def test_a_turned_and_shifted_scene_gives_the_turned_and_shifted_result(noise, tmp_path):
    table, turn, shift = noisy(street(), noise), np.exp(2j), 4e5 + 5e6j
    one, other = load(table, tmp_path), load(moved(table, lambda point: point * turn + shift), tmp_path, "other.csv")
    frame = other.parts[0].road_frame
    for name in ("truth", "seen"):
        (point, velocity, heading), found = tracks(one, name), tracks(other, name)
        np.testing.assert_allclose(
            frame.to_file(found[0].astype(complex)), point.astype(complex) * turn + shift, 0, 1e-3
        )
        np.testing.assert_allclose(found[1], velocity * turn, atol=1e-3)
        known = (heading != 1) | (found[2] != 1)
        np.testing.assert_allclose(found[2][known], heading[known] * turn, atol=1e-3)


def test_seen_uses_only_the_past(tmp_path):
    table = noisy(street(25), 0.1).filter(time >= pl.col("id"))
    whole, cut = load(table, tmp_path), load(table.filter(time <= 12), tmp_path, "cut.csv")
    rows = len(cut.seen.x)
    np.testing.assert_array_equal(whole.arrays["seen"][:, :rows], cut.arrays["seen"])
    np.testing.assert_array_equal(whole.seen_headings[:rows], cut.seen_headings)


@pytest.mark.parametrize(("noise", "degrees", "speed_error"), [(0, 8, 0.05), (0.1, 15, 0.4), (0.3, 25, 0.7)])
def test_velocities_and_headings_hold_whatever_the_way_and_at_a_standstill(noise, degrees, speed_error, tmp_path):
    table = street()
    recording = load(noisy(table, noise), tmp_path)
    truth, seen, settled = tracks(recording), tracks(recording, "seen"), table["time"].to_numpy() > 4
    assert degrees_off(truth[2], table)[settled].max() < degrees > degrees_off(seen[2], table)[settled].max()
    standing = truth[2][table.select(ON_FOOT & time.is_between(12, 20)).to_series().to_numpy()].reshape(6, -1)
    assert np.degrees(np.abs(np.angle(standing / standing[:, :1]))).max() <= degrees * (noise > 0)
    exact = tracks(load(table, tmp_path, "clean.csv"))[1]
    assert np.abs(seen[1] - exact)[settled].mean() < speed_error
    assert recording.truth.length.min() == SIZES[PEDESTRIAN, 0] and recording.truth.length.max() == 12


def test_sensors_treat_a_scene_as_a_scene(tmp_path):
    clean = load(street(), tmp_path)
    error = tracks(through_sensors(clean, 0.3, 0.0), "seen")[1] - tracks(clean)[1]
    assert np.abs(error.real).mean() == pytest.approx(np.abs(error.imag).mean(), rel=0.2) and np.abs(error).mean() < 0.7


def test_who_turns_back_unseen_stays_one_and_who_leaps_is_two(tmp_path):
    there_and_back = steady([(0, 0, 4)], 20).with_columns(x=40 - (x - 40).abs(), kind=pl.lit("bicycle"))
    assert load(there_and_back.filter(~time.is_between(10.05, 14)), tmp_path).parts[0].vehicles == 1
    leap = steady([(0, 0, 1)], 20).with_columns(x + 50 * (time > 10), kind=pl.lit("pedestrian"))
    assert load(leap.filter(~time.is_between(9, 11)), tmp_path).parts[0].vehicles == 2


def test_a_parked_car_points_as_those_that_pass_it(tmp_path):
    table = turned(steady([(0, 0, 8), (50, 3, 0)], 20), 70).with_columns(kind=pl.lit("car"))
    assert load(table, tmp_path, urban=True).truth.heading == pytest.approx(np.radians(70), abs=1e-4)


def test_a_gap_in_the_film_is_a_pause_and_an_empty_street_is_not(tmp_path):
    assert load(street().filter(~time.is_between(4.05, 6.95)), tmp_path).parts[0].pauses == ((41, 70),)
    in_turn = street().filter(ON_FOOT).with_columns(time + 50 * pl.col("id"))
    assert load(in_turn, tmp_path).parts[0].pauses == ()


def test_walkers_without_a_kind_are_not_taken_for_cars(tmp_path):
    assert set(load(street().filter(ON_FOOT).drop("kind"), tmp_path).kinds) == {PEDESTRIAN}
    assert set(load(street().drop("kind"), tmp_path).kinds) == {KINDS.index("car")}


def test_a_kind_that_is_named_once_holds_for_the_track(tmp_path):
    assert_is_the_street(load(street().with_columns(pl.when(time == 0).then(kind)), tmp_path))


def test_a_kind_in_another_language_warns(tmp_path):
    with pytest.warns(UserWarning, match="unknown kind, such as 'Fußgänger', taken as cars"):
        load(street().with_columns(kind.replace({"pedestrian": "Fußgänger"})), tmp_path)


def test_times_in_whole_milliseconds_keep_their_rate(tmp_path):
    assert load(street(30).with_columns(time.round(3)), tmp_path).parts[0].sample_period == 0.0333
    assert load(street(30).with_columns((time * 1.001).round(3)), tmp_path).parts[0].sample_period == 0.0334


def test_a_road_stays_one_until_many_walk_across_it(tmp_path):
    road = flowing(seconds=60).with_columns(kind=pl.lit("car"))

    def with_others(table, name):
        others = table.with_columns(pl.col("id") + 1000, kind=pl.lit(name))
        return load(pl.concat([road, others], how="vertical_relaxed"), tmp_path)

    alone, beside = load(road, tmp_path).parts[0], steady([(20 * n, 8, 5) for n in range(12)], 59, 5)
    for name, table in (("bicycle", beside), ("pedestrian", beside.with_columns(x / 4))):
        recording = with_others(table, name)
        assert recording.parts[0].scene == "road" and recording.parts[0].carriageways == alone.carriageways
        assert recording.seen.vx[recording.seen.y > 6].max() < 5.1
    across = turned(steady([(-20, -20 * n, 1.3) for n in range(15)], 59, 5), 90)
    assert "walk or cycle across" in with_others(across, "pedestrian").parts[0].not_a_road


HEADINGS = {
    "heading": course,
    "Yaw (deg)": course.degrees(),
    "angle": course.degrees() % 360,
    "bearing": (90 - course.degrees()) % 360,
    "psi_rad": -course,
}


@pytest.mark.parametrize("name", HEADINGS)
def test_stated_headings_are_used_however_they_count(name, tmp_path):
    recording = load(street().with_columns(HEADINGS[name].alias(name)), tmp_path)
    assert max(degrees_off(tracks(recording, table)[2], street()).max() for table in ("truth", "seen")) < 0.01


@pytest.mark.parametrize("heading", [pl.lit("NB"), pl.lit(0)])
def test_headings_that_tell_nothing_leave_it_to_the_motion(heading, tmp_path):
    assert np.median(degrees_off(tracks(load(street().with_columns(heading=heading), tmp_path))[2], street())) < 1


def test_stanford_drone(tmp_path):
    table = street(30).filter(kind != "car")
    boxes = {"left": x / 0.04 - 20, "top": -y / 0.04 - 30, "right": x / 0.04 + 20, "bottom": -y / 0.04 + 30}
    label = kind.replace({"bicycle": "Biker"}).str.to_titlecase()
    rows = table.select(
        "id", **boxes, frame=(time * 30).round().cast(int), lost=0, occluded=0, generated=1, label=label
    )
    rows = pl.concat([rows, rows.with_columns(pl.col("frame") + 901, lost=1)])
    rows.write_csv(tmp_path / "annotations.txt", separator=" ", include_header=False, quote_style="non_numeric")
    with pytest.raises(TrafficError, match=r"in pixels.*--unit length="):
        hetenv.load_traffic(tmp_path / "annotations.txt")
    recording = hetenv.load_traffic(tmp_path / "annotations.txt", units={"length": "0.04m"})
    assert_is_the_street(recording, street().filter(kind != "car"))
    assert recording.parts[0].road_frame.to_file(np.array([1 + 2j])) == 1 - 2j
    with pytest.raises(TrafficError, match="pedestrians typically move"):
        hetenv.load_traffic(tmp_path / "annotations.txt", units={"length": "0.4m"})
    with pytest.raises(TrafficError, match="no extent"):
        load(table.select("id", "time", xmin=x, ymin=y, xmax=1, ymax=1), tmp_path, units={"length": "0.04m"})


@pytest.mark.parametrize("rate", [15, 25])
def test_eth_and_ucy_tell_their_rate_by_their_velocities(rate, tmp_path):
    walkers, path = street().filter(ON_FOOT), tmp_path / "obsmat.txt"
    table = walkers.filter((time * 10).round() % 4 == 0).with_columns(frame=(time * rate).round())
    ahead = {axis: (-pl.col(axis).diff(-1) / 0.4).forward_fill().over("id") for axis in "xy"}

    def read(table, **options):
        table.cast(float).write_csv(path, separator="\t", include_header=False, float_scientific=True)
        return hetenv.load_traffic(path, **options)

    full = table.select("frame", "id", "x", pl.lit(0), "y", vx=ahead["x"], vz=0, vy=ahead["y"])
    assert_is_the_street(read(full), walkers, 0.15)
    with pytest.raises(TrafficError, match=f"the frame rate is {rate}"):
        read(full, units={"frame": "10Hz"})
    with pytest.raises(TrafficError, match="--unit frame=NHz"):
        read(full.with_columns(vx=0, vy=0))
    with pytest.raises(TrafficError, match="layout=ETH"):
        read(table.select("frame", "id", "x", "y"))
    assert_is_the_street(
        read(table.select("frame", "id", "x", "y"), layout="ETH", units={"frame": f"{rate}Hz"}), walkers, 0.15
    )


def test_interaction_s_pedestrians_come_from_its_second_file(tmp_path):
    table = street().filter(kind != "bicycle")
    columns = {"frame_id": time * 10, "timestamp_ms": time * 1000, "agent_type": kind, "x": x, "y": y, "vx": 0, "vy": 0}
    walkers = table.filter(ON_FOOT).with_columns(kind=pl.lit("pedestrian/bicycle"))
    walkers.select(track_id=pl.format("P{}", pl.col("id") - 3), **columns).write_csv(tmp_path / "pedestrians.csv")
    vehicles = table.filter(~ON_FOOT).select(track_id="id", **columns, psi_rad=course, length=5, width=2)
    recording = load(vehicles, tmp_path, with_=tmp_path / "pedestrians.csv")
    assert_is_the_street(recording, table)
    assert (recording.notes["layout"], recording.notes["rows_in_file"]) == ("INTERACTION", len(table))
    assert np.unique(recording.truth.length) == pytest.approx([0.6, 5])
    assert degrees_off(tracks(recording)[2], table).max() < 0.1
    with pytest.raises(TrafficError, match=r"pedestrians\.csv: .*one layout"):
        load(street(), tmp_path, with_=tmp_path / "pedestrians.csv")


def test_ind_with_its_side_files(tmp_path):
    columns = {"frame": (time * 25).round(), "xCenter": x, "yCenter": y, "heading": course.degrees() % 360}
    table = street(25).select(recordingId=3, trackId="id", **columns, width=0, length=0, laneletId=pl.lit("7;8"))
    (tmp_path / "03_recordingMeta.csv").write_text("recordingId,frameRate\n3,25\n")
    street().select(trackId="id", initialFrame=0, **{"class": kind}).unique().write_csv(tmp_path / "03_tracksMeta.csv")
    recording = load(table, tmp_path, "03_tracks.csv")
    assert_is_the_street(recording, tolerance=0.01)
    assert degrees_off(tracks(recording)[2], street()).max() < 0.01


def on_globe(table):
    """The same distances and bearings from a place in Athens."""
    point, start = points(table), np.ones(len(table))
    lon, lat, _ = pyproj.Geod(ellps="WGS84").fwd(23.73 * start, 37.98 * start, 90 - np.angle(point, True), abs(point))
    return table.with_columns(x=lon, y=lat)


def test_degrees_convert_both_ways(tmp_path):
    table = on_globe(street())
    named = load(table.rename({"x": "Longitude", "y": "Latitude"}), tmp_path)
    found, frame = tracks(named)[0].astype(complex), named.parts[0].road_frame
    np.testing.assert_allclose(found - found[0], points(street()) - points(street())[0], atol=0.01)
    np.testing.assert_allclose(frame.to_file(found), points(table), 0, 1e-8)
    np.testing.assert_allclose(frame.to_road(points(table)[:1, None]), found[:1, None], atol=1e-3)
    swapped = load(table.rename({"x": "lon", "y": "lat"}), tmp_path, columns={"x": "lat", "y": "lon"})
    for same in (swapped, load(table, tmp_path, units={"position": "deg"})):
        np.testing.assert_array_equal(same.arrays["truth"], named.arrays["truth"])
    with pytest.raises(TrafficError, match="--unit position=deg"):
        load(table, tmp_path)
    with pytest.raises(TrafficError, match="latitude within"):
        load(street().with_columns(y + 500), tmp_path, units={"position": "deg"})


def test_pneuma_has_a_line_per_track(tmp_path):
    table, lines = (
        street().filter(~ON_FOOT),
        ["track_id; type; traveled_d; avg_speed; lat; lon; speed; lon_acc; lat_acc; time"],
    )
    for track, speed in zip(on_globe(table).partition_by("id"), (8, 6, 4), strict=True):
        samples = "".join(f"{lat}; {lon}; {3.6 * speed}; 0; 0; {t}; " for lat, lon, t in track["y", "x", "time"].rows())
        lines.append(f"{track['id'][0]}; {track['kind'][0].title()}; 1; 1; {samples}")
    (tmp_path / "p.csv").write_text("\n".join(lines))
    recording = hetenv.load_traffic(tmp_path / "p.csv")
    assert_is_the_street(recording, moved(table, lambda point: point - point[0] + tracks(recording)[0][0]), 0.01)
    assert recording.notes["rows_in_file"] == len(table) and not recording.notes["repairs"]


def test_a_table_in_pixels_is_asked_for_its_scale(tmp_path):
    table = street().with_columns(x * 25, y * 25)
    for asked in (table, table.rename({"x": "x_px", "y": "y_px"}), table.with_columns(length=100, width=45)):
        with pytest.raises(TrafficError, match="--unit length="):
            load(asked, tmp_path)
        recording = load(asked, tmp_path, units={"length": "0.04m"})
        assert_is_the_street(recording)
    assert recording.truth.length == pytest.approx(4)


def test_sumo_s_fronts_become_centres_and_its_passengers_are_left_out(tmp_path):
    table, steps = street().filter(kind != "bus"), []
    lengths = {"car": 5, "bicycle": 1.6, "pedestrian": 0}
    for step in table.partition_by("time"):
        steps.append(f'<timestep time="{step["time"][0]}">')
        for number, _, east, north, name, way in step.rows():
            front = east + 1j * north + lengths[name] / 2 * np.exp(1j * way)
            place = f'x="{front.real}" y="{front.imag}" angle="{(90 - np.degrees(way)) % 360}"'
            vehicle = f'<vehicle id="{number}" type="DEFAULT_{"VEH" if name == "car" else "BIKE"}TYPE" {place}/>'
            steps.append(f'<person id="{number - 3}" {place}/>' if name == "pedestrian" else vehicle)
            steps.append(f'<person id="rider" {place}/>' * (name == "car"))
        steps.append("</timestep>")
    (tmp_path / "fcd.xml").write_text(f"<fcd-export>{''.join(steps)}</fcd-export>")
    assert_is_the_street(hetenv.load_traffic(tmp_path / "fcd.xml"), table)


def test_data_info_counts_kinds_and_draws_scenes_beside_roads(command, tmp_path):
    road = flowing(seconds=20).with_columns(kind=pl.lit("truck"), part=pl.lit("a"))
    pl.concat([road, street().with_columns(part=pl.lit("b"))], how="diagonal_relaxed").write_csv(tmp_path / "t.csv")
    facts = json.loads(command("data", "info", tmp_path / "t.csv", "--json", "--plot", tmp_path / "t.png"))
    assert [part["scene"] for part in facts["part_details"]] == ["road", "urban"] and (tmp_path / "t.png").exists()
    assert facts["kinds"] == {"car": 1, "truck": road["id"].n_unique(), "bus": 1, "bicycle": 1, "pedestrian": 6}
    assert "bicycle 1, pedestrian 6." in command("data", "info", tmp_path / "t.csv", "--select", "b")
