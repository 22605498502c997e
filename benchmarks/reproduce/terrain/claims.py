"""Which of the terrain paper's claims the runs bear out."""

import numpy as np

from benchmarks.reproduce.section import Claim
from benchmarks.reproduce.terrain.runs import ABLATIONS, ENCODERS, RL, Study, per_seed

RULE = (
    "A claim holds if each of PGD's seeds beats each run of its nearest rival, and fails if that rival's mean is as "
    "good as PGD's. Between the two it is unclear."
)
_MORE_IS_BETTER = ("feasible", "mean_return", "retention")
_TRANSFER_LOSS, _TRANSFER_CRASHES = 0.05, 0.05  # shares of flights, under which a policy counts as transferring


def is_best(study: Study, measure: str, others: tuple[str, ...]) -> tuple[str, bool | None]:
    """PGD's nearest rival, and the verdict by `RULE`. A run that has no value loses."""
    sign = -1 if measure in _MORE_IS_BETTER else 1
    own, *losses = (np.nan_to_num(sign * per_seed(study, name, measure), nan=np.inf) for name in ("pgd", *others))
    rival, theirs = min(zip(others, losses, strict=True), key=lambda pair: pair[1].mean())
    return rival, False if theirs.mean() <= own.mean() else True if own.max() < theirs.min() else None


def claims(study: Study) -> list[Claim]:
    """The terrain paper's claims, each tested against the study's measures."""

    def best(statement: str, paper: str, measure: str, spec: str, *others: str) -> Claim:
        rival, held = is_best(study, measure, others)
        own, theirs = (format(per_seed(study, name, measure).mean(), spec) for name in ("pgd", rival))
        return Claim(statement, paper, f"{own}; {rival} {theirs}", held)

    baselines, carried = (*RL, "swarm"), study["canyon-only"][0]
    home, away, crashes = carried["canyon"]["feasible"], carried["suburb"]["feasible"], carried["suburb"]["collisions"]
    return [
        best("PGD's paths are shorter than RL's (Ge)", "7–8%", "over_reference", ".1%", *RL),
        best("They are shorter than the swarm's", "yes", "over_reference", ".1%", "swarm"),
        best("It collides less often than RL and the swarm", "2.5–3.0%", "collisions", ".2%", *baselines),
        best("More of its paths are feasible", "97–98%", "feasible", ".1%", *baselines),
        best("It computes faster, in seconds", "13.5–16", "plan_s", ".4f", *baselines),
        best("It beats plain imitation of its teacher (return)", "not tried", "mean_return", ".2f", "imitation"),
        best("It beats a classical planner (Ge)", "not tried", "over_reference", ".1%", "astar"),
        *(
            best(f"It needs its {part} (return)", "yes", "mean_return", ".2f", name)
            for name, part in zip(ABLATIONS, ("Transformer", "GAN", "DDPG"), strict=True)
        ),
        best("The Transformer plans best of the encoders (return)", "yes", "mean_return", ".2f", *ENCODERS),
        best("It retains the most", "over 0.93", "retention", ".2f", *ENCODERS),
        Claim(
            "From the canyon it carries over to the suburb",
            "Fr 97% to 96%, Cr 2.8%",
            f"Fr {home:.0%} to {away:.0%}, Cr {crashes:.1%}",
            away > home - _TRANSFER_LOSS and crashes < _TRANSFER_CRASHES,
        ),
    ]
