import numpy as np
from scipy.stats import norm

from hetenv.jit import maths


def test_the_scalar_approximations():
    grid = np.linspace(-9, 9, 721)
    np.testing.assert_allclose(list(map(maths.tanh, grid)), np.tanh(grid), atol=1e-4)
    np.testing.assert_allclose(list(map(maths.normal_cdf, grid)), norm.cdf(grid), atol=3e-4)
    values = np.array([0, 1, 1, 3, 7, 7, 9.0])
    for start, stop, bound in np.ndindex(4, 5, 11):
        expected = start + np.searchsorted(values[start : stop + 3], bound)
        assert maths.first_at_least(values, start, stop + 3, bound) == expected
