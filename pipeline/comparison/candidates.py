"""Giving each matrix the folds in which it can honestly be scored."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from classifiers.fitting import Plan
from pipeline.comparison.folds import Folds, can_fit_without
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.validation import Candidate
from pipeline.core.errors import InputError
from pipeline.datasets.splits import with_test_rows
from pipeline.extraction.caching import features_trained_on
from pipeline.storage.image_cache import ImageCache
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)


def candidate(matrix: Matrix, table: pd.DataFrame, folds: Folds, plan: Plan) -> Candidate:
    """Return a matrix in `folds`, or on the validation split if it cannot be cross-validated.

    A trained extractor's cache has seen the labels of every fold, and a tiny set has too few.
    """
    if matrix.is_trained or not all(can_fit_without(table, mask) for mask in folds.held_out()):
        folds = Folds.validation_split(table)
    return Candidate(matrix, table, folds, plan)


def require_trained(matrices: list[Matrix]) -> None:
    """Raise `InputError` if there is nothing to train once a fold."""
    if not any(matrix.is_trained for matrix in matrices):
        raise InputError("None of these extractors is trained, so leave out --train-folds.")


def trained_in_folds(
    one: Candidate, folds: Folds, folder: DatasetFolder, image_cache: ImageCache
) -> Candidate:
    """Return `one` in `folds`, with any trained extractor trained again without each of them."""
    matrix, table, masks = one.matrix, one.table, list(folds.held_out())
    if not (matrix.is_trained and all(can_fit_without(table, mask) for mask in masks)):
        return one
    retrained = {}
    for number, held_out in enumerate(masks, start=1):
        log.info("%s: fold %d of %d.", matrix.name, number, len(masks))
        turn = with_test_rows(table, held_out, one.plan.seed)
        blocks = [
            features_trained_on(turn, part.extractor.recipe, folder, image_cache)
            if part.trained_for
            else block
            for part, block in zip(matrix.parts, matrix.blocks(), strict=True)
        ]
        retrained[held_out.tobytes()] = np.hstack(blocks)
    return replace(one, folds=folds, retrained=retrained)
