"""A cached matrix, or several joined side by side, as the classifiers take it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classifiers.fitting import Rows, fit_all
from classifiers.names import Balance
from features.registry import extractor
from pipeline.core.errors import InputError, StaleError
from pipeline.datasets.duplicates import is_among
from pipeline.storage.feature_cache import FeatureMetadata, read_current
from pipeline.storage.identity import ExtractorIdentity, training_hashes
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Matrix:
    """A row of features for each image. `parts` and `widths` have an entry for each extractor."""

    name: str
    X: np.ndarray
    softmax: np.ndarray
    parts: list[FeatureMetadata]
    widths: list[int]

    @classmethod
    def read(cls, folder: DatasetFolder, name: str, table: pd.DataFrame) -> "Matrix":
        """Read current caches for `table`'s rows. `name` may join extractors with a plus sign."""
        names = name.lower().split("+")
        for single in names:
            extractor(single.partition("@")[0])
        caches = [read_current(folder, single, table) for single in names]
        softmax = caches[0].softmax if len(caches) == 1 else np.full(len(table), np.nan)
        X = np.hstack([cache.X for cache in caches]) if len(caches) > 1 else caches[0].X
        widths = [cache.X.shape[1] for cache in caches]
        return cls("+".join(names), X, softmax, [cache.metadata for cache in caches], widths)

    @property
    def measured(self) -> np.ndarray:
        """Whether each image has all of its features."""
        return ~np.isnan(self.X).any(axis=1)

    @property
    def extractors(self) -> list[ExtractorIdentity]:
        """What made the columns, from left to right."""
        return [part.extractor for part in self.parts]

    @property
    def is_trained(self) -> bool:
        """Whether an extractor has seen the training labels."""
        return any(part.trained_for for part in self.parts)

    def rows(self, table: pd.DataFrame, split: str) -> Rows:
        """Return the features and labels of one split."""
        chosen = (table["split"] == split).to_numpy()
        return Rows(self.X[chosen], table["label"].to_numpy()[chosen])

    def fit(
        self, table: pd.DataFrame, balance: Balance, seed: int, *, tune: bool = False
    ) -> dict[str, Any]:
        """Fit all ten classifiers, on the rows that `table` calls training and validation."""
        train, validation = self.rows(table, "train"), self.rows(table, "validation")
        if np.isnan(train.X).all():
            raise InputError(f"{self.name} could measure none of the training images.")
        return fit_all(train, validation, balance=balance, seed=seed, tune=tune, widths=self.widths)

    def already_seen(self, table: pd.DataFrame) -> int:
        """Count the images of `table` that trained the disc networks that made this matrix."""
        return int(is_among(table["sketch"].tolist(), training_hashes(self.extractors)).sum())


def read_matrices(folder: DatasetFolder, names: Sequence[str], table: pd.DataFrame) -> list[Matrix]:
    """Read the named matrices, or without names every cache that is current."""
    if names:
        return [Matrix.read(folder, name, table) for name in dict.fromkeys(names)]
    matrices = []
    for path in sorted((folder.path / "features").glob("[!.]*.npz")):
        try:
            matrices.append(Matrix.read(folder, path.stem, table))
        except StaleError as error:
            log.warning(f"Left out: {error}")
    if not matrices:
        raise InputError(f"{folder.path} has no current features. Run `extract` first.")
    return matrices
