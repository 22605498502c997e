"""A user's own code, named as `path/to/file.py:name` or `module:name`."""

import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import cloudpickle
import pydantic

from hetenv import cache

_FILE_MODULE = "hetenv_plugin_"  # begins the name of a module that was loaded by its path


def load(reference: str) -> Any:
    """The object that `path/to/file.py:name` or `module:name` names. A module may lie in the working folder.

    Raises ValueError, with the cause, if it cannot be imported.
    """
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise ValueError(f"{reference!r} must have the form path/to/file.py:name or module:name.")
    try:
        module = _file(Path(source).expanduser().resolve()) if source.endswith(".py") else _module(source)
        return getattr(module, name)
    except Exception as error:  # importing runs the user's code
        raise ValueError(f"{reference!r} cannot be imported: {type(error).__name__}: {error}") from error


def _search_also(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a user's `planners.py` does not hide ours


def _module(name: str) -> ModuleType:
    _search_also(Path.cwd())
    return importlib.import_module(name)


def _file(path: Path) -> ModuleType:
    """Under a name of its own, so that it neither hides an installed module nor is hidden by one."""
    name = _FILE_MODULE + cache.digest(str(path), cache.file_digest(path))[:12]
    if name not in sys.modules:
        _search_also(path.parent)
        spec: Any = importlib.util.spec_from_file_location(name, path)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # no worker could import that name
    return sys.modules[name]


def name_of(plugin: Any) -> str:
    """What reports and messages call a function, a class or an instance."""
    return plugin if isinstance(plugin, str) else str(getattr(plugin, "__name__", type(plugin).__name__))


def checksum(plugin: Any) -> str | None:
    """Of the file that defines a function or a class. None for any other object, whose state cannot be known."""
    if not (inspect.isfunction(plugin) or inspect.isclass(plugin)) or getattr(plugin, "__closure__", None):
        return None
    path = Path(getattr(sys.modules.get(plugin.__module__), "__file__", None) or "")
    return cache.digest(cache.file_digest(path), plugin.__qualname__) if path.is_file() else None


def _loaded(value: Any) -> Any:
    value = load(value) if isinstance(value, str) else value
    if value is not None and not callable(value):
        raise ValueError(f"it must be a function, or name one as path/to/file.py:name, but is {value!r:.60}.")
    return value


Function = Annotated[  # the type of a setting that takes a callable, a reference to one, or None
    Any, pydantic.BeforeValidator(_loaded), pydantic.PlainSerializer(name_of, when_used="json-unless-none")
]
