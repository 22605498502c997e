import re
from pathlib import Path

import pytest

from benchmarks.reference import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == reference() + "\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    from tests import traffic_files

    monkeypatch.chdir(tmp_path)
    table = traffic_files.plain({"duration": 45})
    traffic_files.ngsim(table).write_csv("us101.csv")
    table.select(trackId="id", frame=table["time"] * 25, s="x", d="y").write_csv("mine.csv")
    text = page.read_text(encoding="utf-8")
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(snippet, page.name, "exec"), {})
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!https?:)([^)#]+)", text))


def test_the_equations_table_names_real_functions():
    import importlib

    names = re.findall(
        r"`((?:hetenv|planners|benchmarks)(?:\.\w+){2,})`", (ROOT / "docs/papers.md").read_text(encoding="utf-8")
    )
    assert len(names) > 20
    for name in names:
        module, _, attribute = name.rpartition(".")
        assert hasattr(importlib.import_module(module), attribute), name
