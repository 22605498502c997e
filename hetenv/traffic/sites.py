"""The NGSIM and TGSIM sites that the publisher serves, and where their downloads are kept."""

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs

TOKEN_VARIABLE = "SOCRATA_APP_TOKEN"
_RESOURCE = "https://data.transportation.gov/resource/{}.csv"


class Site(NamedTuple):
    """Where a site's trajectories are published."""

    url: str  # of its Socrata resource
    credit: str
    where: str = ""  # the SoQL condition for its rows, where it shares the resource with others


URL = _RESOURCE.format("8ect-6jqj")  # NGSIM's
SITES = {
    **{
        name: Site(URL, "U.S. DOT FHWA, doi:10.21949/1504477", f"location='{name}'")
        for name in ("us-101", "i-80", "lankershim", "peachtree")
    },
    "i-395": Site(_RESOURCE.format("97n2-kuqi"), "U.S. DOT FHWA, TGSIM I-395 Trajectories"),
    "foggy-bottom": Site(_RESOURCE.format("brzy-6zfh"), "U.S. DOT FHWA, TGSIM Foggy Bottom Trajectories"),
}


def site_path(site: str) -> Path:
    """The file of a downloaded site: in `HETENV_DATA`, else in the user's data folder, never in the cache."""
    return Path(os.environ.get("HETENV_DATA") or platformdirs.user_data_dir("hetenv")) / f"{site}.parquet"
