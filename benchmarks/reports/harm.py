"""What reports and `assess` say of harm: whom it falls on, and how it stands beside SORA's figures."""

from collections.abc import Mapping

from benchmarks.reports.tables import Table
from hetenv.risk.harm import HARM_PER_DEATH, TARGETS

CONTROL = "static-map"
SORA_TARGET, SORA_CREDIT = 1e-6, 10  # deaths per flight hour; the factor for watching the ground in flight, M1(C)
_HEADINGS = {"vehicles": "Vehicles", "oncoming": "Oncoming vehicles", "riders": "Riders", "people": "People"}


def checked_failure_rate(rate: float) -> float:
    """`rate`, or an error if it is no number of failures per flight hour."""
    if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 < rate <= 1:
        raise ValueError(f"The failure rate must be above 0 and at most 1 per flight hour, not {rate!r}.")
    return float(rate)


def deaths_per_hour(harm: float, seconds: float, failure_rate: float) -> float:
    """Expected deaths per flight hour, of flights with this `harm` in so many `seconds`."""
    return failure_rate * harm / HARM_PER_DEATH / max(seconds, 1e-9)


def gain(control: float, own: float) -> float:
    """By what factor the harm is below the control's; NaN where it is 0."""
    return control / own if own > 0 else float("nan")


def split_table(means: Mapping[str, Mapping[str, float]], first: str = "Agent") -> Table:
    """Per row, the harm and the exposure of each kind of target. `means` has the columns of `harm_columns`."""
    rows = [
        [label, *(f"{own[f'harm_{target}']:.3f} ({own[f'exposure_{target}_s']:.4f} s)" for target in TARGETS)]
        for label, own in means.items()
    ]
    return Table([first, *(_HEADINGS[target] for target in TARGETS)], rows)


def ranking_note(means: Mapping[str, Mapping[str, float]], severity: float) -> str:
    """Whether the order of `means` by harm holds if a strike of a closed vehicle kills with the chance `severity`."""
    usual, high = (sorted(means, key=lambda label: means[label][name]) for name in ("harm", "harm_high_severity"))
    verdict = "the ranking holds." if usual == high else f"the ranking changes, to {', '.join(high)} (best first)."
    return f"With a vehicle severity of {severity:g}, {verdict}"
