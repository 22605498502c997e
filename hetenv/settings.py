"""The base of all settings: frozen, validated, and strict about unknown names."""

import contextlib
import difflib
import inspect
import itertools
import json
from collections.abc import Iterable, Mapping
from typing import Any

import pydantic

_WANTED = {  # by how the name of pydantic's error begins
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "tuple": "a list",
    "list": "a list",
    "dict": "a dict",
    "model": "a dict of settings",
    "missing": "complete",
    "too_short": "at least {min_length} long",
    "too_long": "at most {max_length} long",
}


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Known: {', '.join(known) or 'none'}."


def assignments(texts: Iterable[str] | None, as_text: bool = False) -> dict[str, Any]:
    """From `name=value` pairs. A value is JSON where it can be and text otherwise; `a.b=1` means `a={"b": 1}`.

    With `as_text`, values stay text and names stay whole. A name that is given two different values is refused.
    """
    values: dict[str, Any] = {}
    for text in texts or ():
        path, equals, value = (piece.strip() for piece in text.partition("="))
        if not equals:
            raise ValueError(f"Expected NAME=VALUE, not {text!r}.")
        if as_text:  # roles and columns, which are matched in any letter case
            values = merged(values, {next((name for name in values if name.lower() == path.lower()), path): value})
            continue
        name, dot, inner = path.partition(".")
        values = merged(values, {name: {inner: parsed(value)} if dot else parsed(value)})
    return values


def parsed(text: str) -> Any:
    """A value as it was typed: JSON where it can be, and text otherwise."""
    with contextlib.suppress(ValueError):
        return json.loads(text)
    return None if text == "None" else text


def merged(first: Mapping[str, Any], second: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The entries of both, with inner dicts joined. Where they disagree it raises, naming the entry after `prefix`."""
    values = dict(first)
    for name, value in second.items():
        earlier = values.setdefault(name, value)
        if isinstance(earlier, dict) and isinstance(value, dict):
            values[name] = merged(earlier, value, f"{prefix}{name}.")
        elif earlier is not value and earlier != value:
            raise ValueError(f"{prefix}{name} was given twice, as {earlier!r:.60} and as {value!r:.60}. Give it once.")
    return values


def setting(default: Any, meaning: str, **bounds: Any) -> Any:
    """Declare a setting. `meaning` gives the unit too, and becomes its row in the docs."""
    return pydantic.Field(default, description=meaning, **bounds)


class Settings(pydantic.BaseModel):
    """The base of all settings. They are keyword arguments, frozen once given; a bad one raises a ValueError."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def __init__(self, **values: Any) -> None:
        for name in values.keys() - type(self).model_fields.keys():
            raise ValueError(unknown("setting", name, type(self).model_fields))
        try:
            super().__init__(**values)
        except pydantic.ValidationError as error:
            each = itertools.groupby(error.errors(), lambda problem: problem["loc"][:1])
            raise ValueError(" ".join(_explain(type(self), values, list(own)) for _, own in each)) from None


def _explain(kind: type[Settings], values: dict[str, Any], problems: list[Any]) -> str:
    """One sentence for all that is wrong with one setting."""
    name = "".join(problems[0]["loc"][:1])
    for problem in problems:
        if problem["type"] == "value_error":
            return f"{name}: {problem['ctx']['error']}".removeprefix(": ")
    if name not in values:
        return f"The setting {name} is missing."
    wanted = " or ".join(dict.fromkeys(map(_wanted, problems)))
    subject = "its items" if isinstance(problems[0]["loc"][-1], int) else "it"
    meaning = kind.model_fields[name].description
    return f"Setting {name} = {values[name]!r:.60}: {subject} must be {wanted}{f' ({meaning})' if meaning else ''}."


def _wanted(problem: Any) -> str:
    for start, words in _WANTED.items():
        if problem["type"].startswith(start):
            return words.format(**problem.get("ctx", {}))
    return str(problem["msg"]).removeprefix("Input should be ")


def document(env: type, settings: type[Settings], common: str | None = None) -> None:
    """Add the text `common` and a list of `settings` to an environment's docstring, and these to its signature."""
    fields, parameter = settings.model_fields, inspect.Parameter
    listed = "".join(f"\n    {name} = {field.default!r}: {field.description}." for name, field in fields.items())
    env.__doc__ = "\n\n".join([*map(inspect.cleandoc, filter(None, (env.__doc__, common))), f"Settings:{listed}"])
    own = list(inspect.signature(env.__init__).parameters.values())[1:-1]  # type: ignore[misc]
    added = [parameter(name, parameter.KEYWORD_ONLY, default=field.default) for name, field in fields.items()]
    env.__signature__ = inspect.Signature(list({each.name: each for each in own + added + own}.values()))  # type: ignore[attr-defined]
