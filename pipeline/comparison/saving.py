"""Saving a candidate's models, each with what its folds showed of it."""

from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.comparison.model_metadata import ModelMetadata, Scores
from pipeline.comparison.persistence import library_versions, save_model
from pipeline.comparison.scoring import Key, rows_of
from pipeline.comparison.selection import fair_rows
from pipeline.comparison.validation import Candidate
from pipeline.storage.runs import RunSettings
from pipeline.storage.workspace import DatasetFolder


def model_file(key: Key, settings: RunSettings) -> str:
    """Return where a model lies, below its run's folder or its data set's."""
    features, balance, classifier = key
    ending = "" if balance == settings.balances[0] else "-unbalanced"
    return f"models/{features}-{classifier}{ending}.joblib"


def save(
    path: Path,
    key: Key,
    estimator: object,
    candidate: Candidate,
    validated: pd.DataFrame,
    run: DatasetFolder,
) -> None:
    """Write one of `candidate`'s models to `path`."""
    table, matrix, first = candidate.table, candidate.matrix, validated.loc[[0]]
    fitted_on = table[~candidate.folds.is_test]
    prevalence = float(fitted_on["label"].mean())

    def scores(rows: np.ndarray) -> Scores:
        chosen = first[rows[rows_of(first)]]
        images = table.iloc[rows_of(chosen)]
        return Scores(images["label"].tolist(), chosen[key].tolist(), images["group"].tolist())

    is_honest = candidate.folds.is_cross_validation and fair_rows(candidate).any()
    metadata = ModelMetadata(
        features=matrix.name,
        balance="none" if key[1] == "none" else "smote-tomek",
        classifier=key[2],
        seed=candidate.plan.seed,
        tune=candidate.plan.tune,
        libraries=library_versions(),
        extractors=matrix.extractors,
        columns=matrix.columns,
        dataset_folder=str(run.path.parents[1].resolve()),
        run=run.path.name,
        prevalence=prevalence if key[1] == "none" else 0.5,
        training_prevalence=prevalence,
        validation=scores((table["split"] == "validation").to_numpy()),
        out_of_fold=scores(fair_rows(candidate)) if is_honest else None,
        trained_on=fitted_on["sketch"].tolist(),
    )
    save_model(path, estimator, metadata)
