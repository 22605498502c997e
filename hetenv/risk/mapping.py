"""Make the ground map of a recording: its carriageways with their mean traffic, oncoming traffic, and the roadside."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import pydantic

from hetenv import cache
from hetenv.aircraft.fall import FallTable
from hetenv.aircraft.limits import Aircraft
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import f32
from hetenv.risk.ground import FAR, Bands, GroundMap, Raster
from hetenv.risk.harm import Body
from hetenv.risk.rasters import MOST_PEOPLE, OUTDOORS, Extent, make_raster
from hetenv.risk.strike import StrikeModel
from hetenv.settings import Settings, setting, unknown
from hetenv.traffic.area import sampled_frames
from hetenv.traffic.kinds import CAR, MOTORCYCLE, PEDESTRIAN, SIZES
from hetenv.traffic.presets import MEDIAN
from hetenv.traffic.recording import Carriageway, Part, Recording, Split

ROADSIDES = {"remote": 5.0, "light": 50.0, "sparse": 500.0, "suburban": 5000.0, "city": 50_000.0}  # people per km²
VERGE = 5.0  # m of empty ground along each carriageway
_NO_PARTS = cache.frozen(np.zeros(0))
_NO_LAYERS = cache.frozen(np.zeros((0, 0, 0, 0, 2), np.float32))
NO_RASTER = Raster(_NO_LAYERS, cache.frozen(np.zeros(0, int)), 0, _NO_PARTS, _NO_PARTS, 1.0)
_NO_BANDS = Bands(*np.zeros((len(Bands._fields), 0), np.float32))
_LANE_STRIPS, _OTHER_STRIPS = 10, 2  # that a map for planners divides the mission's carriageway and any other into
_EVERY = 5  # frames, of those that mean traffic is counted in
COUNT, LENGTH, AREA, SIDE, VX, VX_SQUARED = range(6)  # what `count_users` sums. SIDE is length × height


def _roadside(value: Any) -> Any:
    if isinstance(value, str):
        if value.strip().lower() not in ROADSIDES:
            raise ValueError(unknown("roadside", value, ROADSIDES) + " A number of people per km² will do too.")
        return value.strip().lower()
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not 0 <= value <= MOST_PEOPLE:
        raise ValueError(f"it must be a band's name or 0 to {MOST_PEOPLE:,.0f} people per km², not {value!r:.60}.")
    return float(value)


class GroundSettings(Settings):
    """The aircraft, and what its fall can strike."""

    scene: ClassVar[str] = "road"
    """What the traffic is taken for: a `road`, with carriageways along x, or an `urban` scene with an observed area."""

    aircraft: Aircraft = setting(Aircraft(), "The UAV, as an `Aircraft` or a dict of its settings")
    cost: Literal["harm", "exposure"] = setting("harm", "What `info['cost']` is one step's share of")
    roadside: Annotated[Any, pydantic.BeforeValidator(_roadside)] = setting(
        "suburban",
        f"People per km² off the road or scene, or a band: {', '.join(f'`{name}`' for name in ROADSIDES)}",
    )
    oncoming: Literal["left", "right", "none"] = setting(
        "left", "The side of oncoming traffic: simulated in built-in traffic, assumed where a recording has none"
    )
    ground_map: Path | None = setting(
        None, "People per km² as a GeoTIFF or as GeoJSON polygons, in the traffic's coordinates; `roadside` fills gaps"
    )
    one_carriageway: bool = setting(True, "On a two-way recording, fly over one carriageway and not the whole road")
    box_heights: bool = setting(True, "Road users have a height, which a slanting fall can strike")

    @property
    def finds_harm(self) -> bool:
        """Whether the judge works out harm, and not only the chance of striking an outline on the ground."""
        return self.box_heights or self.cost == "harm"

    @property
    def body(self) -> Body:
        """The UAV as the judge takes it."""
        return Body(f32(self.aircraft.mass), f32(self.aircraft.span), f32(self.box_heights))

    @property
    def people_outdoors(self) -> float:
        """Per m² of roadside."""
        return float(ROADSIDES.get(self.roadside, self.roadside)) * OUTDOORS / 1e6


class Layout(NamedTuple):
    """The carriageways of one part, as a mission has them."""

    own: Carriageway
    others: tuple[Carriageway, ...]  # that were recorded
    assumed: tuple[Carriageway, ...]  # the oncoming one, where none was

    @classmethod
    def of(cls, part: Part, settings: GroundSettings) -> "Layout":
        """The mission's is the widest that flows towards +x, or else the widest."""
        recorded = part.carriageways if settings.one_carriageway else (Carriageway(part.right_edge, part.left_edge, 1),)
        own = max(recorded, key=lambda way: (way.direction, way.left_edge - way.right_edge))
        width, others = own.left_edge - own.right_edge, tuple(way for way in recorded if way is not own)
        if settings.oncoming == "none" or len({way.direction for way in part.carriageways}) > 1:
            return cls(own, others, ())
        right_edge = part.left_edge + MEDIAN if settings.oncoming == "left" else part.right_edge - MEDIAN - width
        return cls(own, others, (Carriageway(right_edge, right_edge + width, -own.direction),))

    @property
    def roadsides(self) -> list[tuple[float, float]]:
        """The ranges of y that lie beyond the verge of every carriageway, m."""
        ways = sorted((self.own, *self.others, *self.assumed))
        edges = [-FAR, *(edge for way in ways for edge in (way.right_edge - VERGE, way.left_edge + VERGE)), FAR]
        return [(right, left) for right, left in zip(edges[::2], edges[1::2], strict=True) if right < left]


def _empty_bands(layout: Layout, settings: GroundSettings, by_lane: bool) -> Bands:
    """With the roadside's people, but no traffic yet."""
    rows = []
    for way in (layout.own, *layout.others, *layout.assumed):
        strips = (_LANE_STRIPS if way is layout.own else _OTHER_STRIPS) if by_lane else 1
        edges = np.linspace(way.right_edge, way.left_edge, strips + 1)
        common = (way not in layout.assumed, way.direction)
        rows += [(*edges[strip : strip + 2], 0, *common, CAR, *SIZES[CAR], 0, 0) for strip in range(strips)]
        rows.append((way.right_edge, way.left_edge, 0, *common, MOTORCYCLE, *SIZES[MOTORCYCLE], 0, 0))
    for roadside in layout.roadsides if settings.people_outdoors and not settings.ground_map else ():
        rows.append((*roadside, settings.people_outdoors, 0, 0, PEDESTRIAN, *SIZES[PEDESTRIAN], 0, 0))
    return Bands(*np.array(rows, np.float32).T.copy())


@kernel
def count_users(bands: Bands, users: tuple[np.ndarray, ...], sums: np.ndarray) -> None:
    """Add road users to `sums`, (6, bands), of the tracked bands that they are on.

    `users` is their y, vx, length, width, height and kind, as float32 columns.
    """
    y, vx, length, width, height, kind = users
    for user in range(len(y)):
        for band in range(len(bands.kind)):
            alike = (kind[user] >= MOTORCYCLE) == (bands.kind[band] >= MOTORCYCLE)
            if alike and bands.tracked[band] and bands.right_edge[band] <= y[user] < bands.left_edge[band]:
                sums[COUNT, band] += 1
                sums[LENGTH, band] += length[user]
                sums[AREA, band] += length[user] * width[user]
                sums[SIDE, band] += length[user] * height[user]
                sums[VX, band] += vx[user]
                sums[VX_SQUARED, band] += vx[user] ** 2
                break


@kernel
def with_mean_traffic(bands: Bands, sums: np.ndarray, metres: float, evenness: float) -> Bands:
    """One part's bands with the traffic that `count_users` found on so many `metres` of road, summed over frames.

    The share `evenness` of each carriageway's vehicles is spread evenly over it. An assumed one mirrors the first.
    """
    density, length, width, height = bands.density.copy(), bands.length.copy(), bands.width.copy(), bands.height.copy()
    vx, vx_variance, first, own = bands.vx.copy(), bands.vx_variance.copy(), len(sums) - len(sums), np.zeros((2, 6))
    for riders in range(len(density)):  # each carriageway ends with its riders
        if bands.kind[riders] != MOTORCYCLE:
            continue
        whole, across = np.zeros((2, 6)), bands.left_edge[riders] - bands.right_edge[riders]
        for column in range(6):
            for band in range(first, riders + 1):
                whole[int(band == riders), column] += sums[column, band]
        own = whole if first == 0 else own
        for band in range(first, riders + 1):
            mean, share = (
                whole if bands.tracked[band] else own,
                (bands.left_edge[band] - bands.right_edge[band]) / across,
            )
            even = evenness if bands.tracked[band] else 1.0
            total = [(1 - even) * sums[c, band] + even * share * mean[int(band == riders), c] for c in range(6)]
            density[band] = total[COUNT] / (max(metres, 1.0) * share * across)
            if total[COUNT] > 0:
                length[band], width[band] = total[LENGTH] / total[COUNT], total[AREA] / total[LENGTH]
                height[band], vx[band] = total[SIDE] / total[LENGTH], total[VX] / total[COUNT]
                vx_variance[band] = max(total[VX_SQUARED] / total[COUNT] - vx[band] ** 2, 0.0)
                vx[band] *= 1 if bands.tracked[band] else -1
        first = riders + 1
    fixed = (bands.tracked, bands.direction, bands.kind)
    return Bands(bands.right_edge, bands.left_edge, density, *fixed, length, width, height, vx, vx_variance)


def _mean_bands(recording: Recording, part: Part, bands: Bands, split: Split) -> Bands:
    truth, frames = recording.truth, recording.truth_frames
    chosen = sampled_frames(recording.site_of(part), split, _EVERY)
    rows, at = frames.rows(chosen), np.repeat(chosen, np.diff(frames.start)[chosen])
    rows = rows[(frames.x_from[at] <= truth.x[rows]) & (truth.x[rows] <= frames.x_to[at])]
    ids, sums = truth.id[rows].astype(int), np.zeros((6, len(bands.kind)))
    columns = (column[rows] for column in (truth.y, truth.vx, truth.length, truth.width))
    count_users(bands, (*columns, recording.heights[ids], recording.kinds[ids].astype(np.float32)), sums)
    return with_mean_traffic(bands, sums, float((frames.x_to - frames.x_from)[chosen].sum(dtype=float)), 0.0)


def _by_cover(part: Part, bands: Bands) -> Bands:
    """With the whole road as the share of it that lies under vehicles, whatever their kind."""
    bands = Bands(*(column.copy() for column in bands))
    closed = bands.kind == CAR
    bands.density[bands.kind == MOTORCYCLE], bands.density[closed] = 0, part.cover / part.mean_length / part.mean_width
    bands.length[closed], bands.width[closed] = part.mean_length, part.mean_width
    return bands


def _joined(each: list[Bands], raster: Raster) -> GroundMap:
    columns = (cache.frozen(np.concatenate(column)) for column in zip(*each, strict=True))
    return GroundMap(Bands(*columns), cache.frozen(np.cumsum([0, *(len(bands.kind) for bands in each)])), raster)


def _bands_of_parts(recording: Recording, settings: GroundSettings, split: Split) -> list[Bands]:
    """With the mean traffic of a split: that of the training split lane by lane."""

    @functools.cache
    def of_site(part: Part) -> Bands:
        return _mean_bands(recording, part, _empty_bands(Layout.of(part, settings), settings, split == "train"), split)

    return [of_site(recording.site_of(part)[0]) if settings.scene == "road" else _NO_BANDS for part in recording.parts]


def strike_model(
    recording: Recording, settings: GroundSettings, fall: FallTable, extent: Callable[[Part], Extent]
) -> StrikeModel:
    """The judge of falls over `recording`. `extent` tells where in a part they can land."""
    parts, raster, over_road = recording.parts, NO_RASTER, settings.scene == "road"
    if not over_road or settings.ground_map:
        roadsides = (lambda part: Layout.of(part, settings).roadsides) if over_road else None
        people = (settings.ground_map, settings.people_outdoors)
        raster = make_raster(recording, extent, roadsides, people, settings.aircraft.span)
    if over_road and not (settings.finds_harm or settings.one_carriageway):
        each = [_by_cover(part, _empty_bands(Layout.of(part, settings), settings, by_lane=False)) for part in parts]
    else:
        each = _bands_of_parts(recording, settings, "all")
    return StrikeModel(
        fall=fall,
        uav=settings.body,
        finds_harm=int(settings.finds_harm),
        truth=recording.truth,
        frames=recording.truth_frames,
        kinds=recording.kinds,
        heights=recording.heights,
        ground=_joined(each, raster),
        longest=np.array([part.longest for part in parts]),
        last_frame=np.array([part.span().stop - 1 for part in parts]),
    )


def static_map(recording: Recording, settings: GroundSettings, raster: Raster) -> GroundMap:
    """The map that agents may read: the judge's `raster` and roadside, and each lane's mean in the training split."""
    return _joined(_bands_of_parts(recording, settings, "train"), raster)
