"""How often graders agree with each other, and with the model."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from classifiers.intervals import Estimate, proportion
from pipeline.review.worklist import Worklist
from pipeline.screening.visits import ACTION_OF_VERDICT

MODEL, UNNAMED = "the model", "an unnamed grader"
MODEL_KEY = "MODEL"  # no grader's key has capitals


class _Opinion(NamedTuple):
    whose: str
    action: str
    blind: bool


@dataclass(frozen=True)
class Agreement:
    """Two opinions on the `count` photographs that both have one on.

    Attributes
    ----------
    blind : int
        On how many of them every grader's verdict was given blind.
    kappa : tuple of float, or None
        Cohen's, with the interval of `rate` carried over. None if both always said one thing.
    """

    first: str
    second: str
    count: int
    blind: int
    rate: Estimate
    kappa: tuple[float, ...] | None


def agreements(worklist: Worklist) -> list[Agreement]:
    """Compare each pair of graders, and each grader with the model. A photograph counts once."""
    columns, names = worklist.columns, {"": UNNAMED, MODEL_KEY: MODEL}
    pairs: dict[tuple[str, str], list[tuple[str, str, str, bool]]] = defaultdict(list)
    for row, eye in enumerate(columns["id"]):
        if not eye or worklist.rows_of_photograph(eye)[0] != row:
            continue
        said = []
        for key, entry in sorted(worklist.reviews.of(eye).opinions.items()):
            names.setdefault(key, entry.grader)
            said.append(_Opinion(key, ACTION_OF_VERDICT[entry.verdict], entry.blind))
        said.append(_Opinion(MODEL_KEY, columns["action"][row], blind=True))
        for one, other in combinations(said, 2):
            both = one.action, other.action, columns["patient"][row], one.blind and other.blind
            pairs[one.whose, other.whose].append(both)
    order = sorted(pairs, key=lambda pair: (MODEL_KEY in pair, pair))
    return [
        _agreement(names[first], names[second], pairs[first, second]) for first, second in order
    ]


def _agreement(first: str, second: str, rows: list[tuple[str, str, str, bool]]) -> Agreement:
    one, other, patients, blind = map(np.array, zip(*rows, strict=True))
    rate = proportion(one == other, patients)
    by_chance = sum(np.mean(one == action) * np.mean(other == action) for action in set(one))
    kappa = None
    if by_chance < 1:
        kappa = tuple(max(-1, (value - by_chance) / (1 - by_chance)) for value in rate)
    return Agreement(first, second, len(rows), int(blind.sum()), rate, kappa)
