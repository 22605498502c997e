"""Does a forecaster make flights safer? Score it alone by: hetenv forecast --forecaster own_forecaster.py:following"""

import numpy as np

import benchmarks


def following(history, times):
    """Each road user slowly takes on the speed of those ahead in its lane. Returns (times, road users, 2), m."""
    x, y = history.x[-1], history.y[-1]  # the last of 31 steps of 0.1 s; earlier ones are NaN where unseen
    speed = (x - history.x[-2]) / 0.1
    known = np.isfinite(speed)
    speed = np.where(known, speed, np.median(speed[known]) if known.any() else 0)
    gap = (x - x[:, None]) * np.sign(speed)[:, None]
    ahead = (gap >= 0) & (gap < 80) & (np.abs(y - y[:, None]) < 2)  # itself too
    change = ahead @ speed / ahead.sum(axis=1) - speed
    driven = np.outer(times, speed) + np.outer(times - 3 * (1 - np.exp(-times / 3)), change)
    return np.stack([x + driven, np.broadcast_to(y, driven.shape)], axis=-1)


if __name__ == "__main__":
    agents = {"mine": f"impact-mpc+forecast={__file__}:following", "learned": "impact-mpc"}
    print(benchmarks.evaluate(agents, traffic="light", episodes=10, jobs=2))
