"""What a user can say about a traffic file."""

from typing import Literal

from hetenv.settings import Settings, setting


class ReadOptions(Settings):
    path: str = setting(..., "The file")
    columns: dict[str, str] = setting({}, "Role to column name, for roles that the header does not reveal")
    units: dict[str, str] = setting({}, "Role, column name or `position` (x and y) to unit")
    reference: Literal["centre", "front"] | None = setting(None, "The point that x gives; default: the layout's")
    straighten: bool | None = setting(None, "Treat x and y as map coordinates of a curved road; default: the layout's")
    moving_camera: bool | None = setting(None, "The observed stretch moves; default: the layout's")
    member: str | None = setting(None, "The file to read from a zip archive that holds several")
