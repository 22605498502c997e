"""Guess which rows of the recording a flight's next step will read, and prefetch them."""

from hetenv.core.entries import SCENE
from hetenv.jit.decorators import inline
from hetenv.jit.prefetch import prefetch
from hetenv.overflight.world import World
from hetenv.traffic.recording import Frames

_SEARCHED = 40  # rows beyond those in use that the search for them touches


@inline
def rows_one_frame_on(frames: Frames, frame: int, start: int, stop: int) -> tuple[int, int]:
    """About where the rows `start:stop` of a frame lie in the next."""
    count = frames.start[frame + 1] - frames.start[frame]
    return start + count, stop + count


@inline
def prefetch_step(world: World, index: int) -> None:
    """Ask the processor for the rows that the flight's next step will probably read."""
    flight, traffic, truth = world.state.flights[index], world.traffic, world.strike_model.truth
    prefetch((truth.x,), flight.truth_start - _SEARCHED, flight.truth_stop + _SEARCHED)
    prefetch(
        (truth.y, truth.vx, truth.vy, truth.length, truth.width, truth.heading), flight.truth_start, flight.truth_stop
    )
    if world.strike_model.finds_harm:
        prefetch((truth.id,), flight.truth_start, flight.truth_stop)
    start, stop = flight.seen_start, flight.seen_stop
    prefetch((traffic.x,), start - _SEARCHED, stop + _SEARCHED)
    if world.sensing.mode == SCENE:
        for column in range(len(traffic.table)):
            prefetch((traffic.table[column],), start, stop)
        return
    prefetch((traffic.y, traffic.vx, traffic.vy, traffic.length, traffic.style), start, stop)
    if (flight.step + 1) % world.sensing.field_steps == 0:
        for time in range(len(traffic.forecast.x)):
            prefetch((traffic.forecast.x[time], traffic.forecast.vx[time]), start, stop)
