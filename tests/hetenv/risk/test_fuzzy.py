import numpy as np
import pytest

from hetenv.risk import fuzzy
from hetenv.risk.rules import INPUTS, RuleBase, load_rules, principled
from tests.reference import risk


@pytest.mark.parametrize("arbitrary", [False, True])
def test_inference_agrees_with_scikit_fuzzy(arbitrary):
    random, rules = np.random.default_rng(0), principled()
    if arbitrary:
        rules = RuleBase(rules.peaks, random.integers(5, size=rules.levels.shape))
    low, high = rules.peaks[:, 0], rules.peaks[:, 2]
    inputs = random.uniform(low - 0.1 * (high - low), high + 0.1 * (high - low), (150, 6))
    special = np.c_[rules.peaks, (rules.peaks[:, 1:] + rules.peaks[:, :-1]) / 2]  # peaks, and ties between two sets
    inputs[:50] = special[np.arange(6), random.integers(5, size=(50, 6))]
    expected = [risk.mamdani(rules, values) for values in inputs]
    np.testing.assert_allclose(fuzzy.scores(rules.engine(), inputs), expected, atol=1e-4)


def test_the_rules_are_monotone_in_each_principle():
    levels = principled().levels
    for axis, spec in enumerate(INPUTS.values()):
        steps = np.diff(levels, axis=axis) * np.sign(spec.weight)
        assert steps.min() == 0 and steps.max() > 0
    assert levels[2, 2, 0, 0, 2, 2] == 4  # the rule that the paper prints


def test_a_rule_file_round_trips_and_takes_wildcards(tmp_path):
    principled().save(path := tmp_path / "rules.txt")
    np.testing.assert_equal(tuple(load_rules(path)), tuple(principled()))
    path.write_text(
        "\ufeff* * * * * * -> Low\r\n\r\n* aggressive * * * * -> very-high  # mine\npeaks height 40 80 120\n"
    )
    rules = load_rules(path)
    assert set(rules.levels[:, 2].flat) == {4} and set(rules.levels[:, :2].flat) == {1}
    assert rules.peaks[3].tolist() == [40, 80, 120]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("low * * * * * -> low", "lacks 486 of 729"),
        ("* agressive * * * * -> low", "line 1.*'aggressive'"),
        ("peaks height 3 2 1", "ascending"),
        ("hetenv-rules 2", "newer"),
        ("nonsense", "six sets"),
    ],
)
def test_a_bad_rule_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "rules.txt").write_text(text)
    with pytest.raises(ValueError, match=cause):
        load_rules(tmp_path / "rules.txt")


def test_nan_features_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        fuzzy.scores(principled().engine(), [np.nan] * 6)
