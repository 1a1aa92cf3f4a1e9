"""Fitting one matrix's classifiers without each fold, and scoring the images that were held out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from classifiers.choices import Choices, cross_fitted
from classifiers.fitting import Fit, Plan, side_by_side
from classifiers.names import CLASSIFIERS, Balance
from pipeline.comparison.folds import Folds
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.scoring import KEY
from pipeline.core.progress import track

Scores = dict[Balance, np.ndarray]  # the members' probabilities by row, member and setting


@dataclass
class Candidate:
    """A matrix with its classifiers. Each fit is named by the rows that it holds out.

    Probabilities come as tables with a column for each model, and a row for each `repeat`, `fold`
    and `row` of the manifest.

    Attributes
    ----------
    retrained : mapping
        The features from networks that were trained without a fold, by that fold's mask as bytes.
    """

    matrix: Matrix
    table: pd.DataFrame
    folds: Folds
    plan: Plan
    retrained: Mapping[bytes, np.ndarray] = field(default_factory=dict)
    _scores: dict[bytes, Scores] = field(default_factory=dict)
    _final: Fit | None = None

    def fit(self, masks: Iterable[np.ndarray]) -> None:
        """Fit without each of these sets of rows, unless that has been done."""
        todo = {mask.tobytes(): mask for mask in masks if mask.tobytes() not in self._scores}
        fits = track(side_by_side(self._fit, todo.values()), self.matrix.name, len(todo))
        for (fit, scores), key in zip(fits, todo, strict=True):
            self._scores[key] = scores
            if key == self.folds.is_test.tobytes():
                self._final = fit

    def scores(self, fold: np.ndarray, also_without: np.ndarray) -> Scores:
        """Return scores for the rows with a `fold`, each from the fit without that fold."""
        masks = {one: (fold == one) | also_without for one in np.unique(fold[fold >= 0])}
        self.fit(masks.values())
        rows = np.argsort(np.concatenate([np.flatnonzero(fold == one) for one in masks]))
        return {
            balance: np.concatenate(
                [self._scores[m.tobytes()][balance][fold[m] == one] for one, m in masks.items()]
            )[rows]
            for balance in self.plan.balances
        }

    def out_of_fold(self, of_row: np.ndarray, without: np.ndarray) -> pd.DataFrame:
        """Return each model's probabilities in the folds `of_row`, fitted `without` some rows."""
        repeats = []
        for repeat, fold in enumerate(of_row):
            scores, rows = self.scores(fold, without), np.flatnonzero(fold >= 0)
            found = {b: cross_fitted(s, self._y[rows], fold[rows], b) for b, s in scores.items()}
            repeats.append(self._as_table(found, repeat, fold[rows], rows))
        return pd.concat(repeats)

    def choices(self, of_row: np.ndarray, without: np.ndarray) -> dict[Balance, Choices]:
        """Return the settings and DLE's weight that all of these folds choose."""
        repeats = [self.scores(fold, without) for fold in of_row]
        y = np.concatenate([self._y[fold >= 0] for fold in of_row])
        return {
            balance: Choices.of(np.concatenate([one[balance] for one in repeats]), y, balance)
            for balance in self.plan.balances
        }

    def predictions(self, of_row: np.ndarray, held_out: np.ndarray, fold: int = 0) -> pd.DataFrame:
        """Return probabilities for `held_out`, fitted on the rest and tuned in its folds."""
        scores = self.scores(np.where(held_out, 0, -1), held_out)
        found = {b: c.probabilities(scores[b]) for b, c in self.choices(of_row, held_out).items()}
        return self._as_table(found, 0, fold, np.flatnonzero(held_out))

    def validated(self) -> pd.DataFrame:
        """Return the probabilities in its own folds."""
        self.fit(self.folds.held_out())
        return self.out_of_fold(self.folds.of_row, self.folds.is_test)

    def tested(self) -> pd.DataFrame:
        """Return the probabilities of `models` for the test split."""
        return self.predictions(self.folds.of_row, self.folds.is_test)

    def models(self) -> dict[Balance, dict[str, Pipeline]]:
        """Return the models that are fitted on all images outside the test split."""
        self.fit([self.folds.is_test, *self.folds.held_out()])
        assert self._final
        choices = self.choices(self.folds.of_row, self.folds.is_test)
        return {balance: self._final.models(balance, one) for balance, one in choices.items()}

    @property
    def _y(self) -> np.ndarray:
        return self.table["label"].to_numpy()

    def _fit(self, held_out: np.ndarray) -> tuple[Fit, Scores]:
        X = self.retrained.get(held_out.tobytes(), self.matrix.X)
        # This order keeps a patient together in the SVM's folds, whatever the files are called.
        order = np.lexsort([self.table[name].to_numpy(str) for name in ("sha256", "group")])
        rows = order[~held_out[order]]
        fit = Fit.of(X[rows], self._y[rows], self.plan, self.matrix.widths)
        return fit, fit.scores(X[held_out])

    def _as_table(
        self, found: Scores, repeat: int, fold: np.ndarray | int, rows: np.ndarray
    ) -> pd.DataFrame:
        places = pd.DataFrame({"repeat": repeat, "fold": fold, "row": rows})
        models = pd.MultiIndex.from_product([[self.matrix.name], found, CLASSIFIERS], names=KEY)
        values = np.hstack(list(found.values())).astype(float).round(6)
        return pd.DataFrame(values, pd.MultiIndex.from_frame(places), models)
