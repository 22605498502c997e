"""What a user can say about a traffic file."""

import os
from pathlib import Path
from typing import Any, Literal

from hetenv.settings import Settings, setting


class ReadOptions(Settings):
    """The keywords of `load_traffic` for a file. Python reserves the word `with`, so it may be spelled `with_`."""

    path: str = setting(..., "The file")
    with_: tuple[str, ...] = setting((), "Or `with`: further files of the scene, such as more tracks, or SUMO's routes")
    layout: str | None = setting(None, "The layout's name, such as `highD` or `table`; default: told by the header")
    columns: dict[str, str] = setting(
        {}, "Role to column name, where the header does not reveal it; no name, no column"
    )
    units: dict[str, str] = setting({}, "Role, column name or `position` (x and y) to unit; a pixel's size as `length`")
    urban: bool | None = setting(
        None, "`True`: even one road is a scene; `False`: the tracks tell; default: the layout's"
    )
    reference: Literal["centre", "front"] | None = setting(None, "The point that x gives; default: the layout's")
    straighten: bool | None = setting(None, "`False` keeps x and y as they are, though the road is slanted or curved")
    moving_camera: bool | None = setting(None, "The observed stretch moves; default: the layout's")
    member: str | None = setting(None, "The file to read from a zip archive that holds several")

    def __init__(self, **values: Any) -> None:
        further = [str(path.absolute()) for path in take_further_files(values)]
        super().__init__(**values, with_=further)


def take_further_files(options: dict[str, Any], folder: Path = Path()) -> list[Path]:
    """Remove `with` from `options` and return its paths, from `folder`: a list, or text with commas between them."""
    paths: list[Any] = []
    for given in filter(None, (options.pop("with", None), options.pop("with_", None))):
        several = isinstance(given, str) and not (folder / given).expanduser().exists()
        paths += map(str.strip, given.split(",")) if several else given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError(f"`with` takes a path or a list of paths, not {paths!r:.60}.")
    return [folder / Path(path).expanduser() for path in paths]
