"""What the whole procedure, choosing included, scores on every image of a small set.

The test split and each fold are held out in turn, and the others choose a model among themselves.
The fit without two of them serves both, which nearly halves the work.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from pipeline.comparison.folds import UNSCORED, can_fit_without
from pipeline.comparison.scoring import is_model, long_table, rows_of
from pipeline.comparison.selection import Selection, fair_rows, rank

ENOUGH_PATIENTS = 15  # of each class, for a test split to speak for itself


def is_too_small(test: pd.DataFrame) -> bool:
    """Tell whether a test split has too few patients of a class to mean much."""
    return bool(test.groupby("label")["group"].nunique().min() < ENOUGH_PATIENTS)


def nested_predictions(selection: Selection, classifiers: Sequence[str]) -> pd.DataFrame | None:
    """Return each contender's probabilities for every image, and whether its fold had `chosen` it.

    There are none where the recommended model cannot be fitted without any two folds.
    """
    contenders = selection.contenders
    table, folds = contenders[0].table, contenders[0].folds
    outer = np.where(folds.is_test, folds.of_row[0].max() + 1, folds.of_row[0])
    masks = [np.isin(outer, two) for two in combinations_with_replacement(np.unique(outer), 2)]
    unseen = ~np.any([one.matrix.learned_from for one in contenders], axis=0)
    if not (
        folds.is_cross_validation
        and selection.ranked[0][0] in [one.matrix.name for one in contenders]
        and all(fair_rows(one).any() and not one.matrix.is_trained for one in contenders)
        and all(can_fit_without(table, mask | ~unseen) for mask in masks)
    ):
        return None
    for one in contenders:
        one.fit(masks)
    parts = []
    for fold in np.unique(outer):
        held_out = outer == fold
        inner = np.where(held_out, UNSCORED, outer)[None]
        scores = pd.concat([one.out_of_fold(inner, held_out) for one in contenders], axis=1)
        offered = scores.columns.isin(classifiers, level="classifier")
        chosen = rank(scores.loc[:, offered], unseen, contenders)[0]
        found = pd.concat([one.predictions(inner, held_out, fold) for one in contenders], axis=1)
        part = long_table(found.loc[unseen[rows_of(found)], offered], table).drop(columns="repeat")
        parts.append(part.assign(chosen=is_model(part, chosen)))
    return pd.concat(parts)
