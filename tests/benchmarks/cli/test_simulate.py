"""`hetenv data simulate`, with the real SUMO."""

import gzip
import importlib.util
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree

import hetenv
from hetenv.traffic.kinds import KINDS, PEDESTRIAN
from hetenv.traffic.streets import programs, scenes, simulation, stored

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("sumo"), reason="needs the extra sumo")

LON, LAT = 11.9, 60.0  # far from the middle of a UTM zone, where its north is 2.5 degrees off
SHORT = ("--duration", 30)
TYPES = {
    "small_car": 3.9,
    "car": 4.6,
    "van": 5.4,
    "bus": 12.0,
    "bicycle": 1.8,
    "pedestrian": 0.0,
}  # lengths behind SUMO's point, m


def write_osm(path):
    """Two streets that cross at signals, and run due north and due east."""
    places = [(0, 0), (-0.0014, 0), (0.0014, 0), (0, -0.0007), (0, 0.0007)]
    nodes = [
        f'<node id="{number}" lon="{LON + east}" lat="{LAT + north}">'
        + '<tag k="highway" v="traffic_signals"/>' * (number == 1)
        + "</node>"
        for number, (east, north) in enumerate(places, 1)
    ]
    ways = [
        f'<way id="{a}0"><nd ref="{a}"/><nd ref="1"/><nd ref="{b}"/><tag k="highway" v="tertiary"/></way>'
        for a, b in ((2, 3), (4, 5))
    ]
    Path(path).write_text(f'<osm version="0.6">{"".join(nodes + ways)}</osm>')


def write_grid(path, **options):
    grid = {"grid": True, "grid.number": 3, "grid.length": 50, "output-file": "grid.net.xml"}
    programs.run("netgenerate", Path(), grid | options)
    Path(path).write_bytes(gzip.compress(Path("grid.net.xml").read_bytes()))


def sumo_centres(path):
    """Time, x and y of each centre in SUMO's output, and whether it is a person's."""
    rows = []
    for step in ElementTree.parse(path).getroot():
        for user in step:
            back, angle = TYPES[user.get("type").partition("@")[0]] / 2, np.radians(float(user.get("angle")))
            x, y = float(user.get("x")) - back * np.sin(angle), float(user.get("y")) - back * np.cos(angle)
            rows.append((float(step.get("time")), x, y, user.tag == "person"))
    return np.array(rows) - (rows[0][0], 0, 0, 0)


def test_the_stored_form_keeps_close_to_sumos_own_output(tmp_path):
    setup = simulation.prepare("crossroads", simulation.StreetTraffic(), tmp_path)
    stored.save(tmp_path / "run.npz", [simulation.one_run(setup, 20, 0.5, np.random.default_rng(5))], setup.window)
    simulation.one_run(setup, 20, 0.1, np.random.default_rng(5))
    run, raw = next(stored.load(tmp_path / "run.npz", [0])), sumo_centres(tmp_path / simulation.TRACKS)
    assert len(run.id) == pytest.approx(setup.window.holds(raw[:, 1], raw[:, 2]).sum(), rel=0.005)
    walks, apart = run.kind == PEDESTRIAN, (1e3, 1, 1, 1e3)
    error = KDTree(raw * apart).query(np.c_[run.time, run.x, run.y, walks] * apart)[0]
    assert np.quantile(error[~walks], 0.99) < 0.2 and np.quantile(error[walks], 0.99) < 0.6


def test_packing_twice_gives_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "DURATION", 5.0)
    monkeypatch.setattr(scenes, "DRAW_DURATION", 5.0)
    for name in "ab":
        simulation.pack("square", tmp_path / f"{name}.npz", lambda *_: None, draws=1)
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert len({len(run.id) for run in stored.load(tmp_path / "a.npz", [0, 1])}) == 2


def test_another_seed_of_a_scene_is_read_as_it_was_written(command):
    said = command("data", "simulate", "square", "--out", "a.csv", *SHORT, "--flow", "Bus=0", "--window=-40,-40,40,30")
    assert "pedestrian" in said and "bus" not in said
    table, recording = pl.read_csv("a.csv"), hetenv.load_traffic("a.csv")
    assert recording.simulated and recording.parts[0].scene == "urban" and recording.parts[0].frames == 301
    assert -40 <= table["y_m"].min() < -39 and 29 < table["y_m"].max() <= 30
    first, truth = table.filter(time=0).sort("x_m"), recording.truth
    rows = slice(recording.truth_frames.start[1])
    for column, values in (("x_m", truth.x), ("y_m", truth.y), ("length_m", truth.length)):
        assert np.sort(values[rows]) == pytest.approx(np.sort(first[column]), abs=1e-3)
    assert np.sort(np.sin(truth.heading[rows])) == pytest.approx(np.sort(np.sin(first["heading_rad"])), abs=1e-3)
    assert sorted(KINDS[kind] for kind in recording.kinds[truth.id[rows].astype(int)]) == sorted(first["kind"])
    with pytest.raises(SystemExit, match=r"a\.csv exists"):
        command("data", "simulate", "square", "--out", "a.csv")


def test_an_openstreetmap_extract_keeps_its_place_on_earth(command):
    write_osm("my, town.osm")
    window = f"{LON - 0.001},{LAT - 0.0005},{LON + 0.001},{LAT + 0.0005}"
    command("data", "simulate", "my, town.osm", "--out", "town.parquet", "--duration", 90, "--window", window)
    table = pl.read_parquet("town.parquet")
    assert {"car", "bicycle", "pedestrian"} <= set(table["kind"])
    assert (table["lon"] - LON).abs().max() == pytest.approx(0.001, rel=0.1)
    assert (table["lat"] - LAT).abs().max() == pytest.approx(0.0005, rel=0.1)
    assert ((table.filter(kind="car")["bearing_deg"] + 45) % 90).median() == pytest.approx(45, abs=0.2)
    recording = hetenv.load_traffic("town.parquet")
    assert recording.parts[0].scene == "urban" and np.ptp(recording.truth.y) == pytest.approx(111, rel=0.1)


def test_a_closed_network_gets_trips_and_one_without_pavements_says_so(command):
    write_grid("walk.net.xml.gz", **{"sidewalks.guess": True, "crossings.guess": True})
    assert "pedestrian" in command("data", "simulate", "walk.net.xml.gz", "--out", "a.csv", *SHORT, "--demand", 0.3)
    write_grid("drive.net.xml.gz")
    with pytest.warns(UserWarning, match="no pavements"):
        assert "car" in command("data", "simulate", "drive.net.xml.gz", "--out", "b.csv", *SHORT, "--demand", 0.3)
    with pytest.raises(SystemExit, match="No lane in the window is for the kind pedestrian"):
        command("data", "simulate", "drive.net.xml.gz", "--out", "c.csv", "--flow", "pedestrian=100")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["squar"], "Did you mean 'square'"),
        (["text.osm"], "damaged or no XML"),
        (["routes.xml"], "XML of <routes>"),
        (["empty.osm"], "netconvert failed"),
        (["square", "--flow", "tram=5"], "'car', 'bus'"),
        (["square", "--duration", "nan"], "duration"),
        (["square", "--demand", 1e6], "too many"),
        (["square", "--demand", 1e-9, *SHORT], "demand too low"),
        (["square", "--window", "1,2,3"], "four numbers"),
        (["square", "--window", "9,9,0,0"], "west below east"),
        (["town.osm", "--window", "0,0,50,50"], "In longitude and latitude, the map is 11.89"),
        (["square", "--pack"], "ends in .npz"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(command, arguments, message):
    write_osm("town.osm")
    for name, text in {"text.osm": "hello", "routes.xml": "<routes/>", "empty.osm": "<osm/>"}.items():
        Path(name).write_text(text)
    with pytest.raises(SystemExit, match=message):
        command("data", "simulate", *arguments, "--out", "out.csv")
    assert not list(Path().glob("*out*.csv*"))


def test_without_the_extra_the_message_says_how_to_install_it(command, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *rest: None if name == "sumo" else find(name, *rest))
    with pytest.raises(SystemExit, match=r'This needs SUMO.*pip install "\.\[sumo\]"'):
        command("data", "simulate", "square", "--out", "out.csv")
