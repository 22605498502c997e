"""What a falling UAV does to one road user or bystander: the area in which it strikes, and the chance of a death.

docs/harm.md gives the sources. All is in float32 and free of libm, so that loops over it vectorise.
"""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import Arrival
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import approx_log, f32, fmax, normal_cdf
from hetenv.traffic.kinds import MOTORCYCLE, PEDESTRIAN, SIZES

TARGETS = ("vehicles", "oncoming", "riders", "people")  # what harm is split by; the first two are closed vehicles
VEHICLES, ONCOMING, RIDERS, PEOPLE = range(len(TARGETS))
HARM_PER_DEATH = 100.0  # `harm` is this times the expected deaths of a fall, summed over time
_HALF_LETHAL_IN_THE_OPEN, _LETHALITY_SPREAD = 103.0, 0.538  # J, and the standard deviation of its logarithm
_HALF_LETHAL_IN_A_VEHICLE = 1e6  # J: Dalamagkidis's α. With a shelter of 0.5, his β cancels


class Body(NamedTuple):
    """The UAV, as far as a strike depends on it, in float32."""

    mass: float  # kg
    span: float  # m
    meets_heights: float  # 1, or 0 if it strikes only the outline of a target on the ground


class Target(NamedTuple):
    """What may be struck, in the frame in which its length lies along x."""

    kind: float  # an index into `hetenv.traffic.kinds.KINDS`
    length: float  # m
    width: float
    height: float
    vx: float  # m/s
    vy: float
    vx_variance: float  # where it stands for many, m²/s²


class Sweep(NamedTuple):
    """Where a fall that strikes a target would meet the ground: `area` of a box that is shifted from the target."""

    area: float  # m²
    half_length: float  # m
    half_width: float
    dx: float
    dy: float


@inline
def target_of(kind: float, vx: float) -> int:
    """The index into TARGETS of a road user that heads along +x or against it, as the sign of `vx` tells."""
    return PEOPLE if kind == PEDESTRIAN else RIDERS if kind >= MOTORCYCLE else ONCOMING if vx < 0 else VEHICLES


@inline
def _mean_size(mean: float, variance: float) -> float:
    """Of a normal: exact where the mean or the variance is 0, and up to 10% high between."""
    return np.sqrt(mean * mean + f32(2 / np.pi) * variance)


@inline
def sweep(target: Target, arrival: Arrival, uav: Body) -> Sweep:
    """The target's box, grown by the UAV's span and swept along the last metres of the fall. A pedestrian is round."""
    length, width = target.length + uav.span, target.width + uav.span
    ux, uy, seconds = arrival.vx - target.vx, arrival.vy - target.vy, uav.meets_heights * target.height / arrival.sink
    along = seconds * _mean_size(ux, arrival.variance + target.vx_variance)
    across = seconds * _mean_size(uy, arrival.variance)
    slant = seconds * np.sqrt(ux * ux + uy * uy + f32(np.pi / 2) * arrival.variance)
    of_box, of_cylinder = length * width + along * width + across * length, (f32(np.pi / 4) * length + slant) * width
    half = f32(0.5)
    area = of_cylinder if target.kind == f32(PEDESTRIAN) else of_box
    return Sweep(area, half * (length + along), half * (width + across), half * seconds * ux, half * seconds * uy)


@inline
def impact_energy(target: Target, arrival: Arrival, mass: float) -> float:
    """The mean kinetic energy of the UAV as the target meets it, J."""
    ux, uy = arrival.vx - target.vx, arrival.vy - target.vy
    scatter = f32(2) * arrival.variance + target.vx_variance
    return f32(0.5) * mass * (ux * ux + uy * uy + arrival.sink * arrival.sink + scatter)


@inline
def severity(kind: float, energy: float) -> float:
    """The chance that a strike with `energy` joules kills: a person or rider in the open, or one in a vehicle."""
    energy = fmax(f32(energy), f32(1e-3))
    exposed = normal_cdf(approx_log(energy * f32(1 / _HALF_LETHAL_IN_THE_OPEN)) * f32(1 / _LETHALITY_SPREAD))
    root = np.sqrt(energy)
    return exposed if kind >= f32(MOTORCYCLE) else root / (root + f32(_HALF_LETHAL_IN_A_VEHICLE**0.5))


@kernel
def harm_by_kind(arrival: Arrival, uav: Body) -> np.ndarray:
    """For each kind of road user, at rest and of its usual size: the harm per second of falls among one per m²."""
    harm = np.empty(len(SIZES), np.float32)
    for kind in range(len(SIZES)):
        target = Target(f32(kind), SIZES[kind, 0], SIZES[kind, 1], SIZES[kind, 2], f32(0), f32(0), f32(0))
        lethal = severity(target.kind, impact_energy(target, arrival, uav.mass))
        harm[kind] = HARM_PER_DEATH * sweep(target, arrival, uav).area * lethal
    return harm
