"""`python -m benchmarks.suite.remake` flies the references anew, and replaces the shipped ones."""

from pathlib import Path

import typer

from benchmarks.cli.options import progress_bar
from benchmarks.suite import references
from benchmarks.suite.run import run_suite
from benchmarks.suite.scoring import REFERENCES


def remake(tasks: str | None = None, jobs: int = 1) -> None:
    """Fly the references of these tasks, by default all, and store them in the package. It resumes if interrupted."""
    with progress_bar("Flying") as progress:
        results = run_suite(
            REFERENCES,
            tasks=tasks,
            out=lambda checksum: Path("results", f"references-{checksum}"),
            jobs=jobs,
            fly_references=True,
            progress=progress,
        )
    references.store(results.standard.tasks, results.episodes)
    print(results.standard.references(), *results.standard.notes, f"Wrote {references.SHIPPED}", sep="\n\n")


if __name__ == "__main__":
    typer.run(remake)
