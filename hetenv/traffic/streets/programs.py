"""Run SUMO's programs, which the extra `sumo` installs."""

import importlib.util
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from hetenv.extras import needs
from hetenv.traffic.recording import TrafficError

_SHOWN_LINES = 4  # of a program's complaint


def sumo_home() -> Path:
    """The folder of the installed SUMO. Raises `MissingExtraError` if there is none."""
    with needs("sumo"):
        # Importing it would point this process's PROJ at SUMO's own database.
        if (package := importlib.util.find_spec("sumo")) is None or package.origin is None:
            raise ModuleNotFoundError(name="SUMO")
    return Path(package.origin).parent


def run(program: str, folder: Path, options: Mapping[str, object]) -> None:
    """Run `program` in `folder` with `options`, named without dashes. Raises `TrafficError` with its complaint."""
    home = sumo_home()
    # To validate XML, SUMO may fetch schemas from the web.
    unchecked = ["xml-validation", *["xml-validation.net"] * (program in ("sumo", "duarouter"))]
    given = {**dict.fromkeys(unchecked, "never"), **options}
    command = [str(home / "bin" / program), *(f"--{name}={value}" for name, value in given.items())]
    projections = str(home / "data" / "proj")
    variables = {**os.environ, "SUMO_HOME": str(home), "PROJ_LIB": projections, "PROJ_DATA": projections}
    done = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        lines = done.stderr[max(done.stderr.find("Error: "), 0) :].removeprefix("Error: ").splitlines()
        complaint = " ".join(line.strip() for line in lines[:_SHOWN_LINES] if not line.startswith("Quitting"))
        raise TrafficError(f"SUMO's {program} failed: {complaint or f'exit code {done.returncode}'}")
