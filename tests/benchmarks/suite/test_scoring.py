import numpy as np
import pytest

from benchmarks.suite.scoring import CONTROL, ORACLE, STRAIGHT, Flights, Scale, mean_score

DRAWS = np.repeat(np.arange(48), 2)


def flown(harm, success=1):
    harm = np.atleast_2d(harm)
    return Flights(harm, np.broadcast_to(success, harm.shape))


def task(rng, busyness=None, share=0.6, room=0.5):
    """A scale, and an agent whose true score is 100 × `share`. It does worse in busy draws."""
    busy = (rng.gamma(8, 1 / 8, 48) if busyness is None else busyness)[DRAWS]
    control, oracle, straight = (level * busy * rng.gamma(12, 1 / 12, 96) for level in (1, 1 - room, 3))
    agent = (1 - room * share) * busy**2 / (1 + 1 / 8) * rng.gamma(12, 1 / 12, 96)
    return Scale({CONTROL: flown(control), ORACLE: flown(oracle), STRAIGHT: flown(straight)}, DRAWS), flown(agent)


def test_the_score_is_a_ratio_of_means_from_the_control_to_the_oracle():
    references = {CONTROL: flown([4.0, 8]), ORACLE: flown([1.0, 3]), STRAIGHT: flown([20.0, 30])}
    scale = Scale(references, np.arange(2))
    assert [scale.score(references[name]).score.mean for name in references] == [0, 100, -475]
    own = scale.score(flown([4.0, 4]))
    assert (own.score.mean, own.worst_tenth, own.success, own.harm) == (50, 80, 1, 4)
    assert np.isnan(own.score.low) and scale.room.mean == pytest.approx(2 / 3) and scale.qualifies


def test_no_choice_of_failures_helps_even_an_agent_that_is_worse_than_every_reference():
    rng = np.random.default_rng(0)
    for _ in range(300):
        scale, _ = task(rng)
        harm = rng.lognormal(rng.normal(), 2, 96)
        failing = harm > np.quantile(harm, rng.uniform(0, 0.99))  # its worst scenarios, at no harm at all
        honest, giving_up = scale.score(flown(harm)), scale.score(flown(harm * ~failing, ~failing))
        assert giving_up.score.mean <= honest.score.mean and giving_up.worst_tenth <= honest.worst_tenth
        assert giving_up.success < 1
    assert scale.score(flown(np.zeros(96), 0)).score.mean < -400


@pytest.mark.parametrize(("room", "qualifies"), [(0.5, True), (0.15, False), (-0.3, False)])
def test_a_task_qualifies_only_with_room(room, qualifies):
    scale, agent = task(np.random.default_rng(1), room=room)
    assert scale.qualifies == qualifies and np.isnan(scale.score(agent).score.mean) == (room < 0)


def test_room_that_one_draw_makes_is_not_clear():
    control, oracle = np.r_[200, np.ones(95)], np.ones(96)
    scale = Scale({CONTROL: flown(control), ORACLE: flown(oracle), STRAIGHT: flown(control)}, DRAWS)
    assert scale.room.mean > 0.6 and not scale.qualifies


def test_the_interval_covers_the_truth_when_tasks_share_their_draws():
    rng, shares, covered, careless = np.random.default_rng(2), (0.2, 0.5, 0.8, 0.9, 0.4, 0.7), 0, 0
    for _ in range(400):
        busyness = rng.gamma(8, 1 / 8, (2, 48))
        scales, flights = zip(*(task(rng, busyness[n // 3], share) for n, share in enumerate(shares)), strict=True)
        shared, apart = (mean_score(scales, flights, names).score for names in ("aaabbb", "abcdef"))
        covered += shared.low < 100 * np.mean(shares) < shared.high
        careless += apart.low < 100 * np.mean(shares) < apart.high
    assert 0.92 <= covered / 400 <= 0.98 and careless / 400 < 0.9


def test_the_interval_is_that_of_resampling_the_draws():
    rng = np.random.default_rng(3)
    busyness = rng.gamma(8, 1 / 8, 48)
    scales, flights = zip(*(task(rng, busyness, share) for share in (0.3, 0.8)), strict=True)
    counts = rng.multinomial(48, np.full(48, 1 / 48), 4000)[:, DRAWS]
    resampled = [
        100 * counts @ (scale.control - scale.charged(own)[0]) / (counts @ (scale.control - scale.oracle))
        for scale, own in zip(scales, flights, strict=True)
    ]
    score = mean_score(scales, flights, "aa").score
    low, high = np.percentile(np.mean(resampled, axis=0), [2.5, 97.5])
    assert 1 <= (score.high - score.low) / (high - low) <= 1.25  # Student's t and the skew widen it


def test_training_seeds_are_averaged_and_their_spread_widens_the_interval():
    scale, agent = task(np.random.default_rng(4))
    one, three = (mean_score([scale], [flown(agent.harm * by)], "a").score for by in (1, np.c_[[0.7, 1, 1.3]]))
    assert three.mean == pytest.approx(one.mean) and three.high - three.low > 2 * (one.high - one.low)
