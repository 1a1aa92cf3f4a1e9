"""What held-out scores decide: each classifier's settings, and DLE's weight.

Members' scores are an array by row, member (in the order of `MEMBERS`) and setting.
"""

from dataclasses import dataclass

import numpy as np

from classifiers.calibration import even_weights
from classifiers.ensembles import best_weight
from classifiers.names import FIRST_VOTE, MEMBERS, Balance


@dataclass(frozen=True)
class Choices:
    """Each member's setting, where 0 is its default, and the weight of DLE's first half."""

    settings: tuple[int, ...] = (0,) * len(MEMBERS)
    weight: float = 0.5

    @classmethod
    def of(cls, scores: np.ndarray, y: np.ndarray, balance: Balance) -> "Choices":
        """Choose by least Brier score, at the prevalence that the members were fitted for."""
        if not len(y):
            return cls()
        rows = even_weights(y) if balance == "smote-tomek" else np.ones(len(y))
        brier = np.tensordot(rows, (scores - y[:, None, None]) ** 2, 1)
        settings = tuple(brier.argmin(axis=1).tolist())
        return cls(settings, best_weight(*_halves(cls(settings)._chosen(scores)), y, rows))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return a column for each of `CLASSIFIERS`."""
        members = self._chosen(scores)
        first, second = _halves(members)
        votes = (first + second) / 2, self.weight * first + (1 - self.weight) * second
        return np.column_stack([members, *votes])

    def _chosen(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, range(len(MEMBERS)), self.settings]


def cross_fitted(
    scores: np.ndarray, y: np.ndarray, fold: np.ndarray, balance: Balance
) -> np.ndarray:
    """Return each classifier's probabilities, with every fold's choices made on the other folds."""
    found = Choices().probabilities(scores)
    for one in np.unique(fold):
        choices = Choices.of(scores[fold != one], y[fold != one], balance)
        found[fold == one] = choices.probabilities(scores[fold == one])
    return found


def _halves(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return members[:, : len(FIRST_VOTE)].mean(axis=1), members[:, len(FIRST_VOTE) :].mean(axis=1)
