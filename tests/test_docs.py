import importlib
import re
import shlex
import shutil
import sys
from pathlib import Path
from string import Template

import pytest
import typer

from benchmarks.cli import app
from benchmarks.reports.reference import reference
from hetenv.forecasting import models
from planners import networks
from tests import traffic_files
from tests.hetenv.traffic.test_layouts import write_highd

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == reference() + "\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = traffic_files.plain({"duration": 45})
    traffic_files.ngsim(table).write_csv("us101.csv")
    table.select(trackId="id", frame=table["time"] * 25, s="x", d="y").write_csv("mine.csv")
    text = page.read_text(encoding="utf-8")
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(snippet, page.name, "exec"), {})
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!https?:)([^)#]+)", text))


def test_the_equations_table_names_real_functions():
    names = re.findall(
        r"`((?:hetenv|planners|benchmarks)(?:\.\w+){2,})`", (ROOT / "docs/papers.md").read_text(encoding="utf-8")
    )
    assert len(names) > 20
    for name in names:
        module, _, attribute = name.rpartition(".")
        assert hasattr(importlib.import_module(module), attribute), name


def commands_of(page):
    """The arguments of each `hetenv` command in its shell snippets."""
    text = "\n".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)).replace("\\\n", " ")
    variables = dict(re.findall(r"^(\w+)=(\S+)", text, re.MULTILINE))
    lines = re.findall(r"^hetenv (.*)", Template(text).substitute(variables), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_commands_run(page, command, data):
    """Those that take long or need a server are only parsed: they have tests of their own, and stand-ins here."""
    for file in (*data.glob("t*/*"), *data.glob("urban/sdd/*"), *ROOT.glob("examples/own_*.py")):
        Path(file.name).symlink_to(file)
    table = traffic_files.plain({"duration": 200, "lanes": 2})
    table.select(trackId="id", frame=table["time"] * 25, s="x", d="y").write_csv("mine.csv")
    Path("us101.csv").symlink_to("us101_0750-0805_sparse.csv")
    write_highd(Path())
    Path("points.csv").write_text("".join(re.findall(r"```text\n(name,.*?)```", page.read_text("utf-8"), re.DOTALL)))
    Path("people.geojson").write_text("".join(re.findall(r"```json\n(.*?)```", page.read_text("utf-8"), re.DOTALL)))
    shutil.copytree(models.SHIPPED, "model")
    for name in ("ppo.onnx", "mine.onnx"):
        shutil.copy(networks.SHIPPED / "ppo-inspection-v1.onnx", name)
    for arguments in commands_of(page):
        words = [{"FILE": "canyon", "OTHER/bin/python": sys.executable}.get(word, word) for word in arguments]
        if {
            "train",
            "fit",
            "reproduce",
            "speed",
            "suite",
            "get",
            "--scheduler",
            "--sweep",
            "us-101",
            "fcd.xml",
            "town.osm",
            "--pack",
        } & set(words):
            parser = typer.main.get_command(app)
            while hasattr(parser, "commands"):
                parser = parser.commands[words.pop(0)]
            assert parser.make_context("hetenv", words).params
        else:
            if words[0] == "bench":
                at = words.index("--episodes") if "--episodes" in words else len(words)
                words[at : at + 2] = ["--episodes", "1"]
            said = command(*words)
            assert said and "failed in" not in said
