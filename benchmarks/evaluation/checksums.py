"""Checksums of all the code that a run depends on, so that it never resumes across an edit."""

import ast
import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from hetenv import cache

_ROOT, _PACKAGES = Path(__file__).parents[2], ("hetenv", "planners", "benchmarks")


@functools.cache
def project_checksum() -> str:
    """Of every source file and every shipped model of the three packages."""
    patterns = (f"{package}/**/{pattern}" for package in _PACKAGES for pattern in ("*.py", "data/*.*"))
    return _of_files({path for pattern in patterns for path in _ROOT.glob(pattern)}, _ROOT)


def module_checksum(name: str, source: Path) -> str:
    """Of a user's module `name`, whose file is `source`, and of all that it imports from the same folder or package."""
    root = source.parents[name.count(".") + (source.stem == "__init__")]
    installed = root.name in ("site-packages", "dist-packages")  # where its neighbours are other people's libraries
    found, waiting = {source}, [source]
    while waiting:
        for parts in _imports(waiting.pop(), root):
            if parts[0] in _PACKAGES or (installed and parts[0] != name.partition(".")[0]):
                continue
            for depth in range(1, len(parts) + 1):
                place = root.joinpath(*parts[:depth])
                new = {path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()} - found
                found |= new
                waiting += new
    return _of_files(found, root)


def _imports(path: Path, root: Path) -> Iterator[list[str]]:
    """The dotted names that a file may import, its own included, each split into its parts."""
    package = list(path.relative_to(root).parts[:-1])
    yield [*package, path.name.partition(".")[0]]
    with contextlib.suppress(SyntaxError, ValueError):  # a compiled module
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else []
                module = node.module.split(".") if node.module else []
                yield from ([*base, *module, alias.name] for alias in node.names)


def _of_files(paths: set[Path], root: Path) -> str:
    return cache.digest(sorted((path.relative_to(root).as_posix(), cache.file_digest(path)) for path in paths))
