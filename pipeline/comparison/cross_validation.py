"""Repeated cross-validation that keeps patients and copies together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from classifiers.metrics import bootstrap, metrics, with_intervals
from classifiers.names import Balance
from pipeline.comparison.matrices import Matrix, read_matrices
from pipeline.data.splits import VALIDATION_SHARE, deal
from pipeline.errors import InputError
from pipeline.indexing import check_enough
from pipeline.outputs import locked, write_csv
from pipeline.progress import say, track
from pipeline.workspace import StrPath, Workspace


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
        frozen = [matrix for matrix in matrices if not matrix.any("trained_for")]
        if trained := [matrix.name for matrix in matrices if matrix.any("trained_for")]:
            refusal = (
                f"{', '.join(trained)} has seen training labels, so its cache cannot be "
                "cross-validated. Repeat `run` with several --seed values instead."
            )
            if features or not frozen:
                raise InputError(refusal)
            say(f"Left out: {refusal}")
        rows = [
            row | {"folds": folds, "repeats": repeats, "n_seen": matrix.already_seen(table)}
            for matrix in frozen
            for row in _rows(matrix, table, folds, range(seed, seed + repeats), balance)
        ]
        results = pd.DataFrame(rows)
        write_csv(folder.path / "cross_validation.csv", results)
    return results


def with_fold_held(table: pd.DataFrame, fold: int, folds: int, seed: int) -> pd.DataFrame:
    """`table`, split so that one fold is its test part."""
    held = deal(table, dict.fromkeys(map(str, range(folds)), 1), seed) == str(fold)
    rest = deal(table[~held], {"train": 1 - VALIDATION_SHARE, "validation": VALIDATION_SHARE}, seed)
    return table.assign(split=rest.reindex(table.index, fill_value="test"))


def _rows(
    matrix: Matrix, table: pd.DataFrame, folds: int, seeds: range, balance: Balance
) -> list[dict[str, object]]:
    scores: dict[str, np.ndarray] = {}
    turns = [(repeat, seed, fold) for repeat, seed in enumerate(seeds) for fold in range(folds)]
    for repeat, seed, fold in track(turns, matrix.name):
        turn = with_fold_held(table, fold, folds, seed)
        held = turn["split"] == "test"
        check_enough(turn, f"Fold {fold + 1} of {folds}")
        models = matrix.fit(turn, balance, seed)
        for name, model in models.items():
            found = scores.setdefault(name, np.zeros((len(seeds), len(table))))
            found[repeat, held] = model.predict_proba(matrix.X[held])[:, 1]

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
