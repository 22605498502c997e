"""The NGSIM sites that the publisher serves, and where their downloads are kept."""

import os
from pathlib import Path

import platformdirs

URL = "https://data.transportation.gov/resource/8ect-6jqj.csv"
SITES = ("us-101", "i-80", "lankershim", "peachtree")


def site_path(site: str) -> Path:
    """The file of a downloaded site: in `HETENV_DATA`, else in the user's data folder, never in the cache."""
    return Path(os.environ.get("HETENV_DATA") or platformdirs.user_data_dir("hetenv")) / f"{site}.parquet"
