import gzip
import subprocess
import zipfile

import numpy as np
import polars as pl
import pytest

import hetenv
from hetenv import TrafficError
from tests.traffic_files import FOOT, assert_same_traffic, load, ngsim, plain, small, steady


@pytest.fixture
def clean(tmp_path):
    return load(small(), tmp_path, "clean.csv")


def test_ngsim_is_read_in_metres_from_the_centre_with_y_to_the_left(tmp_path):
    rows = "".join(f"7,{f},{1000 * 100 + f * 100},6,{100 + 5 * f},20,6,50\n" for f in range(30))
    (tmp_path / "n.csv").write_text("Vehicle_ID,Frame_ID,Global_Time,Local_X,Local_Y,v_Length,v_Width,v_Vel\n" + rows)
    recording = hetenv.load_traffic(tmp_path / "n.csv")
    assert recording.parts[0].frames == 30
    np.testing.assert_allclose(recording.truth.x, (90 + 5 * np.arange(30)) * FOOT, atol=1e-4)
    np.testing.assert_allclose([recording.seen.y, recording.seen.vx], [[-6 * FOOT] * 30, [50 * FOOT] * 30], atol=1e-4)


def with_arterial_columns(table):
    zones = [pl.lit(1).alias(name) for name in "abcdef"]
    return table.select(*table.columns[:14], *zones, *table.columns[14:])


def blank_separated(table):
    return "".join("   " + "  ".join(map(str, row)) + " \r\n" for row in table.rows())


NGSIM_FORMS = {
    "csv": lambda t: t.write_csv(),
    "txt18": blank_separated,
    "txt24": lambda t: blank_separated(with_arterial_columns(t)),
    "headerless": lambda t: t.write_csv(include_header=False),
    "api": lambda t: t.drop("Frame_ID").rename(str.lower).write_csv(quote_style="always"),
    "frames only": lambda t: t.select("Vehicle_ID", "Frame_ID", "Local_X", "Local_Y", "v_Length").write_csv(),
    "rounded clock": lambda t: t.with_columns(Global_Time=pl.lit("1.11885E+12")).write_csv(),
    "semicolons": lambda t: t.write_csv(separator=";", decimal_comma=True),
    "tabs": lambda t: t.write_csv(separator="\t"),
    "upper case": lambda t: t.rename(str.upper).write_csv(),
    "title": lambda t: 'My "US-101, cut\n\n' + t.write_csv(),
    "empty rows": lambda t: t.write_csv().replace("\n", "\n\n" + "," * 17 + "\n"),
    "windows": lambda t: "\ufeff" + t.write_csv(line_terminator="\r\n"),
    "thousands": lambda t: t.with_columns(pl.Series("Global_Time", [f"{v:,}" for v in t["Global_Time"]])).write_csv(),
    "shuffled and doubled": lambda t: pl.concat([t, t[::5]]).sample(fraction=1, shuffle=True, seed=0).write_csv(),
    "total row": lambda t: t.write_csv() + "Total" + ",999" * 17 + "\n",
    "headerless title": lambda t: "Report" + "," * 17 + "\n" + t.write_csv(include_header=False),
    "empty column": lambda t: t.with_columns(v_Width=None).write_csv(),
    "two headers": lambda t: t[:300].write_csv() + t[300:].write_csv(),
}


@pytest.mark.parametrize("form", NGSIM_FORMS)
def test_every_form_of_ngsim_gives_the_same_traffic(form, clean, tmp_path):
    (tmp_path / "form").write_bytes(NGSIM_FORMS[form](ngsim(small())).encode())
    assert_same_traffic(hetenv.load_traffic(tmp_path / "form"), clean)


def test_gzip_zip_and_parquet(clean, tmp_path):
    text = small().write_csv()
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    small().write_parquet(tmp_path / "a.parquet")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("README.txt", "about")
        archive.writestr("folder/a.csv", text)
    for name in ("a.csv.gz", "a.parquet", "a.zip"):
        assert_same_traffic(hetenv.load_traffic(tmp_path / name), clean)
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", text)
    with pytest.raises(TrafficError, match=r"member.*b\.csv"):
        hetenv.load_traffic(tmp_path / "a.zip")
    assert_same_traffic(hetenv.load_traffic(tmp_path / "a.zip", member="b.csv"), clean)


def test_another_table_through_a_mapping(clean, tmp_path):
    table = small().select(
        car=pl.format("car {}", "id"), tick=pl.col("time") * 10, s=pl.col("x") / FOOT, d="y", length="length"
    )
    options = {
        "columns": {"id": "car", "frame": "tick", "x": "s", "y": "d"},
        "units": {"frame": "10 Hz", "x": "ft", "d": "m"},
    }
    assert_same_traffic(load(table, tmp_path, **options), clean)
    with pytest.raises(TrafficError, match="No column for id"):
        load(table, tmp_path)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%dT%H:%M:%S%.3f", "%d.%m.%Y %H:%M:%S%.3f", "%m/%d/%Y %H:%M:%S%.3f", "%H:%M:%S%.3f"]
)
def test_clock_times(spelling, clean, tmp_path):
    moment = pl.datetime(2020, 6, 15, 7, 59, 58) + pl.duration(milliseconds=(pl.col("time") * 1000).round())
    assert_same_traffic(load(small().with_columns(time=moment.dt.strftime(spelling)), tmp_path), clean)


def test_sites_and_overlapping_periods_are_never_mixed(tmp_path):
    periods = [("us-101", 1118846978900), ("us-101", 1118846982900), ("i-80", 1113433135300)]
    table = pl.concat(ngsim(small(), epoch).with_columns(Location=pl.lit(site)) for site, epoch in periods)
    recording = load(table.sample(fraction=1, shuffle=True, seed=1), tmp_path)
    assert [(part.name, part.rows) for part in recording.parts] == [
        (n, len(small())) for n in ("i-80", "us-101/1", "us-101/2")
    ]
    assert [len(recording.select(name).parts) for name in ("US-101", "us-101/2", ["i-80", "us-101/1"])] == [2, 1, 2]
    with pytest.raises(ValueError, match="us-101/1"):
        recording.select("us-102")


def test_periods_without_frames_are_told_apart_by_their_ids(tmp_path):
    period = plain({"preset": "light", "duration": 400, "flow": 1200, "length": 200})
    table = pl.concat([ngsim(period, 0), ngsim(period, 370_000)]).drop("Frame_ID")
    assert [part.rows for part in load(table, tmp_path).parts] == [len(period)] * 2


def test_splits_divide_time_with_a_gap(clean):
    part = hetenv.load_traffic("light", duration=100).parts[0]
    assert (part.span("train"), part.span("test")) == (range(700), range(800, 1000))


def test_repairs_are_counted(tmp_path):
    track = steady([(0, 0, 10)], 40).filter(~pl.col("time").is_between(5, 6) & ~pl.col("time").is_between(10, 20))
    again = steady([(0, 0, 10)], 5).with_columns(pl.col("time") + 50)
    blank = track[:2].with_columns(x=pl.lit(None, pl.Float64))
    recording = load(pl.concat([again, track, track[:3], blank]), tmp_path)
    assert sorted(recording.notes["repairs"].values()) == [1, 1, 1, 2, 2, 3]
    assert recording.parts[0].vehicles == 2
    present = [np.diff(frames.start)[[55, 150]].tolist() for frames in (recording.truth_frames, recording.seen_frames)]
    assert present == [[1, 0], [0, 0]]  # a short gap is bridged for the judge alone


@pytest.mark.parametrize("rate", [1, 2, 25, 30])
def test_other_rates_are_resampled(rate, tmp_path):
    recording = load(steady([(0, 0, 12)], 10, rate), tmp_path)
    np.testing.assert_allclose(recording.truth.x, 1.2 * np.arange(101), atol=1e-3)
    np.testing.assert_allclose(
        [recording.seen.x[10:], recording.seen.vx[10:]], [recording.truth.x[10:], [12] * 91], atol=1e-3
    )


def test_a_two_way_road(tmp_path):
    table = steady([(0, -2, 10), (30, -2, 10), (600, 2, -10), (570, 2, -10)], 20)
    seen = load(table.with_columns(length=4.0), tmp_path, reference="front").seen
    last = {name: column[-4:].round(2).tolist() for name, column in seen._asdict().items()}
    assert (last["x"], last["direction"]) == ([198, 228, 372, 402], [1, 1, -1, -1])
    assert (last["spacing"], last["leader"]) == ([30, 150, 150, 30], [1, 0, 0, -1])


def test_a_leader_that_only_the_file_knows(tmp_path):
    seen = load(steady([(0, 0, 10)], 10).with_columns(spacing=20 + 2 * pl.col("time")), tmp_path).seen
    assert (seen.spacing[-1], seen.leader_speed[-1], seen.leader[-1]) == pytest.approx((40, 12, 0), abs=0.01)


@pytest.mark.parametrize("turn", [0, 2.0, np.pi])
def test_a_curved_road_is_straightened(turn, tmp_path):
    table = plain({"preset": "light", "duration": 100, "length": 1000, "lanes": 3})
    x, y = table["x"].to_numpy(), table["y"].to_numpy() + 5.49
    point = (900 - y) * np.exp(1j * (x / 900 + turn)) * -1j
    point[::997] += 40
    lane = (y / 3.66).round()
    tgsim = table.select("id", "time", xloc_kf=point.real, yloc_kf=point.imag, lane_kf=lane, run_index=pl.lit(4))
    recording = load(tgsim, tmp_path)
    part = recording.parts[0]
    assert part.name == "4" and part.left_edge - part.right_edge <= 12
    assert recording.notes["repairs"]["impossible points dropped"] > 0
    assert np.median(recording.truth.vx) == pytest.approx(np.median(np.diff(x)) * 10, rel=0.01)
    assert np.median(np.abs(recording.truth.vy)) < 0.2


def test_floating_car_data_from_real_sumo(tmp_path):
    home = pytest.importorskip("sumo").SUMO_HOME
    (tmp_path / "n.xml").write_text('<nodes><node id="a" x="0" y="0"/><node id="b" x="420" y="560"/></nodes>')
    (tmp_path / "e.xml").write_text('<edges><edge id="e" from="a" to="b" numLanes="3" speed="20"/></edges>')
    flow = '<flow id="f" type="t" from="e" to="e" end="90" period="2" departLane="random" departSpeed="max"/>'
    (tmp_path / "r.xml").write_text(f'<routes><vType id="t" speedDev="0" sigma="0"/>{flow}</routes>')
    for line in ("netconvert -n n.xml -e e.xml -o net.xml", "sumo -n net.xml -r r.xml --fcd-output fcd.xml"):
        program, *arguments = line.split()
        subprocess.run([f"{home}/bin/{program}", *arguments, "--xml-validation", "never"], cwd=tmp_path, check=True)
    recording = hetenv.load_traffic(tmp_path / "fcd.xml", with_=tmp_path / "r.xml")
    part = recording.parts[0]
    assert recording.simulated and part.vehicles == 45 and part.sample_period == 1
    assert part.mean_speed == pytest.approx(20, rel=0.01) and 8 <= part.left_edge - part.right_edge <= 10.5
    assert np.ptp(recording.truth.x) == pytest.approx(690, abs=15)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (lambda: ngsim(small()).with_columns(pl.col("Local_X", "Local_Y") * FOOT), "positions are in metres"),
        (
            lambda: ngsim(small()).with_columns(pl.col("Local_X", "Local_Y", "v_Vel", "v_Length") * FOOT),
            "reads if positions are in metres",
        ),
        (
            lambda: ngsim(plain()[:30000]).select("Vehicle_ID", "Frame_ID", pl.col("Local_X", "Local_Y") * FOOT),
            "abreast 1.1 m apart",
        ),
        (lambda: ngsim(small()).with_columns(pl.col("v_Vel") * 0.6818), "mph"),
        (lambda: small().with_columns(pl.col("x", "y", "length", "width") / FOOT), "reads if positions are in feet"),
        (lambda: small().with_columns(pl.col("time") * 1000), "--unit time=ms"),
        (lambda: small().with_columns(x=pl.lit("far")), "'x' are not numbers"),
        (lambda: pl.concat([small(), small().with_columns(pl.col("x") + 50)]), "two places"),
        (lambda: small().with_columns(X=pl.col("y")), "Two columns"),
        (lambda: ngsim(small()).drop("Frame_ID").with_columns(pl.col("Global_Time") / 1000), "times have another unit"),
        (lambda: small().clear(), "no rows"),
    ],
)
def test_what_would_be_misread_is_refused_with_its_cause(table, cause, tmp_path):
    with pytest.raises(TrafficError, match=cause):
        load(table(), tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x1f\x8bbroken", "unpacked"),
        (b"PAR1broken", "damaged"),
        (b"<html>", "XML"),
        (b"1 2 3\n4 5 6", "no header"),
        (b"\0\1", "UTF-8"),
    ],
)
def test_what_is_no_table_is_refused(content, cause, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(TrafficError, match=cause):
        hetenv.load_traffic(tmp_path / "file")


def test_input_past_the_limits_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("hetenv.traffic.readers.containers.MAX_BYTES", 10_000)
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(10**6)))
    for name in ("bomb.gz", small().write_csv(tmp_path / "big.csv") or "big.csv"):
        with pytest.raises(TrafficError, match="limit"):
            hetenv.load_traffic(tmp_path / name)


@pytest.mark.parametrize("seed", range(40))
def test_a_mangled_file_is_read_or_refused_clearly(seed, tmp_path):
    random = np.random.default_rng(seed)
    content = bytearray((ngsim(small()[:150]) if seed % 2 else small()[:150]).write_csv().encode())
    for place in random.integers(len(content), size=random.integers(1, 30)):
        content[place : place + 1] = random.choice(
            [b"", b",", b'"', b"\n", b"-", b"e9", b"\xff", b"99999999", b";", b"nan"]
        )
    (tmp_path / "mangled.csv").write_bytes(content)
    try:
        recording = hetenv.load_traffic(tmp_path / "mangled.csv")
    except TrafficError as error:
        assert "mangled.csv" in str(error)
    else:
        assert np.isfinite(recording.arrays["seen"]).all() and np.isfinite(recording.arrays["truth"]).all()


@pytest.mark.parametrize("columns", [{}, {"time": "Frame"}, {"frame": "Frame"}])
def test_frames_are_never_taken_for_seconds(tmp_path, columns):
    table = small()
    framed = table.with_columns(Frame=table["time"] * 30)
    with pytest.raises(hetenv.TrafficError, match="how long a frame lasts"):
        load(framed.drop("time"), tmp_path, columns=columns)
    clean = load(table, tmp_path, "clean.csv")
    assert_same_traffic(load(framed.drop("time"), tmp_path, columns=columns, units={"Frame": "30 Hz"}), clean)
    assert_same_traffic(load(framed, tmp_path), clean)


def test_the_corners_of_an_images_boxes_need_the_size_of_a_pixel(tmp_path):
    table = steady([(0, 0, 20), (50, 0, 20)], 5)
    table.select("id", "time", xmin=pl.col("x") / 0.04, ymin=pl.col("y") / 0.04).write_csv(path := tmp_path / "a.csv")
    columns = {"x": "xmin", "y": "ymin"}
    with pytest.raises(TrafficError, match="pixels"):
        hetenv.load_traffic(path, columns=columns)
    recording = hetenv.load_traffic(path, columns=columns, units={"position": "0.04m"})
    assert recording.parts[0].mean_speed == pytest.approx(20)
