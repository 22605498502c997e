"""A run's folder: what identifies the run, and every episode as soon as it is flown."""

import contextlib
import functools
import itertools
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from benchmarks.evaluation import outputs
from hetenv import cache, files, packages

# Of a run over one recording or map; of one over several recordings; and of one with a sweep or with training seeds.
FORMAT_VERSION, SEVERAL_VERSION, STUDY_VERSION = 1, 2, 3
RUN_FILE, JOURNAL_FILE, TABLE_FILE, REPORT_FILE = "run.json", "episodes.jsonl", "episodes.csv", "report.html"
SUMMARY_FILE, DIFFERENCES_FILE, MARKDOWN_FILE, LATEX_FILE = "summary.csv", "differences.csv", "table.md", "table.tex"
SUITE_FORMAT = "hetenv-suite"
_OF_SUITE = SCORES_FILE, RECORDED_SCORES_FILE, LEADERBOARD_FILE = "scores.csv", "recorded-scores.csv", "leaderboard.md"
_WRITTEN = (
    JOURNAL_FILE,
    TABLE_FILE,
    SUMMARY_FILE,
    DIFFERENCES_FILE,
    MARKDOWN_FILE,
    LATEX_FILE,
    REPORT_FILE,
    *_OF_SUITE,
)
_NAME_LENGTH = 8  # characters of a run's checksum in the name of its folder
FIGURE_FILE = "report-{name}.{kind}"
FIGURE_NAMES = ("comparison", "time", "worst", "separation", "lengths", "sweep")  # of all kinds of report
_FIGURE = re.compile(rf"report-({'|'.join(FIGURE_NAMES)})(-\d+)?\.(pdf|svg|png)")


@functools.cache
def project_checksum() -> str:
    """Of every source file and shipped model of the three packages, so that no run resumes across an edit."""
    patterns = (f"{package}/**/{pattern}" for package in packages.NAMES for pattern in ("*.py", "data/*.*"))
    paths = sorted({path.relative_to(packages.ROOT) for pattern in patterns for path in packages.ROOT.glob(pattern)})
    return cache.digest([(path.as_posix(), cache.file_digest(packages.ROOT / path)) for path in paths])


def read_run(folder: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The facts and the finished episodes. A line that an interruption cut short is left out."""
    if not (folder / RUN_FILE).is_file():
        raise FileNotFoundError(f"There are no results in {folder}. Name a folder that `hetenv bench` wrote.")
    try:
        facts = json.loads((folder / RUN_FILE).read_bytes())
        version = facts["version"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{folder / RUN_FILE} is damaged, or not from hetenv.") from None
    if version not in (FORMAT_VERSION, SEVERAL_VERSION, STUDY_VERSION):
        raise ValueError(f"{folder} has results of format version {version}; upgrade hetenv to read them.")
    rows = {}
    journal = folder / JOURNAL_FILE
    for line in journal.read_bytes().splitlines() if journal.exists() else ():
        with contextlib.suppress(ValueError, KeyError, TypeError):
            row = json.loads(line)
            rows[key_of(row)] = row
    return facts, list(rows.values())


class Journal:
    """The finished episodes of a run, as `rows`, and in its file if it has one."""

    def __init__(self, file: IO[str] | None, rows: list[dict[str, Any]]) -> None:
        self._file, self.rows = file, rows

    def add(self, row: dict[str, Any]) -> None:
        """Keep an episode's row, and write it out at once."""
        self.rows.append(row)
        if self._file:
            self._file.write(f"\n{json.dumps(row)}")  # the line break first ends any line that was cut short
            self._file.flush()


def key_of(row: dict[str, Any]) -> tuple[Any, ...]:
    """What tells an episode from the others of its run."""
    return row.get("point"), row.get("traffic", ""), row["agent"], row.get("training_seed"), row["scenario"]


def _files_of(folder: Path) -> list[Path]:
    """All that a run writes, and the figures that were drawn from an earlier one."""
    figures = [path for path in folder.glob("report-*") if _FIGURE.fullmatch(path.name)]
    return [*(folder / name for name in _WRITTEN), *figures, folder / RUN_FILE]


@contextlib.contextmanager
def open_journal(folder: Path | None, facts: dict[str, Any], overwrite: bool) -> Iterator[Journal]:
    """Resume the same run, and refuse the folder of another unless told to `overwrite` it."""
    if folder is None:
        yield Journal(None, [])
        return
    with outputs.claim([], overwrite, folder, resumed=_files_of(folder)):
        present = [path for path in _files_of(folder) if os.path.lexists(path)]
        rows = _resumed(folder, facts) if present and not overwrite else []
        if not rows:
            for path in present:
                path.unlink()
            files.write_text(folder / RUN_FILE, json.dumps(facts, indent=1))
        with (folder / JOURNAL_FILE).open("a", encoding="utf-8") as file:
            yield Journal(file, rows)


def _resumable(folder: Path, facts: dict[str, Any]) -> bool:
    """A user's code may read files that no checksum covers, so its finished run is never passed off as a new one."""
    if (folder / TABLE_FILE).exists():
        return "plugins" not in facts and all(agent["built_in"] for agent in facts["agents"])
    return all(code["checksum"] for code in (*facts["agents"], *facts.get("plugins", {}).values()))


def folder_for(place: Callable[[str], Path], facts: dict[str, Any]) -> Path:
    """The first folder named after this run that is new, or can be resumed."""
    name = cache.digest(facts)[:_NAME_LENGTH]
    folders = (place(f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists() or _resumable(folder, facts))


def _resumed(folder: Path, facts: dict[str, Any]) -> list[dict[str, Any]]:
    earlier, rows = read_run(folder) if (folder / RUN_FILE).exists() else ({}, [])
    if earlier and not rows and not (folder / TABLE_FILE).exists():
        return []
    differences = [name for name in facts | earlier if earlier.get(name) != facts.get(name)]
    if not differences and _resumable(folder, facts):
        return rows
    why = f"it differs in {', '.join(differences[:4])}" if differences else "your code may have changed since"
    raise FileExistsError(f"{folder} holds the results of another run: {why}. Choose another folder, or --overwrite.")
