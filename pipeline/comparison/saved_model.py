"""Scoring new eyes with a saved model, through the extractors that it was fitted on."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from cdr.errors import MeasurementError
from classifiers.calibration import logit
from features.extractors.own import Tabular
from features.registry import extractor
from pipeline.comparison.model_metadata import ModelMetadata
from pipeline.core.errors import InputError, UnreadableImageError, listed
from pipeline.core.files import StrPath
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.extraction.runner import ExtractorRunner
from pipeline.extraction.tables import read_values
from pipeline.images.inputs import Inputs, gather
from pipeline.images.reading import ImageSource

Tables = StrPath | Mapping[str, StrPath]
# scikit-learn swaps the process's warning filters as it predicts, and two threads would lose them.
_predicting = threading.Lock()


@dataclass(frozen=True)
class SavedModel:
    """A fitted estimator with the extractors that feed it, as `load_model` returns it.

    Attributes
    ----------
    estimator : sklearn.pipeline.Pipeline
        The classifier, from raw feature vectors to `predict_proba`.
    metadata : ModelMetadata
        How it was made.
    """

    estimator: Any
    runners: Sequence[ExtractorRunner]
    metadata: ModelMetadata

    def probability(self, source: ImageSource, given: Mapping[str, np.ndarray] = {}) -> float:
        """Return the estimator's own probability for one image, with any values `given` by name.

        It assumes `metadata.prevalence`. Raises `MeasurementError` or `UnreadableImageError`.
        """
        parts = [
            given[name] if name in given else runner.vector(source).values
            for name, runner in zip(self._names, self.runners, strict=True)
        ]
        return float(probabilities(self.estimator, np.concatenate(parts)[None])[0])

    def predict(
        self, images: Inputs, *, table: Tables | None = None, prevalence: float | None = None
    ) -> pd.DataFrame:
        """Score photographs through the model's own extractors, weights and preparation.

        It takes each picture for a fundus photograph; `screen(..., model=...)` checks that first.

        Parameters
        ----------
        images : path, array or a sequence of them
            Files, folders or RGB arrays.
        table : path, or dict of paths by extractor, optional
            A row for each file, where the model takes `clinical` columns or a table of features.
        prevalence : float, optional
            The share with glaucoma for the probabilities to assume. By default it is that of the
            model's training images, however they were balanced. A model of 0.2.0 keeps its own.

        Returns
        -------
        DataFrame
            The `path`, `status`, `reason` and `probability` of each image, the `prevalence`
            assumed, and the class `predicted`. That is the one which the model's results count,
            and the prevalence does not change it.

        Examples
        --------
        >>> import pipeline
        >>> model = pipeline.load_model("artifacts/eyes/models/cdr-dle.joblib")
        >>> model.predict("photos", prevalence=0.03)[["status", "prevalence"]].values.tolist()
        [['ok', 0.03]]
        """
        if prevalence is not None and not 0 < prevalence < 1:
            raise InputError(f"The prevalence is a share between 0 and 1; not {prevalence}.")
        prevalence = prevalence or self.metadata.training_prevalence or self.metadata.prevalence
        inputs = gather(images)
        values = self._looked_up([one.path for one in inputs], table) if table else {}

        def predict_one(row: int) -> tuple[str, str, float]:
            try:
                given = {name: X[row] for name, X in values.items()}
                return "ok", "", self.probability(inputs[row].source, given)
            except MeasurementError as error:
                return "ungradable", str(error), np.nan
            except UnreadableImageError as error:
                return "error", str(error), np.nan

        rows = track(in_threads(predict_one, range(len(inputs))), "scoring", len(inputs))
        found = pd.DataFrame(rows, columns=["status", "reason", "probability"])
        found.insert(0, "path", [one.path for one in inputs])
        own = found["probability"].to_numpy()
        return found.assign(
            probability=at_prevalence(own, self.metadata.prevalence, prevalence),
            prevalence=prevalence,
            predicted=np.select([own > 0.5, own <= 0.5], ["glaucoma", "normal"], ""),
        )

    def predict_features(self, X: np.ndarray | pd.DataFrame) -> np.ndarray:
        """Return the estimator's own probabilities for a matrix, unless its columns are mixed up.

        Parameters
        ----------
        X : array or DataFrame
            The extractors' columns side by side, in the order of the model's name.

        Returns
        -------
        array
            A probability of glaucoma for each row, which assumes `metadata.prevalence`.
        """
        columns = self.metadata.columns
        if isinstance(X, pd.DataFrame) and set(X) == set(columns):
            X = X[columns]
        X, width = np.asarray(X, np.float32), self.estimator.n_features_in_
        if X.ndim != 2 or X.shape[1] != width:
            raise InputError(f"This model takes rows of {width} features, not shape {X.shape}.")
        if columns and (order := self._likeliest_order(X)) != self._names:
            raise InputError(
                f"These columns look like {'+'.join(order)}, and this model takes "
                f"{self.metadata.features}. Join them in that order."
            )
        return probabilities(self.estimator, X)

    @property
    def _names(self) -> list[str]:
        return self.metadata.features.split("+")

    def _columns_of(self, name: str) -> list[int]:
        return [n for n, one in enumerate(self.metadata.columns) if one.startswith(f"{name}:")]

    def _looked_up(self, files: list[str], table: Tables) -> dict[str, np.ndarray]:
        names = [n for n in self._names if isinstance(extractor(n.partition("@")[0]), Tabular)]
        tables = table if isinstance(table, Mapping) else dict.fromkeys(names, table)
        if not names or set(tables) != set(names):
            raise InputError(f"This model takes tables for {listed(names) or 'no extractor'}.")
        headers = [column.partition(":")[2] for column in self.metadata.columns]
        return {
            name: read_values(Path(path), files, [headers[n] for n in self._columns_of(name)])
            for name, path in tables.items()
        }

    def _likeliest_order(self, X: np.ndarray) -> list[str]:
        """Another order counts only if it brings the rows far nearer to the training rows."""
        scaler = self.estimator[0]["standardscaler"]

        def distance(order: Sequence[str]) -> float:
            columns = np.concatenate([self._columns_of(name) for name in order])
            off = np.abs(X[:200] - scaler.mean_[columns]) / scaler.scale_[columns]
            return float(np.log1p(np.nan_to_num(off) ** 2).mean())

        nearest = min(permutations(self._names), key=distance)
        return list(nearest) if distance(nearest) < 0.75 * distance(self._names) else self._names


def probabilities(estimator: Any, X: np.ndarray) -> np.ndarray:
    """Return an estimator's probability of glaucoma for rows whose columns are in its order."""
    rows: Any = X.astype(np.float32)
    if hasattr(estimator, "feature_names_in_"):
        rows = pd.DataFrame(rows, columns=estimator.feature_names_in_)
    with _predicting:
        return estimator.predict_proba(rows)[:, 1]


def at_prevalence(probability: np.ndarray, assumed: float, wanted: float) -> np.ndarray:
    """Restate probabilities that assume one prevalence for another."""
    if assumed == wanted:
        return probability
    return expit(logit(probability) - logit(assumed) + logit(wanted))
