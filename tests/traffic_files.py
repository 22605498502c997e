"""Traffic for tests, as tables in the layouts that people have."""

import numpy as np
import polars as pl

import hetenv

FOOT = 0.3048
SHORT = {"preset": "congested", "duration": 150}


def one_way(traffic=SHORT):
    """Simulated traffic as the -v0 environments have it."""
    return hetenv.load_traffic({"oncoming": "none", "motorcycle_share": 0} | traffic)


def plain(traffic=SHORT):
    """Simulated traffic as id, time, x, y, length, width: one way, unless `traffic` names a side as `oncoming`."""
    recording = one_way(traffic)
    truth = recording.truth
    columns = {name: getattr(truth, name).astype(float).round(3) for name in ("x", "y", "length", "width")}
    time = (recording.truth_frames.of_rows() / 10).round(1)
    return pl.DataFrame({"id": truth.id.astype(int) + 1, "time": time, **columns}).sort("id", "time")


def small():
    return plain({"preset": "congested", "duration": 8, "lanes": 2, "length": 200})


def ngsim(table, epoch_ms=1118846978900):
    """A plain table in NGSIM's 18 columns: feet, the front bumper, and lateral position to the right."""
    frame, zero = (pl.col("time") * 10).round().cast(int) + 1, pl.lit(0)
    feet = {name: (pl.col(name) / FOOT).round(3) for name in ("y", "length", "width")}
    speed = (pl.col("x").diff().over("id").backward_fill().over("id").fill_null(0).abs() * 10 / FOOT).round(2)
    return table.select(
        Vehicle_ID="id",
        Frame_ID=frame,
        Total_Frames=pl.len().over("id"),
        Global_Time=epoch_ms + 100 * frame,
        Local_X=-feet["y"],
        Local_Y=((pl.col("x") + pl.col("length") / 2) / FOOT).round(3),
        Global_X=zero + 6451137.641,
        Global_Y=zero + 1873344.962,
        v_Length=feet["length"],
        v_Width=feet["width"],
        v_Class=zero + 2,
        v_Vel=speed,
        v_Acc=zero,
        Lane_ID=(-pl.col("y") / 3.66).floor().cast(int) + 1,
        Preceding=zero,
        Following=zero,
        Space_Headway=zero,
        Time_Headway=zero,
    )


def steady(vehicles, seconds=60.0, rate=10):
    """Vehicles given as (x at time 0, y, speed), each tracked throughout."""
    time = np.arange(round(seconds * rate) + 1) / rate
    tracks = [{"id": n, "time": time, "x": x + speed * time, "y": float(y)} for n, (x, y, speed) in enumerate(vehicles)]
    return pl.concat(map(pl.DataFrame, tracks))


def noisy(table, size, columns=("x", "y")):
    """With white noise of this standard deviation in some columns."""
    random = np.random.default_rng(0)
    return table.with_columns(pl.col(name) + random.normal(0, size, table.height) for name in columns)


def flowing(lanes=((-3.5, 20), (0, 22), (3.5, 24)), seconds=160, length=500, headway=2.5):
    """Lanes given as (y, speed), with random arrivals, seen at 5 Hz from x = 0 to `length`."""
    random, time, tracks = np.random.default_rng(1), np.arange(seconds * 5) / 5, []
    for y, speed in lanes:
        transit = length / abs(speed)
        waits = 1 + random.exponential(headway - 1, int(2 * (seconds + transit) / headway) + 1)
        for entry in np.cumsum(waits) - transit:
            x = (time - entry) * speed + length * (speed < 0)
            if (seen := (x >= 0) & (x <= length)).sum() > 1:
                tracks.append({"id": len(tracks), "time": time[seen], "x": x[seen], "y": float(y)})
    return pl.concat(map(pl.DataFrame, tracks))


def street(rate=10):
    """An urban scene of 30 s, with `kind` and the `true_course` in rad.

    A car and a bus turn, a cyclist circles, and pedestrians walk every way; each of these stands from 10 to 20 s.
    """
    time, tracks = np.arange(30 * rate + 1) / rate, []
    walked = time - np.clip(time - 10, 0, 10)
    movers = [("car", 8 * time, 60), ("bus", 6 * time, -50), ("bicycle", 4 * time, 15)]
    for n, (kind, way, radius) in enumerate([*movers, *[("pedestrian", 1.3 * walked, 1e5)] * 6]):
        course = n + way / radius
        point = 5 * n * 1j**n - 1j * radius * (np.exp(1j * course) - np.exp(1j * n))
        columns = {"time": time, "x": point.real, "y": point.imag, "kind": kind, "true_course": course}
        tracks.append(pl.DataFrame({"id": n, **columns}))
    return pl.concat(tracks)


def moved(table, change):
    """The table with `change` applied to each x + iy."""
    point = change(table["x"].to_numpy() + 1j * table["y"].to_numpy())
    return table.with_columns(x=point.real, y=point.imag)


def turned(table, degrees):
    return moved(table, lambda point: point * np.exp(1j * np.radians(degrees)))


def bent(table, radius):
    """The x axis bent to the left, into a circle."""
    return moved(table, lambda point: 1j * radius - 1j * (radius - point.imag) * np.exp(1j * point.real / radius))


def load(table, folder, name="traffic.csv", **options):
    table.write_csv(folder / name)
    return hetenv.load_traffic(folder / name, **options)


def assert_same_traffic(one, other, tolerance=2e-3):
    assert [(p.rows, p.vehicles, p.frames) for p in one.parts] == [(p.rows, p.vehicles, p.frames) for p in other.parts]
    for name in ("x", "y", "length"):
        first, second = (
            getattr(r.truth, name)[np.lexsort((r.truth_frames.of_rows(), r.truth.id))] for r in (one, other)
        )
        np.testing.assert_allclose(np.sort(first), np.sort(second), atol=tolerance)
