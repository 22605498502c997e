"""The base of all settings: frozen, validated, and strict about unknown names."""

import contextlib
import difflib
import json
from collections.abc import Iterable
from typing import Any

import pydantic


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Known: {', '.join(known) or 'none'}."


def assignments(texts: Iterable[str] | None, as_text: bool = False) -> dict[str, Any]:
    """From `name=value` pairs. A value is JSON where it can be and text otherwise; `a.b=1` means `a={"b": 1}`."""
    values: dict[str, Any] = {}
    for text in texts or ():
        path, equals, value = (piece.strip() for piece in text.partition("="))
        if not equals:
            raise ValueError(f"Expected NAME=VALUE, not {text!r}.")
        if as_text:
            values[path] = value
            continue
        parsed: Any = None if value == "None" else value
        with contextlib.suppress(ValueError):
            parsed = json.loads(value)
        name, dot, inner = path.partition(".")
        earlier = values.get(name)
        values[name] = {**(earlier if isinstance(earlier, dict) else {}), inner: parsed} if dot else parsed
    return values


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


def _explain(problem: Any) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        return f"{name}: {problem['ctx']['error']}".removeprefix(": ")
    return f"Setting {name} = {problem['input']!r:.60}: {problem['msg'].lower()}."
