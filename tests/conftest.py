import os
import tempfile
from pathlib import Path

import pytest

# Before hetenv is imported: tests neither read nor fill the user's own folders.
_SCRATCH = Path(__file__).parent.parent / ".test_cache"
os.environ.setdefault("HETENV_CACHE", str(_SCRATCH))
os.environ["HETENV_DATA"] = str(Path(tempfile.gettempdir()) / "hetenv-tests-have-no-downloads")
for _library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{_library}_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_proj_database():
    """Importing SUMO points PROJ at a database that is too old for rasterio."""
    for name in ("PROJ_LIB", "PROJ_DATA"):
        if "sumo" in os.environ.get(name, ""):
            del os.environ[name]


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("HETENV_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data in {folder}; set HETENV_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def us101(data):
    import hetenv

    return hetenv.load_traffic(data / "traffic/us101_0750-0805_sparse.csv")


@pytest.fixture(scope="session")
def i294(data):
    import hetenv

    return hetenv.load_traffic(data / "traffic/tgsim_i294.parquet")


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run `hetenv ...` in a scratch folder and return what it printed. An error raises SystemExit with its message."""
    from benchmarks.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["hetenv", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
        return capsys.readouterr().out

    return run
