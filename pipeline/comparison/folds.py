"""Which images are held out together, when models are compared outside the test split."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classifiers.fitting import MIN_OF_A_CLASS
from pipeline.core.errors import InputError
from pipeline.datasets.splits import assign_groups

UNSCORED = -1
TINY = 60  # images; five folds of fewer would hold next to nothing
IMAGES_TO_SCORE = 2000  # a smaller set is repeated, since its folds are noisier


@dataclass(frozen=True)
class Folds:
    """Each image's fold, by repeat and row. A test image has none, and is in no fit."""

    of_row: np.ndarray
    is_test: np.ndarray

    @classmethod
    def draw(cls, table: pd.DataFrame, folds: int, repeats: int, seed: int) -> "Folds":
        """Assign the groups outside the test split to folds, with the classes spread evenly.

        A single fold is the validation split.
        """
        if folds < 1 or repeats < 1 or folds == 1 < repeats:
            raise InputError("Give at least 1 fold and 1 repeat. A single fold cannot be repeated.")
        if folds == 1:
            return cls.validation_split(table)
        is_test = (table["split"] == "test").to_numpy()
        of_row = np.full((repeats, len(table)), UNSCORED)
        for repeat in range(repeats):
            shares = dict.fromkeys(map(str, range(folds)), 1)
            of_row[repeat, ~is_test] = assign_groups(table[~is_test], shares, seed + repeat)
        return cls(of_row, is_test)

    @classmethod
    def validation_split(cls, table: pd.DataFrame) -> "Folds":
        """Return the one fold that an extractor's own training did not fit."""
        of_row = np.where(table["split"] == "validation", 0, UNSCORED)
        return cls(of_row[None], (table["split"] == "test").to_numpy())

    @property
    def is_scored(self) -> np.ndarray:
        """Whether each image is in a fold."""
        return self.of_row[0] != UNSCORED

    @property
    def is_cross_validation(self) -> bool:
        """Whether every image outside the test split is held out in its turn."""
        return bool((self.is_scored | self.is_test).all())

    def held_out(self) -> Iterator[np.ndarray]:
        """Yield a mask for each fold of each repeat, which also covers the test split."""
        for fold in self.of_row:
            for one in np.unique(fold[self.is_scored]):
                yield (fold == one) | self.is_test


def default_folds(images: int) -> tuple[int, int]:
    """Return the number of folds and of repeats for this many images outside the test split."""
    return (3, 2) if images < TINY else (5, int(np.clip(IMAGES_TO_SCORE // images, 1, 3)))


def can_fit_without(table: pd.DataFrame, held_out: np.ndarray) -> bool:
    """Tell whether the other rows have enough of each class."""
    return bool(np.bincount(table["label"][~held_out], minlength=2).min() >= MIN_OF_A_CLASS)
