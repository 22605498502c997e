"""The three top-level packages, and whether a user's own module of the same name hides one."""

import importlib.util
from pathlib import Path

NAMES = ("hetenv", "planners", "benchmarks")
ROOT = Path(__file__).parent.parent  # the folder that holds them


def hidden() -> str:
    """What to tell a user whose own `planners` or `benchmarks` is imported in place of ours; empty if neither is."""
    for name in NAMES[1:]:
        try:
            spec = importlib.util.find_spec(name)
        except ValueError:  # a module that was made by hand
            continue
        places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
        if places and Path(places[0]).resolve() != (ROOT / name).resolve():
            return (
                f"Your own {places[0]} hides hetenv's package `{name}`, so hetenv's agents and benchmark cannot be "
                "imported. Rename it, or use the `hetenv` command, which it does not disturb."
            )
    return ""


def require_all() -> None:
    """Raise an ImportError that names the user's module, if one hides a package of ours."""
    if message := hidden():
        raise ImportError(message)
