"""Repeated cross-validation that keeps patients and copies together."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from classifiers.metrics import bootstrap, metrics, with_intervals
from classifiers.names import ENSEMBLES, MEMBERS, Balance
from pipeline.comparison.matrices import Matrix, read_matrices
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, locked, write_csv
from pipeline.core.progress import track
from pipeline.datasets.manifest import check_class_counts
from pipeline.datasets.splits import out_of_fold, with_test_rows
from pipeline.storage.workspace import Workspace

log = logging.getLogger(__name__)


def cross_validate(
    dataset: StrPath | None = None,
    features: Sequence[str] | str = (),
    *,
    folds: int = 5,
    repeats: int = 3,
    balance: Balance = "smote-tomek",
    seed: int = 0,
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Each metric over all out-of-fold predictions, averaged over the repeats.

    Trained extractors are refused: their cached rows have seen labels from every fold.
    """
    if folds < 2 or repeats < 1:
        raise InputError("Cross-validation needs at least 2 folds and 1 repeat.")
    folder = Workspace.at(artifacts).find(dataset)
    with locked(folder.path):
        table = folder.usable()
        matrices = read_matrices(
            folder, [features] if isinstance(features, str) else features, table
        )
        frozen = [matrix for matrix in matrices if not matrix.is_trained]
        if trained := [matrix.name for matrix in matrices if matrix.is_trained]:
            refusal = (
                f"{', '.join(trained)} has seen training labels, so its cache cannot be "
                "cross-validated. Repeat `run` with several --seed values instead."
            )
            if features or not frozen:
                raise InputError(refusal)
            log.warning(f"Left out: {refusal}")
        rows = [
            row | {"folds": folds, "repeats": repeats, "n_seen": matrix.already_seen(table)}
            for matrix in frozen
            for row in _rows(matrix, table, folds, range(seed, seed + repeats), balance)
        ]
        results = pd.DataFrame(rows)
        write_csv(folder.path / "cross_validation.csv", results)
    return results


def _rows(
    matrix: Matrix, table: pd.DataFrame, folds: int, seeds: range, balance: Balance
) -> list[dict[str, object]]:
    def predict(held_out: np.ndarray, seed: int) -> np.ndarray:
        turn = with_test_rows(table, held_out, seed)
        check_class_counts(turn, f"One of the {folds} folds")
        models = matrix.fit(turn, balance, seed).values()
        return np.column_stack([model.predict_proba(matrix.X[held_out])[:, 1] for model in models])

    repeats = [
        out_of_fold(table, folds, seed, partial(predict, seed=seed))
        for seed in track(seeds, matrix.name)
    ]
    scores = dict(zip((*MEMBERS, *ENSEMBLES), np.transpose(repeats, (2, 0, 1)), strict=True))
    y, groups = table["label"].to_numpy(), table["group"].to_numpy()
    rows: list[dict[str, object]] = []
    for name, repeated in scores.items():
        point = _mean([metrics(y, score) for score in repeated])
        draws = _mean([bootstrap(y, score, groups, seeds[0]) for score in repeated])
        named = {"features": matrix.name, "balance": balance, "classifier": name, "n_test": len(y)}
        rows.append({**named, **with_intervals(point, draws)})
    return rows


def _mean(repeats: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.mean([one[name] for one in repeats], axis=0) for name in repeats[0]}
