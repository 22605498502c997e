"""Every public module, class, function, method and property has a docstring; an override may inherit its own."""

import ast
import importlib
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ("hetenv", "planners", "benchmarks")
SOURCES = sorted(path.relative_to(ROOT).as_posix() for package in PACKAGES for path in (ROOT / package).rglob("*.py"))


def inherits_docstring(module: str, classes: tuple[str, ...], name: str) -> bool:
    """Whether a base of the class, which `classes` leads to from `module`, documents its member `name`."""
    owner = importlib.import_module(module)
    for part in classes:
        owner = getattr(owner, part)
    return any(name in vars(base) and vars(base)[name].__doc__ for base in owner.__mro__[1:])


def undocumented(scope: ast.Module | ast.ClassDef, module: str, classes: tuple[str, ...] = ()) -> Iterator[str]:
    """The dotted public names in `scope` that have no docstring. Overloads and a property's setter share one."""
    definitions = [node for node in scope.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    documented = {node.name for node in definitions if ast.get_docstring(node)}
    for node in definitions:
        if node.name.startswith("_"):
            continue
        if node.name not in documented and not (classes and inherits_docstring(module, classes, node.name)):
            yield ".".join((*classes, node.name))
        if isinstance(node, ast.ClassDef):
            yield from undocumented(node, module, (*classes, node.name))


@pytest.mark.parametrize("source", SOURCES)
def test_public_names_have_docstrings(source):
    tree = ast.parse((ROOT / source).read_text(encoding="utf-8"))
    module = source.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    assert ast.get_docstring(tree), "the module has no docstring"
    assert list(undocumented(tree, module)) == []


def test_a_missing_docstring_is_found():
    source = "def bare(): ...\ndef _private(): ...\ndef told():\n    'Text.'\nclass Bare: ..."
    assert list(undocumented(ast.parse(source), "unused")) == ["bare", "Bare"]
