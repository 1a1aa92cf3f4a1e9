"""A cached matrix, or several joined side by side, as the classifiers take it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classifiers.fitting import Rows, fit_all
from classifiers.names import Balance
from features.registry import extractor
from pipeline.caches import StaleCacheError, read_cache
from pipeline.errors import InputError
from pipeline.progress import say
from pipeline.provenance import seen, sketches_behind
from pipeline.workspace import DatasetFolder


@dataclass(frozen=True)
class Matrix:
    """`parts` describes each extractor whose columns are in `X`, and `widths` counts them."""

    name: str
    X: np.ndarray
    softmax: np.ndarray
    parts: list[dict[str, Any]]
    widths: list[int]

    @classmethod
    def read(cls, folder: DatasetFolder, name: str, table: pd.DataFrame) -> "Matrix":
        """`name` may join extractors with a plus sign."""
        names = name.lower().split("+")
        for single in names:
            extractor(single)
        caches = [read_cache(folder, single, table) for single in names]
        softmax = caches[0].softmax if len(caches) == 1 else np.full(len(table), np.nan)
        X = np.hstack([cache.X for cache in caches]) if len(caches) > 1 else caches[0].X
        widths = [cache.X.shape[1] for cache in caches]
        return cls("+".join(names), X, softmax, [cache.about for cache in caches], widths)

    @property
    def measured(self) -> np.ndarray:
        return ~np.isnan(self.X).any(axis=1)

    def any(self, fact: str) -> bool:
        return any(part[fact] for part in self.parts)

    def rows(self, table: pd.DataFrame, part: str) -> Rows:
        chosen = (table["split"] == part).to_numpy()
        return Rows(self.X[chosen], table["label"].to_numpy()[chosen])

    def fit(
        self, table: pd.DataFrame, balance: Balance, seed: int, *, tune: bool = False
    ) -> dict[str, Any]:
        """All ten classifiers, on the rows that `table` calls training and validation."""
        train, validation = self.rows(table, "train"), self.rows(table, "validation")
        if np.isnan(train.X).all():
            raise InputError(f"{self.name} could measure none of the training images.")
        return fit_all(train, validation, balance=balance, seed=seed, tune=tune, widths=self.widths)

    def already_seen(self, table: pd.DataFrame) -> int:
        """How many of these images trained the disc networks that made this matrix."""
        trained_on = sketches_behind(part["extractor"] for part in self.parts)
        return int(seen(table["sketch"].tolist(), trained_on).sum())


def read_matrices(folder: DatasetFolder, names: Sequence[str], table: pd.DataFrame) -> list[Matrix]:
    """The named matrices, or without names every cache that is still fresh."""
    if names:
        return [Matrix.read(folder, name, table) for name in dict.fromkeys(names)]
    matrices = []
    for path in sorted((folder.path / "features").glob("[!.]*.npz")):
        try:
            matrices.append(Matrix.read(folder, path.stem, table))
        except StaleCacheError as error:
            say(f"Left out: {error}")
    if not matrices:
        raise InputError(f"{folder.path} has no fresh features. Run `extract` first.")
    return matrices
