"""Scalar maths for kernels. Nothing here calls libm or keeps global state, so loops over it vectorise."""

from typing import Any

import numpy as np

from hetenv.jit.decorators import inline

f32: Any = np.float32  # a bare literal would widen a float32 loop to float64
u32: Any = np.uint32
u64: Any = np.uint64  # as an index, it spares the test for a negative one
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def fmin(a: Any, b: Any) -> Any:
    """`min` as one instruction: the built-in also handles NaN."""
    return a if a < b else b


@inline
def fmax(a: Any, b: Any) -> Any:
    """`max` as one instruction: the built-in also handles NaN."""
    return a if a > b else b


@inline
def clip(value: Any, low: Any, high: Any) -> Any:
    """`value`, limited to the range from `low` to `high`."""
    return fmin(fmax(value, low), high)


@inline
def tally(total: Any, value: float, unit: float) -> Any:
    """Add `value` to an int32 count of `unit`s, a power of two. Unlike floats, integers can be summed in any order."""
    return np.int32(total + np.int32(value * f32(1 / unit)))


@inline
def norm(a: Any, b: Any) -> Any:
    """The length of the vector (a, b)."""
    return np.sqrt(a * a + b * b)


@inline
def tanh(x: float) -> float:
    """Padé approximation in float32, within 1e-4."""
    x = clip(f32(x), f32(-4.97), f32(4.97))
    square = x * x
    above = f32(135135) + square * (f32(17325) + square * (f32(378) + square))
    return x * above / (f32(135135) + square * (f32(62370) + square * (f32(3150) + square * f32(28))))


@inline
def approx_log(x: float) -> float:
    """The natural logarithm in float32: within 1e-3 from 0.05 to 20, and rising ever more slowly beyond."""
    root = np.sqrt(np.sqrt(f32(x)))
    ratio = (root - f32(1)) / (root + f32(1))
    square = ratio * ratio
    return f32(8) * ratio * (f32(1) + square * (f32(1 / 3) + square * f32(1 / 5 + 1 / 60)))


@inline
def normal_cdf(z: float) -> float:
    """The standard normal distribution function in float32, within 3e-4."""
    z = f32(z)
    return f32(0.5) + f32(0.5) * tanh(z * (f32(0.7978846) + f32(0.0356774) * z * z))


@inline
def mix(state: Any) -> Any:
    """SplitMix64's output function. `mix(seed + n × GOLDEN)` is the n-th draw of a stream."""
    state = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> u64(27))) * u64(0x94D049BB133111EB)
    return state ^ (state >> u64(31))


@inline
def uniform(seed: Any, draw: Any) -> float:
    """Draw number `draw` of a stream, in [0, 1)."""
    return (mix(u64(seed) + u64(draw + 1) * GOLDEN) >> u64(11)) * 2.0**-53


@inline
def approx_normal(seed: Any, draw: Any) -> float:
    """Draw number `draw` of a nearly normal stream: the sum of four uniform ones, with a standard deviation of 1."""
    bits, total = mix(mix(u64(seed)) + u64(draw + 1) * GOLDEN), 0.0
    for part in range(4):
        total += (bits >> u64(16 * part) & u64(0xFFFF)) / 0xFFFF
    return (total - 2) * 3**0.5


@inline
def put(out: np.ndarray, values: Any, first: int = 0) -> None:
    """Write the tuple `values` into the 1-D array `out`, from index `first` on."""
    for index in range(len(values)):
        out[first + index] = values[index]


@inline
def first_at_least(values: np.ndarray, start: int, stop: int, bound: float) -> int:
    """The first index of ascending `values[start:stop]` that holds `bound` or more; `stop` if none does."""
    size = stop - start
    while size > 1:  # written without a branch on the data, which a processor could not predict
        half = size >> 1
        start += half * (values[u64(start + half - 1)] < bound)
        size -= half
    return start + (values[u64(start)] < bound) if size else start
