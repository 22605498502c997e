import gymnasium as gym
import numpy as np
import pyproj
import pytest
import rasterio
from scipy import ndimage, spatial

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from hetenv.terrain.export import export_mission
from hetenv.terrain.places import refined, route_of, to_degrees
from hetenv.terrain.readers.points import Points, read_points
from tests.reference import terrain as reference
from tests.terrain_files import EAST, NORTH, UTM, level, read_mission, write_cloud, write_raster

US_FOOT, SECOND = 1200 / 3937, 1 / 3600
FLAT, GRID = np.full((60, 60), 100, np.float32), rasterio.Affine(10, 0, EAST, 0, -10, NORTH)
LEVEL_FLIGHT = np.array([(100, 100, 150), (400, 300, 150)], float)


def gullies(path, west=-112.0):
    """Rough ground in cells of 3 seconds, with slopes of up to 60°."""
    heights = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 160, (50, 50)), 1) + 1500
    return write_raster(path, heights.astype("f4"), rasterio.Affine(3 * SECOND, 0, west, 0, -3 * SECOND, 45), 4326)


def file_heights(path, longitudes, latitudes):
    with rasterio.open(path) as raster:
        x = raster.bounds.left + (np.asarray(longitudes) - raster.bounds.left) % 360
        columns, rows = ~raster.transform @ (x, np.asarray(latitudes))
        return ndimage.map_coordinates(raster.read(1).astype(float), [rows - 0.5, columns - 0.5], order=1)


def export(terrain, points, path, **settings):
    route = route_of(terrain, points, settings)
    env = gym.make("hetenv/Terrain-v0", terrain=terrain, route=route, observation="scene", **settings)
    agent = planners.make("astar", env)
    assert fly(env, agent, {"scenario": 0}).outcome == "success"
    return export_mission(terrain, agent.first_plan, path, 7.5, clearance=env.settings.clearance)


@pytest.mark.parametrize(
    ("name", "west", "finer"),
    [("a.plan", -112, True), ("a.waypoints", 248, True), ("a.geojson", -112, False), ("a.txt", 179.98, False)],
)
def test_home_clearance_and_ceiling_hold_against_the_file(tmp_path, name, west, finer):
    source, random = gullies(tmp_path / "gullies.tif", west), np.random.default_rng(1)
    for _ in range(3):
        longitudes, latitudes = random.uniform((west + 0.012, 44.97), (west + 0.03, 44.988), (2, 2)).T
        points = Points(longitudes, latitudes, True, np.full(2, 80 if finer else np.nan), np.full(2, np.nan))
        terrain = hetenv.load_terrain(source)
        export(refined(terrain, points, {}) if finer else terrain, points, tmp_path / name)
        waypoints, home, speed = read_mission(tmp_path / name)
        assert home == pytest.approx(file_heights(source, longitudes, latitudes)[0], abs=0.02) and speed == 7.5
        assert np.abs(waypoints[:, 0]).max() <= 180
        if finer:
            ends = waypoints[[0, -1]]
            np.testing.assert_allclose(ends[:, 2] - file_heights(source, *ends[:, :2].T), 80, atol=0.02)
        per_degree = np.array([78_870, 111_130, 1])
        waypoints[:, 0] = np.unwrap(waypoints[:, 0], period=360)
        x, y, z = reference.along(waypoints * per_degree, 1.0).T[..., None]
        dx, dy = np.mgrid[-20:21:2, -20:21:2].reshape(2, -1)
        above = z - file_heights(source, (x + dx) / per_degree[0], (y + dy) / per_degree[1])
        assert np.sqrt(dx**2 + dy**2 + above.clip(0) ** 2).min() > 19.9 and above[:, len(dx) // 2].max() < 120.1


def test_a_mission_over_lidar_keeps_its_clearance_and_the_transforms_error_from_every_point(tmp_path):
    ground = np.random.default_rng(0).uniform(0, 100, (30_000, 3)) * (1, 1, 0)
    ground[:, 2] = 50 + 0.3 * ground[:, 0]
    wall = np.mgrid[50:51, 5:95:0.5, 65:90].reshape(3, -1).T
    cloud = np.r_[ground, wall] + np.array([EAST, NORTH, 0])
    source = write_cloud(tmp_path / "a.las", cloud, np.r_[[2] * len(ground), [6] * len(wall)], "EPSG:26911")
    points = Points(EAST + np.array([20, 80]), NORTH + np.array([50, 50]), False, np.full(2, 15), np.full(2, np.nan))
    terrain = hetenv.load_terrain(source)
    export(terrain, points, tmp_path / "a.plan")
    waypoints, home, _ = read_mission(tmp_path / "a.plan")
    path = np.c_[*pyproj.Transformer.from_crs(4326, 26911, always_xy=True).transform(*waypoints.T)]
    assert terrain.position_error >= 2 and home == pytest.approx(56, abs=0.2)
    assert spatial.KDTree(cloud).query(reference.along(path, 0.1))[0].min() > 1.98 + terrain.position_error


@pytest.mark.parametrize(
    ("corners", "cause"),
    [
        ([(100, 295, 150), (500, 295, 150)], "too low"),  # both ends are clear
        ([(100, 100, 119), (200, 100, 150)], "1.00 m too low"),
        ([(100, 100, 150), (200, 100, 221)], "1.00 m above the ceiling"),
        ([(100, 490, 150), (500, 490, 150)], "no data"),
        ([(100, 100, 150), (900, 100, 150)], "leaves"),
        ([(100, 100, 150), (200, 100, np.nan)], "finite"),
    ],
)
def test_an_unsafe_path_is_refused_and_an_earlier_mission_stays(tmp_path, corners, cause):
    heights, path = FLAT.copy(), tmp_path / "a.plan"
    heights[30, 30], heights[10, 30] = 190, np.nan
    path.write_text("earlier")
    with pytest.raises(ValueError, match=cause):
        export_mission(hetenv.load_terrain(write_raster(tmp_path / "a.tif", heights, GRID)), corners, path, 5)
    assert path.read_text() == "earlier"


def test_a_file_that_has_changed_is_not_trusted(tmp_path):
    terrain = hetenv.load_terrain(write_raster(tmp_path / "a.tif", FLAT, GRID))
    write_raster(tmp_path / "a.tif", FLAT + 1, GRID)
    with pytest.raises(hetenv.TerrainError, match="has changed"):
        export_mission(terrain, LEVEL_FLIGHT, tmp_path / "a.plan", 5)


@pytest.mark.parametrize("ellipsoid", ["bessel", "clrk66", "GRS80"])
def test_without_a_datum_export_waits_for_crs_and_then_prints_its_error(tmp_path, command, ellipsoid):
    source = write_raster(tmp_path / "a.tif", FLAT, GRID, f"+proj=utm +zone=11 +ellps={ellipsoid}")
    (tmp_path / "p.csv").write_text(f"x,y\n{EAST + 100},{NORTH - 100}\n{EAST + 300},{NORTH - 400}\n")
    arguments = ("fly", "--terrain", source, "--points", "p.csv", "--out", "a.png", "--export", "a.geojson")
    with pytest.raises(SystemExit, match=r"no datum.*crs="):
        command(*arguments)
    said, error = (
        command(*arguments, "--option", "crs=EPSG:26711"),
        hetenv.load_terrain(source, crs=26711).position_error,
    )
    assert f"error of {error:g} m" in said and f"{20 + error:g} m clear" in said and "altitudes are absolute" in said
    assert error > 0 and read_mission(tmp_path / "a.geojson")[0][:, 2].min() > 120 + error


def _flat_cloud(path, corner=(EAST, NORTH), **system):
    points = np.random.default_rng(0).uniform(0, 500, (4000, 3)) * (1, 1, 0) + (*corner, 100)
    return write_cloud(path, points, **system)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_raster(path, FLAT, rasterio.Affine(SECOND, 0, -118, 0, -SECOND, 34), "EPSG:4979"),
        lambda path: write_raster(path, FLAT, GRID, pyproj.CRS(UTM).to_3d().to_wkt()),
        lambda path: _flat_cloud(path, crs=pyproj.CRS(UTM).to_3d()),
        lambda path: _flat_cloud(path, keys={3072: 32611, 4096: 5030}),
        lambda path: _flat_cloud(path, keys={3072: 32611, 4096: 4979}),
    ],
)
def test_ellipsoidal_heights_are_never_written_as_above_sea_level(tmp_path, write):
    source, path = write(tmp_path / "terrain"), tmp_path / "a.plan"
    for options in ({}, {"crs": 4326 if hetenv.load_terrain(source).notes["crs"] == "WGS 84" else UTM}):
        with pytest.raises(hetenv.TerrainError, match="ellipsoid"):
            export_mission(hetenv.load_terrain(source, **options), LEVEL_FLIGHT, path, 5, "amsl")
    assert export_mission(hetenv.load_terrain(source), LEVEL_FLIGHT, path, 5).heights == pytest.approx((50, 50))


@pytest.mark.parametrize(
    ("keys", "options", "across", "up"),
    [
        ({1024: 1, 3072: 32104, 3076: 9003, 4099: 9003}, {}, US_FOOT, US_FOOT),
        ({3072: 32104, 3076: 9002, 4099: 9001}, {}, 0.3048, 1),
        ({1024: 1, 3072: 32104, 3076: 9003, 4096: 32767}, {}, US_FOOT, US_FOOT),
        ({1024: 1, 3072: 32104, 4096: 6360}, {}, 1, US_FOOT),
        ({1024: 1, 3072: 32104, 4096: 6360}, {"crs": 32104}, 1, US_FOOT),
        ({1024: 1, 3072: 32104, 4096: 5703, 4099: 9002}, {}, 1, 0.3048),
        ({1024: 1, 3072: 32104, 4099: 1033}, {}, 1, 0.01),
    ],
)
def test_lidars_unit_keys_count(tmp_path, keys, options, across, up):
    corner = np.array([700_000, 110_000])
    terrain = hetenv.load_terrain(_flat_cloud(tmp_path / "a.las", corner / across, keys=keys), **options)
    assert terrain.size[0] == pytest.approx(500 * across, rel=0.02) and terrain.notes["max_m"] == pytest.approx(
        100 * up
    )
    expected = pyproj.Transformer.from_crs(32104, 4326, always_xy=True).transform(*corner)
    np.testing.assert_allclose(np.ravel(to_degrees(terrain, np.zeros((1, 2)))), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("unit", "metres"),
    [
        ("millimetre", 0.001),
        ("mm", 0.001),
        ("Centimeters", 0.01),
        ("dm", 0.1),
        ("km", 1000),
        ("Foot_US", US_FOOT),
        ("US survey feet", US_FOOT),
        ("international feet", 0.3048),
        ("meters above sea level", 1),
        ("m a.s.l.", 1),
        ("fathom", 1.8288),
    ],
)
def test_a_rasters_unit_is_understood(tmp_path, unit, metres):
    source = write_raster(tmp_path / "a.tif", FLAT / np.float32(metres), GRID, unit=unit)
    np.testing.assert_allclose(hetenv.load_terrain(source).surface, 100, rtol=1e-6)


@pytest.mark.parametrize("profile", [{}, {"BIGTIFF": "YES"}, {"ENDIANNESS": "BIG"}])
def test_a_unit_key_that_contradicts_the_vertical_system_is_asked_about(tmp_path, profile):
    source = write_raster(tmp_path / "a.tif", FLAT, GRID, f"{UTM}+5703", GEOTIFF_VERSION="1.0", **profile)
    metres, feet = (np.array([4099, 0, 1, code], ">u2" if "ENDIANNESS" in profile else "<u2") for code in (9001, 9002))
    assert hetenv.load_terrain(source).notes["height_datum"] == "NAVD88 height"
    source.write_bytes(source.read_bytes().replace(metres.tobytes(), feet.tobytes()))
    with pytest.raises(hetenv.TerrainError, match="two units"):
        hetenv.load_terrain(source)
    np.testing.assert_allclose(hetenv.load_terrain(source, height_unit="ft").surface, 30.48)


def test_a_unit_beside_a_text_grid_counts_and_an_unclear_one_is_asked_about(tmp_path):
    source = write_raster(tmp_path / "a.asc", FLAT, GRID, None, driver="AAIGrid")
    source.with_suffix(".prj").write_text(
        "Projection UTM\nZone 11\nDatum NAD83\nZunits FEET\nUnits METERS\nParameters\n"
    )
    np.testing.assert_allclose(hetenv.load_terrain(source).surface, 30.48)
    for crs, unit in ((UTM, "mystery"), (f"{UTM}+6360", "metre")):
        with pytest.raises(hetenv.TerrainError, match="height_unit"):
            hetenv.load_terrain(write_raster(tmp_path / "a.tif", FLAT, GRID, crs, unit))


@pytest.mark.parametrize(
    ("heading", "role", "metres"),
    [
        ("Flight height (m)", "height", 100),
        ("flightHeight_ft", "height", 30.48),
        ("Height above ground in feet", "height", 30.48),
        ("Altitude (ft AGL)", "height", 30.48),
        ("h", "height", 100),
        ("Height above sea level", "altitude", 100),
        ("Waypoint altitude [m]", "altitude", 100),
        *(
            (heading, None, 0)
            for heading in ("Tower height", "rel_alt", "Flughöhe", "高度", "level", "h_ellipsoid", "")
        ),
    ],
)
def test_a_column_that_may_be_a_height_is_used_or_asked_about(tmp_path, heading, role, metres):
    path = tmp_path / "points.csv"
    path.write_text(f",ID,lat,lon,{heading},speed,owner\n0,7,34,-118,100,5,a\n1,9,35,-118,100,5,b\n", encoding="utf-8")
    if role:
        np.testing.assert_allclose(getattr(read_points(path), role), metres)
    else:
        with pytest.raises(hetenv.TerrainError, match="may hold heights"):
            read_points(path)


@pytest.mark.parametrize(
    ("walls", "ceiling"),
    [
        ([(0, 133, 78, 80, 300)], 15),
        ([(0, 159, 78, 80, 110)], 120),
    ],
)
def test_the_deadline_allows_for_a_long_detour(tmp_path, walls, ceiling):
    terrain, route = level(tmp_path, *walls), [(40, 71, 5), (40, 87, 5)]
    env = gym.make("hetenv/Terrain-v0", terrain=terrain, route=route, ceiling=ceiling, observation="scene")
    assert fly(env, planners.make("astar", env), {"scenario": 0}).outcome == "success" and env.flight["path"] > 190
