"""A made-up street scene: two footways and a street that cross."""

import numpy as np
import polars as pl

WAYS = (
    ("pedestrian", 0.0, 1.4, 0.25),
    ("pedestrian", 1.2, 1.4, 0.2),
    ("bicycle", 0.0, 5.0, 0.05),
    ("car", 2.1, 9.0, 0.15),
)


def write_scene(path, seconds=240, seed=0, turn=0.0, shift=0j, radius=40.0):
    """Users cross a disc on WAYS: (kind, bearing, speed, arrivals per second). It is turned, then shifted."""
    random, tables = np.random.default_rng(seed), []
    for kind, bearing, speed, rate in WAYS:
        for start in random.uniform(
            -2 * radius / speed, seconds, random.poisson(rate * (seconds + 2 * radius / speed))
        ):
            way, own = random.choice([-1, 1]), speed * random.uniform(0.8, 1.2)
            time = np.arange(max(np.ceil(start * 5), 0), min(start + 2 * radius / own, seconds) * 5) / 5
            aside = -2.0 if kind == "car" else random.uniform(-3, 3)
            place = (own * (time - start) - radius + 1j * aside) * way * np.exp(1j * (bearing + turn)) + shift
            tables.append(
                pl.DataFrame({"id": len(tables), "time": time, "x": place.real, "y": place.imag, "kind": kind})
            )
    pl.concat([table for table in tables if len(table) > 1]).write_csv(path, float_precision=4)
    return path
