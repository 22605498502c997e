"""Write simulated tracks as a plain table, which `load_traffic` reads with no options."""

from pathlib import Path

import numpy as np
import polars as pl

from hetenv.files import atomic
from hetenv.traffic.kinds import KINDS
from hetenv.traffic.samples import SIMULATED_ID, Samples
from hetenv.traffic.streets.network import Network

SUFFIXES = (".csv", ".parquet")
_DECIMALS = {"time": 1, "lon": 8, "lat": 8}  # all else has 3, which is a millimetre too


def write_table(path: Path, tracks: Samples, network: Network) -> None:
    """Write one row per road user and sample, atomically: in degrees if the network is georeferenced, else in m."""
    heading = np.asarray(tracks.heading)
    place = {"x_m": tracks.x, "y_m": tracks.y, "heading_rad": heading}
    if network.projection:
        lon, lat = network.to_degrees(tracks.x, tracks.y)
        ahead = network.to_degrees(tracks.x + np.cos(heading), tracks.y + np.sin(heading))
        bearing = np.arctan2((ahead[0] - lon) * np.cos(np.radians(lat)), ahead[1] - lat)
        place = {"lon": lon, "lat": lat, "bearing_deg": np.degrees(bearing) % 360}
    numbers = {"time": tracks.time, **place, "length_m": tracks.length, "width_m": tracks.width}
    table = pl.DataFrame(
        {SIMULATED_ID: tracks.id, "kind": pl.Series(KINDS).gather(np.asarray(tracks.kind))}
        | {name: np.round(np.asarray(values), _DECIMALS.get(name, 3)) for name, values in numbers.items()}
    )
    with atomic(path) as scratch:
        (table.write_parquet if path.suffix.lower() == ".parquet" else table.write_csv)(scratch)
