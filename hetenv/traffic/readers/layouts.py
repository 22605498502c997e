"""The layouts that we know: how each is recognised, which column plays which role, and in what unit."""

import dataclasses

from hetenv.traffic.kinds import BICYCLE, BUS, CAR, MOTORCYCLE, PEDESTRIAN, TRUCK

ROLES = (
    "id",
    "time",
    "frame",
    "x",
    "y",
    "heading",
    "length",
    "width",
    "lane",
    "speed",
    "spacing",
    "kind",
    "site",
    "part",
)
LONGITUDE_NAMES, LATITUDE_NAMES = "lon lng long longitude", "lat latitude"
FRAME_NAMES = "frameid frame frames framenumber"
TIME_NAMES = "time t timestamp"
_ID_NAMES = "id vehicleid trackid vehicle vehid simulatedid"
_KIND_NAMES = "kind class vclass vehicleclass agenttype vehicletype objecttype type category"
_NGSIM_START = "Vehicle_ID Frame_ID Total_Frames Global_Time Local_X Local_Y Global_X Global_Y v_Length v_Width v_Class"
_NGSIM_MOTION = "v_Vel v_Acc Lane_ID"
_NGSIM_ARTERIAL = "O_Zone D_Zone Int_ID Section_ID Direction Movement"
_NGSIM_END = "Preceding Following Space_Headway Time_Headway"
HEADERLESS = {
    18: f"{_NGSIM_START} {_NGSIM_MOTION} {_NGSIM_END}".split(),
    24: f"{_NGSIM_START} {_NGSIM_MOTION} {_NGSIM_ARTERIAL} {_NGSIM_END}".split(),
}
SDD_HEADER = ["id", "xmin", "ymin", "xmax", "ymax", "frame", "lost", "occluded", "generated", "label"]
ETH_HEADER = ["frame", "id", "pos_x", "pos_z", "pos_y", "v_x", "v_z", "v_y"]
ETH_SHORT_HEADER = ["frame", "id", "pos_x", "pos_y"]  # as the forecasting literature passes these files on


@dataclasses.dataclass(frozen=True)
class Layout:
    """A publisher's conventions. Column names are in lower case, without punctuation, and separated by blanks."""

    name: str
    spellings: dict[str, str]  # role: its column names, best first
    units: dict[str, str] = dataclasses.field(default_factory=dict)  # where they are not SI
    marks: tuple[tuple[int, str], ...] = ()  # a header of this layout has so many of each of these sets of names
    foreign: str = ""  # and none of these
    proof: str | None = None  # if given, the unit of position is in doubt unless the header has one of these
    required: tuple[str, ...] = ("id", "time", "x")
    kinds: dict[int, int] = dataclasses.field(default_factory=dict)  # the file's code: our kind
    only_kind: int | None = None  # of all road users, where no column names one
    urban: bool = False  # filmed over streets or squares, even where a short clip shows one road
    compass: bool = False  # headings count clockwise from +y
    x_is_front: bool = False
    from_corner: bool = False  # x and y are the box's lowest, not its centre's
    y_to_right: bool = False
    on_map: bool = False
    moving_camera: bool = False
    speed_reads_ahead: bool = False
    padded_boxes: bool = False


_NGSIM_ALONE = (
    "globaltime totalframes vlength vlen vwidth vwid vclass vvel vacc spaceheadway spacehdwy timehdwy preceding "
    "preceeding meanspeed meanaccel laneidentification vehicleclassid"
)
NGSIM = Layout(
    "NGSIM",
    {
        "id": "vehicleid vehid id",
        "time": f"globaltime {TIME_NAMES}",
        "frame": FRAME_NAMES,
        "x": "localy",
        "y": "localx",
        "length": "vlength vehiclelength vlen length",
        "width": "vwidth vehiclewidth vwid width",
        "lane": "laneid laneidentification lane",
        "speed": "vvel vehiclevelocity meanspeed speed",
        "spacing": "spaceheadway spacehdwy spacing",
        "kind": "vclass vehicleclassid vehicleclass class",
        "site": "location",
        "part": "period",
    },
    {**dict.fromkeys(("x", "y", "length", "width", "spacing"), "ft"), "speed": "ft/s", "time": "ms", "frame": "0.1 s"},
    marks=((1, "localy"), (1, f"frameid {_NGSIM_ALONE}")),
    proof=_NGSIM_ALONE,
    kinds={1: MOTORCYCLE, 2: CAR, 3: TRUCK},
    x_is_front=True,
    y_to_right=True,
)
TGSIM = Layout(
    "TGSIM",
    {
        "id": "id",
        "time": "time",
        "x": "xloc xlockf",
        "y": "yloc ylockf",
        "length": "lengthsmoothed",
        "width": "widthsmoothed",
        "lane": "lane lanekf",
        "speed": "speed speedkf",
        "kind": "typemostcommon",
        "part": "runindex",
    },
    marks=(
        (2, "xloc xlockf yloc ylockf"),
        (1, "xlockf lane lanekf runindex lengthsmoothed widthsmoothed typemostcommon"),
    ),
    on_map=True,
    moving_camera=True,
    speed_reads_ahead=True,
    padded_boxes=True,
)
I395 = dataclasses.replace(  # TGSIM's columns but for the runs, since its cameras were fixed
    TGSIM,
    name="TGSIM-I-395",
    marks=((8, "xlockf ylockf lanekf speedkf accelerationkf lengthsmoothed widthsmoothed typemostcommon"),),
    foreign="runindex av acc",
    kinds={1: CAR, 2: TRUCK, 3: BUS, 4: CAR},
    y_to_right=True,
    moving_camera=False,
)
FOGGY_BOTTOM = Layout(
    "TGSIM-Foggy-Bottom",
    {role: names for role, names in TGSIM.spellings.items() if role != "lane"},  # its lanes are regions of a map
    marks=((4, "xlockf ylockf speedkfx speedkfy"),),
    kinds=dict(enumerate((PEDESTRIAN, BICYCLE, BICYCLE, CAR, CAR, MOTORCYCLE, BUS, TRUCK))),
    urban=True,
    y_to_right=True,
)


def _sumo_names(attribute: str) -> str:
    """SUMO names all columns after whoever comes first, or leaves that name out."""
    return f"vehicle{attribute} person{attribute} container{attribute} {attribute}"


SUMO = Layout(
    "SUMO",
    {
        "time": "timesteptime time",
        **{role: _sumo_names(role) for role in ("id", "x", "y", "speed", "length", "width")},
        "heading": _sumo_names("angle"),
        "kind": f"{_sumo_names('vclass')} {_sumo_names('type')}",
        "sumo_lane": "vehiclelane personlane containerlane lane",
        "sumo_edge": "vehicleedge personedge containeredge edge",
    },
    {"heading": "deg"},
    compass=True,
    marks=((2, "timesteptime vehiclex personx containerx pos slope"), (1, _sumo_names("x"))),
    x_is_front=True,
    on_map=True,
)
HIGHD = Layout(
    "highD",
    {
        "id": _ID_NAMES,
        "time": TIME_NAMES,
        "frame": FRAME_NAMES,
        "x": "x",
        "y": "y",
        "length": "width",
        "width": "height",
        "lane": "laneid",
        "speed": "xvelocity",
        "kind": _KIND_NAMES,
    },
    marks=((4, "x y width height"), (1, FRAME_NAMES)),
    foreign="length",
    required=("id", "time", "x", "y", "length", "width"),
    from_corner=True,
    y_to_right=True,
)
IND = Layout(
    "inD",
    {
        "id": "trackid",
        "frame": "frame",
        "x": "xcenter",
        "y": "ycenter",
        "heading": "heading",
        "length": "length",
        "width": "width",
        "speed": "lonvelocity",
        "kind": _KIND_NAMES,
        "part": "recordingid",
    },
    {"heading": "deg"},
    marks=((4, "trackid frame xcenter ycenter"), (1, "recordingid tracklifetime")),
)
PLAIN = Layout(
    "table",
    {
        "id": _ID_NAMES,
        "time": TIME_NAMES,
        "frame": FRAME_NAMES,
        "x": "x xloc",
        "y": "y yloc",
        "heading": "psi yaw heading orientation bearing course angle",
        "length": "length vehiclelength",
        "width": "width vehiclewidth",
        "lane": "lane laneid",
        "speed": "speed",
        "spacing": "spacing",
        "kind": _KIND_NAMES,
        "site": "site location",
        "part": "part run period",
    },
)
LOCAL = Layout(  # NGSIM's names for the position, and nothing else of NGSIM
    "local",
    PLAIN.spellings | {"x": "localx", "y": "localy"},
    marks=((2, "localx localy"),),
    foreign="x",
    proof="",
)
SONGDO = Layout(
    "Songdo",
    LOCAL.spellings | {"speed": "vehiclespeed", "time": f"{TIME_NAMES} localtime"},
    {"speed": "km/h"},
    marks=((2, "localx localy"), (2, "orthox orthoy roadsection lanenumber visibility")),
    kinds=dict(enumerate((CAR, BUS, TRUCK, MOTORCYCLE))),
    urban=True,
)
INTERACTION = Layout(  # and SinD
    "INTERACTION",
    PLAIN.spellings | {"part": "caseid part"},
    marks=((8, "trackid frameid timestamp agenttype x y vx vy"),),
)
ON_GLOBE = Layout(
    "degrees",
    PLAIN.spellings | {"x": LONGITUDE_NAMES, "y": LATITUDE_NAMES},
    marks=((1, LONGITUDE_NAMES), (1, LATITUDE_NAMES)),
    foreign="x xloc",
    compass=True,
)
PNEUMA = Layout(
    "pNEUMA",
    {"id": "trackid", "time": "time", "x": "lon", "y": "lat", "speed": "speed", "kind": "type"},
    {"speed": "km/h"},
    marks=((5, "trackid traveledd avgspeed lat lon"),),
    urban=True,
)
BOXES = Layout(  # in an image. They are loose and never turn, so they tell no size.
    "boxes",
    {role: PLAIN.spellings[role] for role in ("id", "time", "frame", "heading", "site", "part")}
    | {"x": "xmin xtl", "y": "ymin ytl", "x_max": "xmax xbr", "y_max": "ymax ybr"}
    | {"kind": f"{_KIND_NAMES} label", "lost": "lost outside"},
    dict.fromkeys(("x", "y"), "px"),
    marks=((4, "xmin ymin xmax ymax xtl ytl xbr ybr"),),
    foreign="x",
    required=("id", "time", "x", "y", "x_max", "y_max"),
    y_to_right=True,
)
SDD = dataclasses.replace(
    BOXES,
    name="Stanford-Drone",
    units=BOXES.units | {"frame": "30 Hz"},
    marks=(*BOXES.marks, (3, "lost occluded generated")),
    urban=True,
)
ETH = Layout(  # and UCY
    "ETH",
    {"id": "id pedestrianid", "frame": FRAME_NAMES, "x": "posx", "y": "posy", "vx": "vx", "vy": "vy"},
    marks=((6, "posx posz posy vx vz vy"), (1, FRAME_NAMES)),
    foreign=f"{TIME_NAMES} {_KIND_NAMES}",
    only_kind=PEDESTRIAN,
    urban=True,
)
FLIGHT = Layout(
    "flight",
    {"time": "time t", "x": "x", "y": "y", "z": "z height", "wind_x": "windx", "wind_y": "windy", "part": "part"},
    required=("time", "x", "y", "z"),
)
TRAFFIC = (  # the first that fits is taken
    *(SONGDO, NGSIM, FOGGY_BOTTOM, I395, TGSIM, SUMO, HIGHD, IND, INTERACTION, SDD, ETH, PNEUMA),
    *(LOCAL, BOXES, ON_GLOBE, PLAIN),
)
