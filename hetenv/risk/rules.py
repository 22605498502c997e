"""The fuzzy sets and the rule base: generated from the paper's six principles, or read from a text file."""

import functools
import itertools
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hetenv import files
from hetenv.risk import fuzzy
from hetenv.risk.features import Features
from hetenv.settings import unknown
from hetenv.traffic.car_following import STYLES

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "data"
LEVEL_NAMES = ("very-low", "low", "medium", "high", "very-high")
_LEVEL_BORDERS = (0.275, 0.415, 0.555, 0.695)  # of the weighted severity, from 0 to 1, in the generated rules
_MAX_BYTES = 2**20


class Input(NamedTuple):
    """One input of the fuzzy system: the names and peaks of its three triangular sets."""

    sets: tuple[str, ...]
    peaks: tuple[float, float, float]
    weight: float  # in the generated rules; negative where risk falls as the input grows


INPUTS = dict(
    zip(
        Features._fields,
        (
            Input(("low", "medium", "high"), (5.0, 25.0, 55.0), 0.17),
            Input(STYLES, (0.0, 1.0, 2.0), 0.26),
            Input(("near", "medium", "far"), (0.0, 25.0, 80.0), -0.2),
            Input(("low", "medium", "high"), (50.0, 85.0, 120.0), -0.12),
            Input(("small", "medium", "large"), (3.0, 9.0, 15.0), 0.17),
            Input(("parallel", "oblique", "perpendicular"), (0.0, np.pi / 4, np.pi / 2), 0.08),
        ),
        strict=True,
    )
)


class RuleBase(NamedTuple):
    """The fuzzy sets of the six inputs, and the conclusion of each of the 729 rules."""

    peaks: np.ndarray  # (6, 3), in the units of `Features`
    levels: np.ndarray  # 3 × … × 3: each rule's index into LEVEL_NAMES

    def engine(self) -> fuzzy.Engine:
        """The form that `fuzzy.infer` and `fuzzy.scores` take."""
        return fuzzy.engine(self.peaks, self.levels)

    def save(self, path: str | os.PathLike[str], comment: str = "") -> None:
        """Write the text file that `load_rules` reads, with `comment` at its top."""
        lines = [f"hetenv-rules {FORMAT_VERSION}", *(f"# {line}" for line in comment.splitlines()), ""]
        lines += [
            f"peaks {name} {' '.join(map(str, peaks.tolist()))}" for name, peaks in zip(INPUTS, self.peaks, strict=True)
        ]
        lines += ["", f"# {' '.join(INPUTS)} -> risk"]
        for sets, level in zip(itertools.product(*(i.sets for i in INPUTS.values())), self.levels.flat, strict=True):
            lines.append(f"{' '.join(sets)} -> {LEVEL_NAMES[level]}")
        files.write_text(path, "\n".join(lines) + "\n")


@functools.cache
def principled() -> RuleBase:
    """All 729 rules, monotone in each principle: a weighted count of the risky sets picks the level."""
    weights = np.array([i.weight for i in INPUTS.values()])
    sets = np.moveaxis(np.indices([fuzzy.SETS] * fuzzy.INPUTS), 0, -1) / 2
    severity = np.where(weights > 0, sets, 1 - sets) @ np.abs(weights)
    levels = np.digitize(severity, _LEVEL_BORDERS)
    return RuleBase(np.array([i.peaks for i in INPUTS.values()]), levels)


def load_rules(source: str | os.PathLike[str] = "principles") -> RuleBase:
    """Load `principles`, `learned`, or a file as `RuleBase.save` writes it.

    There `*` is any set, and later rules win.
    """
    if source == "principles":
        return principled()
    path = SHIPPED / "learned.rules" if source == "learned" else Path(source)
    if not path.is_file():
        raise FileNotFoundError(f"There is no rule file at {path}.")
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of 1 MB.")
    rules = RuleBase(principled().peaks.copy(), np.full_like(principled().levels, -1))
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), start=1):
        words = re.findall(r"[^\s;]+", line.partition("#")[0].lower().replace("->", " "))
        try:
            _apply(words, rules)
        except ValueError as error:
            raise ValueError(f"{path.name}, line {number}: {error}") from None
    if (rules.levels < 0).any():
        example = (i.sets[index] for i, index in zip(INPUTS.values(), np.argwhere(rules.levels < 0)[0], strict=True))
        raise ValueError(f"{path.name} lacks {(rules.levels < 0).sum()} of 729 rules, such as: {' '.join(example)}")
    return rules


def _index(kind: str, word: str, names: tuple[str, ...]) -> int:
    if word not in names:
        raise ValueError(unknown(kind, word, names))
    return names.index(word)


def _apply(words: list[str], rules: RuleBase) -> None:
    match words:
        case []:
            pass
        case ["hetenv-rules", version]:
            if version != str(FORMAT_VERSION):
                raise ValueError(f"format version {version} needs a newer hetenv.")
        case ["peaks", name, *numbers]:
            peaks = np.array(numbers, float)
            if len(peaks) != fuzzy.SETS or not ((np.abs(peaks) < 1e6).all() and (np.diff(peaks) > 1e-6).all()):
                raise ValueError("an input has three ascending peaks.")
            rules.peaks[_index("input", name, tuple(INPUTS))] = peaks
        case [*sets, level] if len(sets) == fuzzy.INPUTS:
            pairs = zip(sets, INPUTS.items(), strict=True)
            where = tuple(
                slice(None) if word == "*" else _index(f"{name} set", word, i.sets) for word, (name, i) in pairs
            )
            rules.levels[where] = _index("risk level", level, LEVEL_NAMES)
        case _:
            raise ValueError("a rule is six sets and a risk level, separated by blanks.")
