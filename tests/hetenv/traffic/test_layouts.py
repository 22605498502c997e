"""Layouts are recognised by their headers, advice has been tried, and whatever is left out is counted."""

import ast
import pickle
import re
import shutil
import subprocess
import zipfile
from collections import Counter

import numpy as np
import polars as pl
import pytest

import hetenv
from hetenv import TrafficError
from hetenv.traffic.descriptions import save_description
from hetenv.traffic.kinds import KINDS
from hetenv.traffic.readers import reader
from hetenv.traffic.readers.road_users import kind_of
from tests.traffic_files import FOOT, assert_same_traffic, load, ngsim, steady

x, y, time, length, width = map(pl.col, ("x", "y", "time", "length", "width"))
TRUCKS = pl.col("id") % 4 == 0


def road(rate=10, two_way=False):
    """Three lanes of cars and 16 m trucks, at 20 to 22 m/s."""
    vehicles = [(40 * place + 5 * lane, -3.5 * lane - 2, 20 + lane) for lane in range(3) for place in range(6)]
    vehicles += [(400 - start, -side, -speed) for start, side, speed in vehicles if two_way]
    table = steady(vehicles, 8, rate).with_columns(pl.col("id") + 1)
    return table.with_columns(length=4.6 + 11.4 * TRUCKS, width=1.9 + 0.6 * TRUCKS)


def highd(table, rate=25):
    speed = (x.diff().over("id") * rate).backward_fill().over("id")
    corner = {"x": x - length / 2, "y": -y - width / 2}
    return table.select(
        (time * rate).round().alias("frame"), "id", **corner, width=length, height=width, xVelocity=speed
    )


def write_highd(folder, rate=25):
    table = road(rate, two_way=True)
    folder.mkdir(exist_ok=True)
    highd(table, rate).write_csv(folder / "07_tracks.csv")
    (folder / "07_recordingMeta.csv").write_text(f"id,frameRate,upperLaneMarkings\n7,{rate},8.5;12.6\n")
    classes = table.select("id", pl.when(TRUCKS).then(pl.lit("Truck")).otherwise(pl.lit("Car")).alias("class"))
    classes.unique().write_csv(folder / "07_tracksMeta.csv")
    (folder / "17_recordingMeta.csv").write_text("id,frameRate\n17,50\n")
    return folder / "07_tracks.csv"


@pytest.fixture
def kinds(monkeypatch):
    """The number of rows of each kind that the reader hands on."""
    found, assemble = Counter(), reader.assemble

    def note(parts, *rest):
        parts = list(parts)
        found.update(KINDS[kind] for part in parts if part.kind is not None for kind in part.kind)
        return assemble(parts, *rest)

    monkeypatch.setattr(reader, "assemble", note)
    return found


@pytest.mark.parametrize("rate", [25, 30])
def test_highd_is_read_with_its_side_files(rate, tmp_path, kinds):
    tracks = write_highd(tmp_path, rate)
    reader.read(reader.ReadOptions(path=str(tracks)))
    assert kinds == {"car": 27 * (8 * rate + 1), "truck": 9 * (8 * rate + 1)}
    recording = hetenv.load_traffic(tracks)
    assert_same_traffic(recording, load(road(rate, two_way=True), tmp_path))
    assert recording.notes["layout"] == "highD" and not recording.notes["repairs"]
    names = ("07_tracks.csv", "07_recordingMeta.csv", "07_tracksMeta.csv")
    assert recording.notes["files"] == [str(tmp_path / name) for name in names]
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in names:
            archive.write(tmp_path / name, f"data/{name}")
    assert_same_traffic(hetenv.load_traffic(tmp_path / "all.zip"), recording)
    with pytest.raises(TrafficError, match="frameRate"):
        hetenv.load_traffic(tracks, units={"frame": "10 Hz"})


def test_highd_alone_needs_its_rate(tmp_path):
    with pytest.raises(TrafficError, match=r"how long a frame lasts.*recordingMeta"):
        load(highd(road(25)), tmp_path)
    assert_same_traffic(load(highd(road(25)), tmp_path, units={"frame": "25Hz"}), load(road(25), tmp_path, "clean.csv"))


def test_ind_gives_pedestrians_their_size(tmp_path):
    table = road(25).with_columns(pl.col("length", "width") * ~TRUCKS)
    table = table.select("length", "width", recordingId=3, trackId="id", frame=time * 25, xCenter=x, yCenter=y)
    (tmp_path / "03_recordingMeta.csv").write_text("Title\nrecordingId;frameRate\n3;25,0\n")
    labels = "".join(f"3,{track},{'car' if track % 4 else 'pedestrian'}\n" for track in range(1, 19))
    (tmp_path / "03_tracksMeta.csv").write_text("recordingId,trackId,class\n" + labels)
    recording = load(table, tmp_path, "03_tracks.csv")
    assert np.unique(recording.truth.length) == pytest.approx([0.6, 4.6])
    assert recording.parts[0].sample_period == 0.04


def test_side_files_count_in_the_checksum_and_paths_do_not(tmp_path):
    first = hetenv.load_traffic(write_highd(tmp_path / "a"))
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    copy = hetenv.load_traffic(tmp_path / "b/07_tracks.csv")
    assert copy.checksum == first.checksum and all(str(tmp_path / "b") in name for name in copy.notes["files"])
    assert pickle.loads(pickle.dumps(copy)).notes["files"] == copy.notes["files"]
    (tmp_path / "b/07_recordingMeta.csv").write_text("frameRate\n24\n")
    changed = hetenv.load_traffic(tmp_path / "b/07_tracks.csv")
    assert changed.checksum != first.checksum and changed.parts[0].sample_period == pytest.approx(1 / 24, abs=1e-4)


def test_a_description_moves_with_its_further_files(tmp_path):
    tracks = write_highd(tmp_path / "a").rename(tmp_path / "a/mine.csv")
    further = f"{tmp_path / 'a/07_recordingMeta.csv'},{tmp_path / 'a/07_tracksMeta.csv'}"
    save_description(tmp_path / "a/mine.json", str(tracks), {"with": further})
    (tmp_path / "a").rename(tmp_path / "b")
    recording = hetenv.load_traffic(tmp_path / "b/mine.json")
    names = ("mine.csv", "07_recordingMeta.csv", "07_tracksMeta.csv", "mine.json")
    assert recording.notes["files"] == [str(tmp_path / "b" / name) for name in names]
    with pytest.raises(TrafficError, match=r"Side file mine\.csv: It is neither"):
        hetenv.load_traffic(tmp_path / "b/mine.csv", with_=tmp_path / "b/mine.csv")


def local(rate, clock, frame):
    """In metres, under NGSIM's names for the position."""
    stamp = pl.datetime(2021, 3, 4, 5) + pl.duration(milliseconds=(time * 1000).round())
    columns = {clock: stamp if clock == "Timestamp" else time * 1000, frame: (time * rate).round()}
    return road(rate).select(Vehicle_ID="id", Local_X=x, Local_Y=y, **columns)


def test_ngsim_s_names_for_the_position_do_not_make_a_file_ngsim(tmp_path):
    recording = load(local(30, "Timestamp", "Frame_Number"), tmp_path)
    assert recording.notes["layout"] == "local" and recording.parts[0].mean_speed == pytest.approx(21, abs=0.1)
    with pytest.raises(TrafficError, match=r"show the unit.*21\.0 m/s.*6\.4 m/s"):
        load(
            local(30, "Timestamp", "Frame_Number")
            .filter(pl.col("Vehicle_ID") < 6)
            .with_columns(pl.col("Local_X") * 1.05),
            tmp_path,
        )


def test_a_few_of_ngsim_s_columns_need_lanes_or_the_user_to_show_the_unit(tmp_path):
    table = ngsim(road()).select("Vehicle_ID", "Frame_ID", "Local_X", "Local_Y")
    assert load(table, tmp_path).parts[0].mean_speed == pytest.approx(21, abs=0.1)
    with pytest.raises(TrafficError, match="show the unit"):
        load(table.drop("Local_X"), tmp_path)
    with pytest.raises(TrafficError, match=r"abreast.*how long a frame lasts"):
        load(table.with_columns(pl.col("Local_X", "Local_Y") * FOOT), tmp_path)


def scaled(table, factor, *names):
    return table.with_columns(pl.col(names) * factor)


def with_speed(table):
    return table.with_columns(speed=x.diff().over("id").backward_fill() * 10)


MISTAKES = {
    "all in feet": (lambda: scaled(road(), 1 / FOOT, "x", "y", "length", "width"), {}),
    "sizes in feet": (lambda: scaled(road(), 1 / FOOT, "length", "width"), {}),
    "positions in feet": (lambda: scaled(road(), 1 / FOOT, "x", "y"), {}),
    "positions in km": (lambda: scaled(road().with_columns(x + 400_000), 0.001, "x", "y"), {}),
    "speeds in km/h": (lambda: scaled(with_speed(road()), 3.6, "speed"), {}),
    "milliseconds": (lambda: scaled(road(), 1e3, "time"), {}),
    "nanoseconds": (lambda: scaled(road(), 1e9, "time"), {}),
    "two at once": (lambda: scaled(scaled(with_speed(road()), 3.6, "speed"), 1e3, "time"), {}),
    "NGSIM in metres": (lambda: scaled(ngsim(road()), FOOT, "Local_X", "Local_Y", "v_Length", "v_Width", "v_Vel"), {}),
    "NGSIM in metres, no sizes": (
        lambda: scaled(ngsim(road()).drop("v_Length", "v_Width"), FOOT, "Local_X", "Local_Y", "v_Vel"),
        {},
    ),
    "NGSIM in seconds": (lambda: scaled(ngsim(road()), 1e-3, "Global_Time"), {}),
    "NGSIM's names": (
        lambda: local(10, "Timestamp", "Frame_ID").rename({"Local_X": "Local_Y", "Local_Y": "Local_X"}),
        {},
    ),
    "frames against times": (lambda: road().with_columns(frame=time * 30), {"units": {"frame": "25Hz"}}),
    "frames against speeds": (lambda: highd(road(25)), {"units": {"frame": "30Hz"}}),
    "boxes with times": (lambda: highd(road(25)).with_columns(pl.col("frame") / 25).rename({"frame": "time"}), {}),
    "no boxes": (
        lambda: road().select("id", "x", "y", "width", frame=time * 10, height=1.5),
        {"units": {"frame": "10Hz"}},
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_all_advice_makes_the_file_read_right(mistake, tmp_path):
    table, options = MISTAKES[mistake]
    with pytest.raises(TrafficError, match="It reads if") as refusal:
        load(table(), tmp_path, **options)
    advice = re.findall(r": state (.*?), or --", str(refusal.value))
    assert advice
    for keywords in advice:
        advised = {
            word.arg: ast.literal_eval(word.value) for word in ast.parse(f"f({keywords})").body[0].value.keywords
        }
        part = load(table(), tmp_path, **options | advised).parts[0]
        assert part.mean_speed == pytest.approx(21, abs=0.1)
        assert part.longest in (4.5, pytest.approx(16, abs=0.01)) and 1.79 < part.mean_width < 2.1


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (lambda: road().rename({"length": "width", "width": "length"}), {}, "swapped"),
        (lambda: scaled(highd(road(25)), 20, "width", "height"), {"units": {"frame": "25Hz"}}, "No usual unit fits"),
        (lambda: highd(road(25)), {"units": {"frame": "25Hz", "width": "ft"}}, "only 0.6 m wide"),
    ],
)
def test_no_advice_is_given_where_none_helps(table, options, cause, tmp_path):
    with pytest.raises(TrafficError, match=cause) as refusal:
        load(table(), tmp_path, **options)
    assert "--unit" not in str(refusal.value)


def test_spacings_do_not_stay_behind_in_feet(tmp_path):
    table = scaled(ngsim(road()), FOOT, "Local_X", "Local_Y").with_columns(Space_Headway=40)
    with pytest.raises(TrafficError, match="--unit position=m --unit spacing=m"):
        load(table, tmp_path)


def test_trucks_alone_are_not_taken_for_feet(tmp_path):
    assert load(road().filter(TRUCKS), tmp_path).parts[0].mean_length == 16


@pytest.mark.parametrize("separator", [",", ";", " "])
def test_surplus_cells_never_pass_silently(separator, tmp_path):
    def read(longer):
        lines = road().write_csv(separator=separator).splitlines()
        for number in longer:
            lines[number] += separator * 2 + "7"
        (tmp_path / "t.csv").write_text("My road\n\n" + "\n".join(lines))
        return hetenv.load_traffic(tmp_path / "t.csv").notes

    notes = read([500, 900])
    assert notes["rows_in_file"] == len(road())
    assert notes["repairs"]["rows with more cells than the header, dropped"] == 2
    assert notes["repairs"]["lines above the header, skipped"] == 1
    for longer in (range(1, len(road()) + 1), range(200, 300)):
        with pytest.raises(TrafficError, match="more cells than the header"):
            read(longer)


def test_changed_sizes_and_unused_clocks_are_counted(tmp_path):
    assert load(road(), tmp_path).notes["repairs"] == {}
    table = road().with_columns(length=pl.when(pl.col("id") == 1).then(99).when(pl.col("id") > 2).then(length))
    counted = load(table, tmp_path).notes["repairs"]
    assert counted == {"missing lengths, set to the kind's usual one": 81, "lengths cut to 60 m": 81}
    counted = load(ngsim(road()).with_columns(Global_Time=1.11885e12), tmp_path).notes["repairs"]
    assert counted == {"rows with rounded times, read by their frames": len(road())}


def test_the_usual_spellings_of_kinds():
    spellings = {
        "car": "Car,passenger_car,small-vehicle,Taxi,van,motor vehicle,DEFAULT_VEHTYPE",
        "truck": "Truck,TRUCKS,truck_bus,large-vehicle,Heavy Vehicle,semiTrailer,truck1",
        "bus": "Bus,coach,city_bus",
        "motorcycle": "Motorcycle,motor-bike,moped",
        "bicycle": "bicycle,Biker,cyclist,e-scooter",
        "pedestrian": "Pedestrian,ped,person,pedestrian/bicycle",
    }
    for kind, labels in spellings.items():
        assert {KINDS[kind_of(label, {})] for label in labels.split(",")} == {kind}
    assert kind_of("3", {}) is None and kind_of("scarf", {}) is None and kind_of("3.0", {3: 1}) == 1


def test_default_sizes_follow_the_kind(tmp_path):
    label = pl.col("id").replace_strict({1: "Bus", 2: "bike", 3: "hovercraft"}, default="car")
    with pytest.warns(UserWarning, match="hovercraft"):
        recording = load(road().drop("length", "width").with_columns(Type=label), tmp_path)
    assert np.unique(recording.truth.length) == pytest.approx([1.8, 4.5, 12])
    assert recording.notes["repairs"] == {"rows of an unknown kind, such as 'hovercraft', taken as cars": 81}
    coded = ngsim(road()).drop("v_Length", "v_Width").with_columns(v_Class=pl.col("Vehicle_ID") % 3 + 1)
    assert np.unique(load(coded, tmp_path).truth.length) == pytest.approx([2.2, 4.5, 12])
    assert load(coded, tmp_path, columns={"kind": ""}).parts[0].longest == 4.5


@pytest.mark.parametrize("vehicles_begin", [0, 3])
def test_sumo_s_tables_read_as_its_xml(vehicles_begin, tmp_path):
    """SUMO names a table's columns after whoever comes first."""
    home = pytest.importorskip("sumo").SUMO_HOME
    (tmp_path / "n.xml").write_text('<nodes><node id="a" x="0" y="0"/><node id="b" x="400" y="0"/></nodes>')
    (tmp_path / "e.xml").write_text('<edges><edge id="e" from="a" to="b" numLanes="2" sidewalkWidth="2"/></edges>')
    types = '<vType id="truck" vClass="truck" length="16"/><vType id="line7" vClass="bus"/>'
    types += '<vType id="w" vClass="pedestrian"/>'
    flows = '<personFlow id="p" type="w" begin="0" end="20" period="10"><walk edges="e"/></personFlow>' + "".join(
        f'<flow id="{name}" type="{name}" from="e" to="e" begin="{vehicles_begin}" end="40" period="9"/>'
        for name in ("DEFAULT_VEHTYPE", "truck", "line7")
    )
    (tmp_path / "r.rou.xml").write_text(f"<routes>{types}{flows}</routes>")
    outputs = ["a.xml", "a.csv", "a.parquet", "b.csv --output.column-header plain"]
    runs = [f"sumo -n net.xml -r r.rou.xml --end 80 --fcd-output {output}" for output in outputs]
    for line in ("netconvert -n n.xml -e e.xml -o net.xml", *runs):
        program, *arguments = line.split()
        subprocess.run([f"{home}/bin/{program}", *arguments, "--xml-validation", "never"], cwd=tmp_path, check=True)
    routes = {"with": str(tmp_path / "r.rou.xml")}
    xml = hetenv.load_traffic(tmp_path / "a.xml", **routes)
    assert np.unique(xml.truth.length).tolist() == pytest.approx([0.6, 5, 12, 16])
    assert KINDS.index("pedestrian") in xml.kinds and xml.parts[0].scene == "road"
    assert xml.parts[0].rows == len(re.findall("<person |<vehicle ", (tmp_path / "a.xml").read_text()))
    for name in ("a.csv", "a.parquet", "b.csv"):
        table = hetenv.load_traffic(tmp_path / name, **routes)
        assert_same_traffic(table, xml, 0.02)
        assert table.notes["repairs"] == xml.notes["repairs"]
        with pytest.warns(UserWarning, match="with=FILE"):
            guessed = hetenv.load_traffic(tmp_path / name)
        assert np.unique(guessed.truth.length).tolist() == pytest.approx([0.6, 5, 12])
        assert guessed.parts[0].rows == xml.parts[0].rows
