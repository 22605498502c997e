"""How much of the road will lie under vehicles where a fall would land, if the UAV holds its speed along the road."""

import numpy as np

from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import clip, f32, fmin, u64
from hetenv.overflight.layout import (
    COVER_PLACES,
    COVER_SPACING,
    COVER_STRIPS,
    COVER_TIMES,
    FAR_COVER_REACH,
    FAR_COVER_TIME,
)
from hetenv.overflight.world import World
from hetenv.risk.features import View

_WIDTH = 2.4  # m, of a usual vehicle and the UAV


@inline
def _spread(out: np.ndarray, place: int, strip: int, leftwards: float, share: float) -> None:
    cell = u64(place * COVER_STRIPS + strip)
    out[cell] += share * (f32(1) - leftwards)
    out[cell + u64(1)] += share * leftwards


@inline
def forecast_cover(world: World, view: View, flight: Record, route: Record, out: np.ndarray) -> None:
    """Each vehicle in view is shared between the cells around its forecast place."""
    forecast, strips = world.traffic.forecast, f32(COVER_STRIPS / (route.left_edge - route.right_edge))
    x, y, vx = forecast.x[len(forecast.x) - 1], forecast.y[len(forecast.y) - 1], forecast.vx[len(forecast.x) - 1]
    later, impact_x, own_vx = f32(flight.fall_time - world.sensing.forecast_time), f32(flight.impact_x), f32(flight.vx)
    for cell in range(len(out)):
        out[cell] = 0
    for row in range(u64(view.start), u64(view.stop)):
        ahead, gaining = x[row] + vx[row] * later - impact_x, vx[row] - own_vx
        far = ahead + gaining * f32(FAR_COVER_TIME)
        elsewhere = (route.beyond_left > 0 and view.y[row] > route.left_edge) or (
            route.beyond_right > 0 and view.y[row] < route.right_edge
        )
        if elsewhere:  # on the side of another carriageway
            continue
        if ahead * far > 0 and fmin(abs(ahead), abs(far)) > f32(FAR_COVER_REACH):
            continue
        across = clip((y[row] - f32(route.right_edge)) * strips - f32(0.5), f32(0), f32(COVER_STRIPS - 1.001))
        strip, area = int(across), world.traffic.length[row] * f32(_WIDTH) * strips
        leftwards = across - f32(strip)
        for time in range(len(COVER_TIMES)):
            along = (ahead + gaining * f32(COVER_TIMES[time])) * f32(1 / COVER_SPACING) + f32(COVER_PLACES // 2)
            for place in range(COVER_PLACES):
                share = clip(f32(1) - abs(along - f32(place)), f32(0), f32(1)) * f32(1 / COVER_SPACING)
                _spread(out, time * COVER_PLACES + place, strip, leftwards, share * area)
        share = clip(f32(1) - abs(far) * f32(1 / FAR_COVER_REACH), f32(0), f32(1)) * f32(1 / FAR_COVER_REACH)
        _spread(out, len(COVER_TIMES) * COVER_PLACES, strip, leftwards, share * area)
