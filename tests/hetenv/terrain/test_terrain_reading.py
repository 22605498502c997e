import json
import pickle

import gymnasium as gym
import numpy as np
import pyproj
import pytest
import rasterio

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from hetenv.terrain.places import to_degrees
from hetenv.terrain.readers.points import read_points
from tests.reference import terrain as reference
from tests.terrain_files import EAST, NORTH, UTM, hills, hills_in, write_cloud, write_raster

FOOT = 0.3048
GRID = rasterio.Affine(30, 0, EAST, 0, -30, NORTH)
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize(
    ("crs", "options"),
    [
        (UTM, {}),
        (UTM, {"turn": 25}),
        (UTM, {"factor": FOOT, "unit": "ft"}),
        ("EPSG:4326", {}),
        ("EPSG:3857", {}),  # whose metres are a fifth too long here
        ("EPSG:2229", {"unit": "metre"}),  # US survey feet
        ("EPSG:2229+6360", {"factor": 1200 / 3937}),
        ("EPSG:4087", {}),  # true to the north only
    ],
)
def test_the_same_hills_in_any_system_give_the_same_true_metres(tmp_path, crs, options):
    terrain = hetenv.load_terrain(hills_in(tmp_path / "hills.tif", crs, **options))
    places = np.random.default_rng(0).uniform(0.35, 0.65, (300, 2)) * terrain.size
    degrees = to_degrees(terrain, places)
    truth = hills(*pyproj.Transformer.from_crs(4326, UTM, always_xy=True).transform(*degrees))
    np.testing.assert_allclose(reference.heights(terrain.surface, terrain.cell, *places.T), truth, atol=1.5)
    true = pyproj.Geod(ellps="WGS84").inv(*(part[1:] for part in degrees), *(part[:-1] for part in degrees))[2]
    np.testing.assert_allclose(np.hypot(*np.diff(places, axis=0).T), true, rtol=2e-3)
    assert np.array_equal(pickle.loads(pickle.dumps(terrain)).surface, terrain.surface, equal_nan=True)


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326"])
@pytest.mark.parametrize(
    ("marker", "declared"), [(0, 0), (-32768, None), (np.nan, None), (-3.4e38, None), (32767, None)]
)
def test_a_hole_is_a_wall_and_a_peak_is_never_cut_off(tmp_path, crs, marker, declared):
    heights = np.full((60, 60), 100, np.float32)
    heights[10, 10], heights[28:32, 28:32] = 400, marker
    transform = GRID if crs == UTM else rasterio.Affine(3e-4, 0, -118, 0, -3e-4, 50)
    env = gym.make(
        "hetenv/Terrain-v0", terrain=write_raster(tmp_path / "holed.tif", heights, transform, crs, nodata=declared)
    )
    terrain = env.terrain
    assert np.nanmin(terrain.surface) >= 100 and np.nanmax(terrain.surface) >= 400
    middle = tuple(size // 2 for size in terrain.surface.shape)
    assert np.isnan(terrain.surface[middle]) and env.airspace.surface[middle] > env.airspace.ceiling[middle]


def test_lidar_keeps_a_pole_drops_noise_and_leaves_holes(tmp_path):
    ground = np.random.default_rng(0).uniform((0, 0, 10), (120, 90, 10.1), (60_000, 3))
    ground = ground[np.hypot(ground[:, 0] - 90, ground[:, 1] - 45) > 8]
    points, kinds = np.r_[ground, [(30.4, 30.6, 25), (60, 60, 900)]], np.r_[[2] * len(ground), 1, 7]
    for name, crs, factor in (("a.laz", UTM, 1), ("b.LAS", "EPSG:2992", FOOT)):
        corner = (EAST, NORTH, 0) if crs == UTM else (636_000, 849_000, 0)
        terrain = hetenv.load_terrain(write_cloud(tmp_path / name, points / factor + corner, kinds, crs))
        assert terrain.size == pytest.approx((120, 90), abs=1) and terrain.notes["dropped_points"] == 1
        assert reference.heights(terrain.surface, terrain.cell, [30.4], [30.6]) == pytest.approx(25, abs=0.3)
        assert np.nanmax(terrain.surface) == pytest.approx(25, abs=0.01) and np.ptp(terrain.ground) < 0.2
        assert np.isnan(terrain.surface[45, 90]) and np.isnan(terrain.surface).mean() < 0.02


def test_a_large_raster_is_read_by_window(tmp_path):
    path, side = tmp_path / "large.tif", 40_000
    profile = {"driver": "GTiff", "count": 1, "dtype": "int16", "tiled": True, "sparse_ok": True, "nodata": 0}
    with rasterio.open(
        path, "w", height=side, width=side, crs=UTM, transform=GRID @ rasterio.Affine.scale(0.2), **profile
    ) as file:
        file.write(np.full((256, 256), 700, np.int16), 1, window=((256, 512), (256, 512)))
    terrain = hetenv.load_terrain(path, window=(EAST + 1800, NORTH - 3000, EAST + 3000, NORTH - 1800))
    assert terrain.surface.shape == (200, 200) and (terrain.surface == 700).all()
    with pytest.raises(hetenv.TerrainError, match="past the limit"):
        hetenv.load_terrain(path, window=(EAST, NORTH - 2e5, EAST + 2e5, NORTH))
    with pytest.raises(hetenv.TerrainError, match="holds none"):
        hetenv.load_terrain(path, window=(0, 0, 1, 1))


def test_without_a_window_the_middle_of_a_large_raster_is_read_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("hetenv.terrain.readers.rasters.MAX_NODES", 50**2)
    with pytest.warns(UserWarning, match="only the window"):
        assert max(hetenv.load_terrain(hills_in(tmp_path / "hills.tif", cells=121)).surface.shape) <= 50


def test_an_ambiguous_or_damaged_file_names_what_to_supply(tmp_path):
    heights, whole = np.full((40, 40), 50, np.float32), hills_in(tmp_path / "whole.tif").read_bytes()
    cloud = write_cloud(tmp_path / "whole.las", np.random.default_rng(0).uniform(0, 99, (9000, 3))).read_bytes()
    contents = {
        "cut.tif": whole[:9000],
        "cut.las": cloud[:-3000],
        "tile.hgt": bytes(2 * 1201**2),
        "a.txt": b"x",
        "empty.asc": b"",
    }
    contents["boastful.las"] = cloud[:100] + b"\xff" * 4 + cloud[104:]  # four billion records before the points
    contents["remote.tif"] = b"<VRTDataset rasterXSize='9' rasterYSize='9'><VRTRasterBand band='1'/></VRTDataset>"
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    for path, cause, remedy in [
        (hills_in(tmp_path / "feet.tif", "EPSG:2229"), "option height_unit", {"height_unit": "m"}),
        (write_raster(tmp_path / "unplaced.tif", heights, None, None), "option cell", {"cell": 30}),
        (
            write_raster(tmp_path / "either.tif", heights, rasterio.Affine(0.05, 0, 10, 0, -0.05, 50), None),
            "degrees or in metres",
            {"crs": 4326},
        ),
        (write_raster(tmp_path / "photo.tif", np.zeros((3, 9, 9), np.uint8), GRID), "picture", None),
        (write_raster(tmp_path / "void.tif", heights, GRID, nodata=50), "all holes", None),
        (write_raster(tmp_path / "mislabelled.tif", heights, GRID, "EPSG:4326"), "option crs", {"crs": UTM}),
        *(
            (tmp_path / name, "cut short", None)
            for name in ("cut.tif", "cut.las", "boastful.las", "remote.tif", "empty.asc")
        ),
        (tmp_path / "tile.hgt", "placed by its name", None),
        (tmp_path / "a.txt", "not GeoTIFF", None),
    ]:
        with pytest.raises(hetenv.TerrainError, match=f"{path.name}: .*{cause}"):
            hetenv.load_terrain(path)
        assert remedy is None or hetenv.load_terrain(path, **remedy).cell > 1


@pytest.mark.parametrize(
    ("row", "cause"), [("7 8", "5 heights"), ("7 8 9 9", "7 heights"), ("7 n/a 9", "Line 7"), ("7 - 9", "Line 7")]
)
def test_a_slip_in_a_text_grid_never_becomes_low_ground(tmp_path, row, cause):
    text = "ncols 3\nnrows 2\nxllcorner 4000\nyllcorner 9000\ncellsize 30\n4. 5,5 6e0\n{}\n"
    (tmp_path / "good.asc").write_text(text.format("7 NaN 9"))
    np.testing.assert_equal(hetenv.load_terrain(tmp_path / "good.asc").surface, [[7, np.nan, 9], [4, 5.5, 6]])
    (tmp_path / "bad.asc").write_text(text.format(row))
    with pytest.raises(hetenv.TerrainError, match=cause):
        hetenv.load_terrain(tmp_path / "bad.asc")


def test_a_changed_companion_file_is_noticed(tmp_path):
    path = write_raster(tmp_path / "grid.asc", np.full((40, 40), 50, np.int32), GRID, None, driver="AAIGrid")
    assert hetenv.load_terrain(path).georeference.crs is None
    path.with_suffix(".prj").write_text(pyproj.CRS(UTM).to_wkt("WKT1_ESRI"))
    assert "11N" in hetenv.load_terrain(path).notes["crs"]


@pytest.mark.parametrize(
    ("name", "width", "height", "low", "high"),
    [
        ("bigtujunga.tif", 35_910, 19_290, 315, 2295),
        ("N44W072.hgt", 79_600, 111_200, 115, 1908),
        ("front_range.asc", 17_040, 13_320, 1943, 3286),
        ("ahn3_cropped_1.laz", 192, 228, -0.6, 19.4),
        ("autzen_trim.laz", 359, 172, 123.8, 158.7),
    ],
)
def test_the_real_files_are_described_and_fly(data, command, name, width, height, low, high):
    facts = json.loads(command("data", "info", data / "terrain" / name, "--json"))
    assert (facts["width_m"], facts["height_m"]) == pytest.approx((width, height), rel=0.012)
    assert (facts["min_m"], facts["max_m"]) == pytest.approx((low, high), abs=0.1)
    env = gym.make("hetenv/Terrain-v0", terrain=data / "terrain" / name, observation="scene", split="test")
    assert {fly(env, planners.make("astar", env), {"scenario": number}).outcome for number in range(20)} == {"success"}


@pytest.mark.parametrize(
    "text",
    [
        "lat,lon,height\n34.25,-118.5,30.48\n34.5,-118.25,\n",
        "\ufeffTowers\r\n\r\nName;Longitude (deg);LATITUDE;Height "
        "[ft]\r\nA;-118,5;34,25;100\r\n;;;\r\nB;−118,25;34,5\r\n",
        'lat\tlon\tAGL_m\r"34.25"\t-118.5\t30.48\r# then\r34.5°\t-118.25°\t\r',
        'name,lat,lon,height\n#1,34.25,-118.5,30.48\n"two\nlines",３４.５,-118.25,\n',
        "  lon  lat  height\n -118.5  34.25  3.048e1\n -118.25  34.5\n",
    ],
)
def test_points_read_the_same_however_they_are_saved(tmp_path, text):
    (tmp_path / "points.csv").write_bytes(text.encode())
    points = read_points(tmp_path / "points.csv")
    assert points.degrees and np.isnan(points.altitude).all()
    np.testing.assert_allclose([points.x, points.y, points.height], [[-118.5, -118.25], [34.25, 34.5], [30.48, np.nan]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("34.1,-118.2\n34.2,-118.3\n", "no header"),
        ("lat,lon\n34,25,-118,5\n34,5,-118,25\n", "4 cells"),
        ("lat,lon\n-118.2,34.1\n-118.3,34.2\n", "no lat"),
        ("x;y\n400,100;3800\n1;2\n", "thousands or decimals"),
        ("x,y,height,z\n1,2,3,4\n1,2,3,4\n", "twice"),
        ("x,y,height (yd)\n1,2,3\n1,2,3\n", "not understood"),
        ("x,y\n1,2\n3,nan\n", "Line 3"),
        ("x,y\n1,2\n", "1 rows"),
        ("name,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "summary"),
    ],
)
def test_unclear_points_name_their_cause(tmp_path, text, cause):
    (tmp_path / "points.csv").write_text(text)
    with pytest.raises(hetenv.TerrainError, match=cause):
        read_points(tmp_path / "points.csv")
