import importlib.util
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hetenv
from hetenv import cache, files
from tests.traffic_files import load, steady


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    return tmp_path / "arrays"


def entry():
    return cache.Entry({"values": np.arange(5000.0)}, {"fact": 1})


@pytest.mark.parametrize("name", ["values.npy", "manifest.json"])
@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"0" + b[-8:], lambda b: b.replace(b"1", b"2")]
)
def test_a_damaged_entry_is_rebuilt(folder, name, damage):
    cache.fetch("key", entry)
    path = folder / "key" / name
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(damage(content))
    np.testing.assert_equal(cache.fetch("key", entry), entry())
    np.testing.assert_equal(cache.fetch("key", pytest.fail), entry())


def test_writers_at_the_same_time_all_get_whole_entries(folder):
    with ThreadPoolExecutor(8) as pool:
        for fetched in pool.map(lambda number: cache.fetch(f"key{number // 8}", entry), range(64)):
            np.testing.assert_equal(fetched, entry())


def test_a_full_disk_costs_only_the_cache(folder, monkeypatch):
    def full(*arguments):
        raise OSError("no space left")

    monkeypatch.setattr(np, "save", full)
    assert not cache.fetch("key", entry).arrays["values"].flags.writeable and not list(folder.iterdir())


def test_old_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 90_000)
    for age, key in enumerate("abc"):
        cache.fetch(key, entry)
        os.utime(folder / key, (age, age))
    assert sorted(place.name for place in folder.iterdir()) == ["b", "c"]


def test_a_file_changed_behind_its_size_and_date_is_read_again(tmp_path):
    before, status = load(steady([(100, 1, 0)], 2), tmp_path), (tmp_path / "traffic.csv").stat()
    steady([(200, 1, 0)], 2).write_csv(tmp_path / "traffic.csv")
    os.utime(tmp_path / "traffic.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (before.truth.x[0], hetenv.load_traffic(tmp_path / "traffic.csv").truth.x[0]) == (100, 200)


def test_recordings_are_immutable_and_pickle_by_reference():
    recording = hetenv.load_traffic("light")
    with pytest.raises(ValueError, match="read-only"):
        recording.seen.x[0] = 1
    assert len(pickled := pickle.dumps(recording)) < 5000
    assert np.shares_memory(pickle.loads(pickled).truth.x, recording.truth.x)


def test_kernels_are_keyed_by_the_code_of_their_callees(monkeypatch):
    before, real = cache.code_digest.__wrapped__("hetenv.overflight.kernel"), cache._source
    monkeypatch.setattr(cache, "_source", lambda name: ("edited", ()) if name == "hetenv.risk.fuzzy" else real(name))
    assert cache.code_digest.__wrapped__("hetenv.overflight.kernel") != before


@pytest.mark.parametrize(
    ("source", "edited", "counts"),
    [
        ("import hetenv.b.c", "b/c.py", True),
        ("import os, hetenv.b.c as c", "b/c.py", True),
        ("from hetenv.b import c as d", "b/c.py", True),
        ("from hetenv.b import (\n    one,  # (a remark)\n    c,\n)", "b/c.py", True),
        ("def late():\n    from hetenv.b.c import one", "b/c.py", True),
        ("from hetenv.b import one", "b/__init__.py", True),
        ("from hetenv.b.c import one", "b/__init__.py", True),
        ("", "__init__.py", True),
        ("if TYPE_CHECKING:\n    import hetenv.b\n\nimport hetenv.b.c", "b/c.py", True),
        ("if TYPE_CHECKING:\n    import os\n\n    import hetenv.b.c", "b/c.py", False),
        ("from hetenv.b import one", "b/c.py", False),
    ],
)
def test_every_form_of_import_counts_in_the_checksum(source, edited, counts, tmp_path):
    for name in ("__init__.py", "b/__init__.py", "b/c.py"):
        files.write_text(tmp_path / "hetenv" / name, "one = 1\n")
    files.write_text(tmp_path / "hetenv/a.py", f'"""Text."""\n{source}\n')

    def checksum():
        fresh = importlib.util.module_from_spec(cache.__spec__)  # with nothing remembered
        cache.__spec__.loader.exec_module(fresh)
        fresh._ROOT = tmp_path
        return fresh.code_digest("hetenv.a")

    before = checksum()
    files.write_text(tmp_path / "hetenv" / edited, "one = 2\n")
    assert (checksum() != before) == counts


def test_it_runs_without_a_writable_home(tmp_path):
    (blocked := tmp_path / "a-file").touch()
    variables = {
        **os.environ,
        "HOME": str(blocked),
        "XDG_CACHE_HOME": str(blocked),
        "TMPDIR": str(tmp_path),
        "HETENV_CACHE": "",
    }
    code = (
        "from hetenv.risk import fuzzy, rules; print(fuzzy.scores(rules.principled().engine(), [0, 0, 99, 120, 0, 0]))"
    )
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True, check=True)
    assert float(done.stdout) == pytest.approx(1 / 12) and done.stderr.count("compiling") == 1
    assert next(tmp_path.glob("hetenv-*")).stat().st_mode & 0o077 == 0
