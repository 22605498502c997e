"""A user's own code, named as `path/to/file.py:name` or `module:name`: load it, checksum it, send it to workers."""

import ast
import contextlib
import importlib
import importlib.util
import inspect
import pickle
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import cloudpickle
import pydantic

from hetenv import cache, packages

_FILE_MODULE = "hetenv_plugin_"  # begins the name of a module that was loaded by its path
_REFERENCE = re.compile(r"(.+\.py|[^\W\d][\w.]+):[^\W\d]\w*")
_INSTALLED = ("site-packages", "dist-packages")  # folders of other people's libraries
_folders: list[Path] = []  # those that were added to `sys.path`, in its order
_imported: dict[str, tuple[Path, str]] = {}  # the users' modules that were imported from them: file and checksum
_lock = threading.RLock()


def is_reference(value: Any) -> bool:
    """Whether `value` is text of the form `path/to/file.py:name` or `module:name`, and not the name of a file."""
    return isinstance(value, str) and bool(_REFERENCE.fullmatch(value)) and not Path(value).exists()


def absolute(value: Any) -> Any:
    """A reference to a file in a form that holds in any working folder. Any other value is returned as it is."""
    source, _, name = value.rpartition(":") if is_reference(value) else ("", "", "")
    return f"{Path(source).expanduser().resolve()}:{name}" if source.endswith(".py") else value


def load(reference: str) -> Any:
    """The object that `path/to/file.py:name` or `module:name` names. A module may lie in the working folder.

    Raises ValueError, with the cause, if it cannot be imported.
    """
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise ValueError(f"{reference!r} must have the form path/to/file.py:name or module:name.")
    if not hasattr(found := module(source), name):
        raise ValueError(f"{reference!r} cannot be imported: {source} has no {name!r}.")
    return getattr(found, name)


def module(source: str) -> ModuleType:
    """Import `path/to/file.py` or a module, anew if its code has changed. Raises ValueError, with the cause."""
    path = _path_of(source)
    folder = path.parent if path else Path.cwd()
    if not path and not _holds(folder, top := source.partition(".")[0]):  # a worker has been told its folder
        folder = next((known for known in _folders if _holds(known, top)), folder)
    try:
        with _searching([folder]):
            return _file(path) if path else importlib.import_module(source)
    except Exception as error:  # importing runs the user's code
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"{source!r} cannot be imported: {cause}{_clash(error, folder)}") from error


def _path_of(source: str) -> Path | None:
    """The file to load by its path. That includes a module of the working folder that one of our packages hides."""
    if source.endswith(".py"):
        return Path(source).expanduser().resolve()
    stem = Path.cwd().joinpath(*source.split("."))
    own = (path for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py") if path.is_file())
    is_hidden = source.partition(".")[0] in packages.NAMES and Path.cwd() != packages.ROOT.resolve()
    return next(own, None) if is_hidden else None


def _clash(error: Exception, folder: Path) -> str:
    for name in packages.NAMES if isinstance(error, ImportError | AttributeError) else ():
        if name in str(error) and folder != packages.ROOT.resolve() and _holds(folder, name):
            return f". hetenv's package `{name}` hides your own `{name}` in {folder}; to import yours, rename it."
    return ""


def _holds(folder: Path, name: str) -> bool:
    return (folder / f"{name}.py").is_file() or (folder / name).is_dir()


def _is_under(path: Path, folder: Path, name: str) -> bool:
    """Whether `path` is the file of the module `name` as `folder` holds it."""
    top = name.partition(".")[0]
    return path == folder / f"{top}.py" or path.is_relative_to(folder / top)


@contextlib.contextmanager
def _searching(folders: Sequence[Path]) -> Iterator[None]:
    """A context in which imports find the present code of `folders`, and not another plug-in's of the same name."""
    with _lock:
        edited = any(not path.is_file() or cache.file_digest(path) != known for path, known in _imported.values())
        for name, (path, _) in list(_imported.items()):
            holder = next((folder for folder in folders if _holds(folder, name.partition(".")[0])), None)
            if edited or (holder and not _is_under(path, holder, name)):
                sys.modules.pop(name, None)
                del _imported[name]
        # After all else, so that a user's `planners.py` or `numpy.py` hides nothing that is installed.
        others = [entry for entry in sys.path if entry not in map(str, _folders)]
        _folders[:] = [folder for folder in dict.fromkeys([*folders, *_folders]) if str(folder) not in others]
        sys.path[:] = [*others, *map(str, _folders)]
        importlib.invalidate_caches()
        before = set(sys.modules)
        try:
            yield
        finally:
            for name in sys.modules.keys() - before:
                path = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
                own = any(_is_under(path, folder, name) and folder.name not in _INSTALLED for folder in folders)
                if name.startswith(_FILE_MODULE) or (own and name.partition(".")[0] not in packages.NAMES):
                    _imported[name] = (path, cache.file_digest(path))


def _file(path: Path) -> ModuleType:
    """Under a name of its own, so that it neither hides an installed module nor is hidden by one."""
    name = _FILE_MODULE + cache.digest(str(path), cache.file_digest(path))[:12]
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        made = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:  # from the source, since cached bytecode misses an edit within the same second
            exec(compile(path.read_bytes(), path, "exec"), vars(made))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(made)  # no worker could import that name
    return sys.modules[name]


def pack(thing: Any) -> bytes:
    """`thing` for a worker process, with the folders in which its code is found here."""
    folders = [*_folders, *(Path(entry).resolve() for entry in sys.path[:1])]  # the last is the script's
    try:
        return pickle.dumps((folders, cloudpickle.dumps(thing)))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"Your code cannot be sent to workers: {error}. Create that object on first use.") from error


def unpack(packed: bytes) -> Any:
    """What `pack` was given. It runs code, so it is only for what the process that this one works for has sent."""
    folders, pickled = pickle.loads(packed)
    with _searching(folders):
        return pickle.loads(pickled)


def name_of(plugin: Any) -> str:
    """What reports and messages call a function, a class or an instance."""
    return plugin if isinstance(plugin, str) else str(getattr(plugin, "__name__", type(plugin).__name__))


def checksum(plugin: Any) -> str | None:
    """Of the file behind a reference, function or class, and of all that it imports from its own folder or package.

    None where code does not tell what it does: for an instance, a lambda, a local function, or one of the main script.
    """
    if isinstance(plugin, str):
        source, _, name = plugin.rpartition(":")
        home: Any = module(source)
    elif (inspect.isfunction(plugin) or inspect.isclass(plugin)) and plugin.__module__ != "__main__":
        name, home = plugin.__qualname__, sys.modules.get(plugin.__module__)
    else:
        return None
    path = Path(getattr(home, "__file__", None) or "")
    return cache.digest(source_checksum(home.__name__, path), name) if path.is_file() and "<" not in name else None


def source_checksum(name: str, source: Path) -> str:
    """Of a user's module `name`, whose file is `source`, and of all that it imports from the same folder or package."""
    root = source.parents[name.count(".") + (source.stem == "__init__" and not name.startswith(_FILE_MODULE))]
    found, waiting = {source}, [source]
    while waiting:
        for parts in _imports(waiting.pop(), root):
            if parts[0] in packages.NAMES or (root.name in _INSTALLED and parts[0] != name.partition(".")[0]):
                continue
            for depth in range(1, len(parts) + 1):
                place = root.joinpath(*parts[:depth])
                new = {path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()} - found
                found |= new
                waiting += new
    return cache.digest(sorted((path.relative_to(root).as_posix(), cache.file_digest(path)) for path in found))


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
                named = node.module.split(".") if node.module else []
                yield from ([*base, *named, alias.name] for alias in node.names)


def _loaded(value: Any) -> Any:
    value = load(value) if isinstance(value, str) else value
    if value is not None and not callable(value):
        raise ValueError(f"it must be a function, or name one as path/to/file.py:name, but is {value!r:.60}.")
    return value


Function = Annotated[  # the type of a setting that takes a callable, a reference to one, or None
    Any, pydantic.BeforeValidator(_loaded), pydantic.PlainSerializer(name_of, when_used="json-unless-none")
]
