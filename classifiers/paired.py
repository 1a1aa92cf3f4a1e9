"""Whether two models differ on the same images, with each patient counted once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from classifiers.intervals import TAIL, effective_size, group_shares, placements


@dataclass(frozen=True)
class Differences:
    """A metric's difference between every two models, and its standard error, as square arrays.

    The error comes from each patient's part in the difference. It also allows for a disagreement
    that no patient happened to show (after Agresti and Min 2005).
    """

    difference: np.ndarray
    error: np.ndarray
    degrees_of_freedom: float = np.inf

    @classmethod
    def of_auc(
        cls, y: np.ndarray, scores: np.ndarray, groups: np.ndarray, strata: np.ndarray | None = None
    ) -> "Differences":
        """Compare the AUCs of the columns of `scores`: DeLong's test, for clustered rows."""
        placed = [placements(y, column, strata) for column in scores.T]
        shares = np.array([group_shares(one - one.mean(), y, groups) for one in placed])
        sizes = np.array([effective_size(groups[y == label]) for label in (0, 1)])
        return cls._of(np.mean(placed, axis=1), shares, np.sum(0.25 / sizes**2), sizes.min())

    @classmethod
    def of_accuracy(cls, y: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> "Differences":
        """Compare the accuracies of the columns of `scores`: McNemar's test, for clustered rows."""
        right = (scores.T > 0.5) == y
        shares = np.array([group_shares(one, np.zeros_like(y), groups) for one in right])
        return cls._of(shares.sum(axis=1), shares, 1 / effective_size(groups) ** 2, np.inf)

    @classmethod
    def _of(
        cls, values: np.ndarray, shares: np.ndarray, unseen: float, freedom: float
    ) -> "Differences":
        products = shares @ shares.T
        squares = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        return cls(np.subtract.outer(values, values), np.sqrt(squares + unseen), freedom)

    def between(self, first: int, second: int) -> dict[str, float]:
        """Return the `difference`, its 95% interval as `low` and `high`, and the two-sided `p`."""
        difference, error = self.difference[first, second], self.error[first, second]
        margin = error * stdtrit(self.degrees_of_freedom, 1 - TAIL)
        return {
            "difference": difference,
            "low": max(-1.0, difference - margin),
            "high": min(1.0, difference + margin),
            "p": 2 * stdtr(self.degrees_of_freedom, -abs(difference) / error),
        }


def holm(p_values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Correct p-values for their number (Holm 1979)."""
    order = np.argsort(np.asarray(p_values))
    raised = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(1, np.maximum.accumulate(raised))[np.argsort(order)]
