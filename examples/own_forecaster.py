"""Does a forecaster make flights safer? Score it alone with: hetenv forecast --forecaster own_forecaster.py:fading"""

import numpy as np

import benchmarks


def fading(history, times):
    """Each road user holds its velocity, plus an acceleration that fades. Returns (times, road users, 2), m."""
    past = np.stack([history.x, history.y], axis=-1)  # (31 steps of 0.1 s, road users, 2); NaN where unseen
    velocity = np.nan_to_num(past[-1] - past[-3]) / 0.2
    before = (past[-6] - past[-8]) / 0.2
    acceleration = np.nan_to_num(velocity - before) / 0.5 * [1, 0]  # along the road only
    ahead = times[:, None, None]
    return past[-1] + velocity * ahead + acceleration * (ahead - 1 + np.exp(-ahead))


if __name__ == "__main__":
    agents = {"mine": f"impact-mpc+forecast={__file__}:fading", "learned": "impact-mpc"}
    print(benchmarks.evaluate(agents, traffic="light", episodes=10, jobs=2))
