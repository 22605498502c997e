import pytest

from hetenv import files


def test_a_failed_write_keeps_the_old_file(tmp_path):
    files.write_text(tmp_path / "kept.txt", "old")
    with pytest.raises(RuntimeError), files.atomic(tmp_path / "kept.txt") as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.txt", "old")]
