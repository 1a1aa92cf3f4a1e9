"""`classify`. It reads caches only, and never imports TensorFlow."""

import time
from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np
import pandas as pd

from classifiers.balancing import is_uneven
from classifiers.metrics import metrics
from classifiers.names import ENSEMBLES, MEMBERS, Balance, Ensemble
from features.files import digest
from pipeline.comparison import shortcuts
from pipeline.comparison.matrices import Matrix, read_matrices
from pipeline.comparison.persistence import ModelMetadata, Scores, library_versions, save_model
from pipeline.comparison.scoring import KEY, SHORTCUT, beside_shortcut, score, with_recommendation
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, locked, write_csv
from pipeline.core.progress import track
from pipeline.core.records import to_json
from pipeline.storage import runs
from pipeline.storage.runs import RunSettings
from pipeline.storage.workspace import DatasetFolder, Workspace

NETWORK = "softmax"  # a trained network's own verdict, as a row beside the classifiers


def classify(
    dataset: StrPath | None = None,
    features: Sequence[str] | str = (),
    *,
    ensemble: Ensemble | None = None,
    balance: Balance | None = None,
    tune: bool = False,
    seed: int | None = None,
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Fit, score and save the classifiers on each cached matrix, and return `results.csv`.

    Without `balance`, the saved models use SMOTE+Tomek, and uneven classes get rows without it too.
    """
    for value, choices in (ensemble, Ensemble), (balance, Balance):
        if value not in (None, *get_args(choices)):
            raise InputError(f"{value!r} is not one of {', '.join(get_args(choices))}.")
    folder = Workspace.at(artifacts).find(dataset)
    with locked(folder.path):
        table = folder.usable()
        matrices = read_matrices(
            folder, [features] if isinstance(features, str) else features, table
        )
        balances: list[Balance] = [balance or "smote-tomek"]
        if not balance and is_uneven(table["label"].to_numpy()):
            balances.append("none")
        settings = RunSettings(
            features={matrix.name: matrix.extractors for matrix in matrices},
            balances=balances,
            classifiers=[*MEMBERS, *([ensemble] if ensemble else ENSEMBLES)],
            tune=tune,
            seed=folder.metadata().seed if seed is None else seed,
            libraries=library_versions(),
        )
        rows = table[["path", "sha256", "label", "group", "split"]].to_csv()
        key = digest(to_json(settings), rows)[:8]
        run = runs.start_run(folder, key, {n for m in matrices for n in m.name.split("+")})
        results = _compare(run, table, matrices, settings)
        runs.publish(folder, run, settings)
    results.attrs = {"folder": folder.path, "dataset": run.metadata()}
    return results


def _compare(
    run: DatasetFolder, table: pd.DataFrame, matrices: list[Matrix], settings: RunSettings
) -> pd.DataFrame:
    is_test, is_validation = ((table["split"] == p).to_numpy() for p in ("test", "validation"))
    test, seed = table[is_test], settings.seed
    scores, details = [], []
    for matrix in track(matrices, "classifying"):
        shared = {
            "n_missing": int((~matrix.measured[is_test]).sum()),
            "n_seen": matrix.already_seen(test),
            "from_scratch": any(part.from_scratch for part in matrix.parts),
            "extract_ms": sum(part.extract_ms for part in matrix.parts),
        }
        for key, validated, tested, seconds in _predictions(run, table, matrix, settings):
            named = dict(zip(KEY, key, strict=True))
            on_validation = metrics(table["label"].to_numpy()[is_validation], validated)
            details.append(
                {f"validation_{m}": on_validation[m][0] for m in ("accuracy", "auc", "brier")}
                | shared
                | {"predict_ms": 1000 * seconds / len(test)}
            )
            scores.append(
                test[["path", "group", "label"]].assign(
                    **named, probability=tested.round(6), measured=matrix.measured[is_test]
                )
            )
    predictions = pd.concat(scores, ignore_index=True)
    results, pairs = score(pd.concat([predictions, _shortcut_predictions(table, seed)]), seed)
    results = beside_shortcut(results, pairs).join(pd.DataFrame(details))
    is_saved = (results["balance"] == settings.balances[0]) & (results["classifier"] != NETWORK)
    results = with_recommendation(results, pairs, is_saved)
    for name, content in zip(runs.TABLES, (results, predictions, pairs), strict=True):
        write_csv(run.path / name, content)
    return results


def _predictions(
    run: DatasetFolder, table: pd.DataFrame, matrix: Matrix, settings: RunSettings
) -> Iterator[tuple[tuple[str, str, str], np.ndarray, np.ndarray, float]]:
    """For each model: its name, its validation and test probabilities, and the test's seconds."""
    validation, test = matrix.rows(table, "validation"), matrix.rows(table, "test")
    for balance in settings.balances:
        models = matrix.fit(table, balance, settings.seed, tune=settings.tune)
        for name in settings.classifiers:
            validated = models[name].predict_proba(validation.X)[:, 1]
            started = time.perf_counter()
            tested = models[name].predict_proba(test.X)[:, 1]
            seconds = time.perf_counter() - started
            if balance == settings.balances[0]:
                metadata = _model_metadata(run, table, matrix, settings, name, validated)
                path = run.path / "models" / f"{matrix.name}-{name}.joblib"
                save_model(path, models[name], metadata)
            yield (matrix.name, balance, name), validated, tested.astype(float), seconds
    if not np.isnan(matrix.softmax).any():
        validated, tested = (matrix.softmax[table["split"] == p] for p in ("validation", "test"))
        yield (matrix.name, "none", NETWORK), validated, tested, 0.0


def _model_metadata(
    run: DatasetFolder,
    table: pd.DataFrame,
    matrix: Matrix,
    settings: RunSettings,
    classifier: str,
    validated: np.ndarray,
) -> ModelMetadata:
    balance, labels = settings.balances[0], table.groupby("split")["label"]
    return ModelMetadata(
        features=matrix.name,
        classifier=classifier,
        balance=balance,
        seed=settings.seed,
        tune=settings.tune,
        libraries=settings.libraries,
        extractors=matrix.extractors,
        dataset_folder=str(run.path.parents[1].resolve()),
        run=run.path.name,
        prevalence=0.5 if balance == "smote-tomek" else float(labels.mean()["train"]),
        validation=Scores(labels.get_group("validation").tolist(), validated.tolist()),
        trained_on=table.loc[table["split"] != "test", "sketch"].tolist(),
    )


def _shortcut_predictions(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    is_test = (table["split"] == "test").to_numpy()
    confounder = shortcuts.confounders(table)["picture"]
    predicted = shortcuts.baseline(confounder, table["label"].to_numpy(), is_test, seed)
    return table[is_test].assign(**dict(zip(KEY, SHORTCUT, strict=True)), probability=predicted)
