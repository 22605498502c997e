"""The base of all settings: frozen, validated, and strict about unknown names."""

import difflib
from collections.abc import Iterable
from typing import Any

import pydantic


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Known: {', '.join(known)}."


def setting(default: Any, meaning: str, **bounds: Any) -> Any:
    """Declare a setting. `meaning` gives the unit too, and becomes its row in the docs."""
    return pydantic.Field(default, description=meaning, **bounds)


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def __init__(self, **values: Any) -> None:
        for name in values.keys() - type(self).model_fields.keys():
            raise ValueError(unknown("setting", name, type(self).model_fields))
        try:
            super().__init__(**values)
        except pydantic.ValidationError as error:
            raise ValueError(" ".join(map(_explain, error.errors()))) from None

    def replace(self, **changes: Any) -> Any:
        return type(self)(**{**dict(self), **changes})


def _explain(problem: Any) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        return f"{name}: {problem['ctx']['error']}".removeprefix(": ")
    return f"Setting {name} = {problem['input']!r:.60}: {problem['msg'].lower()}."
