"""The average of several extractors' ensembles, as one more candidate.

Which extractor is best is often beyond a small set to tell, and their average is seldom far from
the best. It costs no fit of its own.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from classifiers.ensembles import across_extractors
from classifiers.names import AVERAGE, Balance
from pipeline.comparison.folds import Folds
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.scoring import KEY
from pipeline.comparison.validation import Candidate

AVERAGED = "sle"
MOST_EXTRACTORS = 5  # the saved model must run every one of them on each new photograph


class Average(Candidate):
    """The mean of each part's SLE, on the parts' joined matrix. The parts share their folds."""

    def __init__(self, parts: Sequence[Candidate]) -> None:
        matrix, first = Matrix.joined([part.matrix for part in parts]), parts[0]
        super().__init__(matrix, first.table, first.folds, first.plan)
        self._parts = parts

    def fit(self, masks: Iterable[np.ndarray]) -> None:
        """Fit each part without each of these sets of rows."""
        masks = list(masks)
        for part in self._parts:
            part.fit(masks)

    def out_of_fold(self, of_row: np.ndarray, without: np.ndarray) -> pd.DataFrame:
        """Return the mean of the parts' probabilities in the folds `of_row`."""
        return self._mean([part.out_of_fold(of_row, without) for part in self._parts])

    def predictions(self, of_row: np.ndarray, held_out: np.ndarray, fold: int = 0) -> pd.DataFrame:
        """Return the mean of the parts' probabilities for `held_out`."""
        return self._mean([part.predictions(of_row, held_out, fold) for part in self._parts])

    def models(self) -> dict[Balance, dict[str, Pipeline]]:
        """Return the vote of the parts' models, for each balancing."""
        each, X = [part.models() for part in self._parts], self.matrix.X[~self.folds.is_test]
        return {
            balance: {AVERAGE: across_extractors([one[balance][AVERAGED] for one in each], X)}
            for balance in self.plan.balances
        }

    def _mean(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        votes = [one.xs(AVERAGED, axis=1, level="classifier").to_numpy() for one in tables]
        keys = [[self.matrix.name], self.plan.balances, [AVERAGE]]
        models = pd.MultiIndex.from_product(keys, names=KEY)
        return pd.DataFrame(np.mean(votes, axis=0).round(6), tables[0].index, models)


def average_of(candidates: Sequence[Candidate], folds: Folds) -> list[Candidate]:
    """Return the average of the single extractors that all of `folds` are fair to, if any.

    No score has a say in which those are, so its figures in the folds are not flattered.
    """
    parts = [
        one
        for one in candidates
        if len(one.matrix.parts) == 1
        and not one.matrix.learned_from.any()
        and np.array_equal(one.folds.of_row, folds.of_row)
    ]
    return [Average(parts)] if 2 <= len(parts) <= MOST_EXTRACTORS else []
