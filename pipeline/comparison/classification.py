"""`classify`. It reads caches only and never imports TensorFlow, unless asked to train folds."""

from collections.abc import Sequence
from typing import get_args

import pandas as pd

from classifiers.balancing import is_uneven
from classifiers.fitting import Plan
from classifiers.names import AVERAGE, ENSEMBLES, MEMBERS, Balance, Ensemble
from features.files import digest
from pipeline.comparison.averaging import average_of
from pipeline.comparison.baselines import cached_baselines
from pipeline.comparison.candidates import candidate, require_trained, trained_in_folds
from pipeline.comparison.folds import Folds, default_folds
from pipeline.comparison.matrices import labelled_rows, read_matrices
from pipeline.comparison.persistence import library_versions
from pipeline.comparison.results import Comparison
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, locked, write_csv
from pipeline.core.records import to_json
from pipeline.storage import runs
from pipeline.storage.runs import RunSettings
from pipeline.storage.workspace import Workspace


def classify(
    dataset: StrPath | None = None,
    features: Sequence[str] | str = (),
    *,
    ensemble: Ensemble | None = None,
    balance: Balance | None = None,
    tune: bool = False,
    folds: int | None = None,
    repeats: int | None = None,
    train_folds: bool = False,
    seed: int | None = None,
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Fit and save the classifiers on each cached matrix, and recommend one by cross-validation.

    Parameters
    ----------
    dataset : str or Path, optional
        An extracted set. By default, the one extracted last.
    features : str or sequence of str, optional
        The matrices, where "A+B" joins two. By default, every current one.
    ensemble : {"sle", "dle"}, optional
        Only this ensemble, beside the eight classifiers. By default there are both, and the
        `average` of the extractors' SLEs.
    balance : {"smote-tomek", "none"}, optional
        By default SMOTE+Tomek, and uneven classes are tried without it too.
    tune : bool, default=False
        Choose each classifier's settings in the folds.
    folds, repeats : int, optional
        The cross-validation outside the test split. By default they suit the set's size. With one
        fold, the validation split alone chooses, which is quick but far less sure.
    train_folds : bool, default=False
        Train each trained extractor again without each fold, so that it is ranked like the others.
        This needs the photographs.
    seed : int, optional
        The seed of the folds and the classifiers. By default, the split's.
    artifacts : str or Path, default="artifacts"
        Where the set was extracted to.

    Returns
    -------
    DataFrame
        `results.csv`: a row of test metrics for each model. `attrs["headline"]` is the table of
        the figure to quote and the baselines, and `attrs["folder"]` is where the files lie.

    Examples
    --------
    >>> import pipeline
    >>> results = pipeline.classify("eyes", "cdr", ensemble="dle")
    >>> results.query("recommended")["model"].item()
    'models/cdr-dle.joblib'
    """
    for value, choices in (ensemble, Ensemble), (balance, Balance):
        if value not in (None, *get_args(choices)):
            raise InputError(f"{value!r} is not one of {', '.join(get_args(choices))}.")
    workspace = Workspace.at(artifacts)
    folder = workspace.find(dataset)
    with locked(folder.path):
        table = labelled_rows(folder)
        matrices = read_matrices(
            folder, [features] if isinstance(features, str) else features, table
        )
        if train_folds:
            require_trained(matrices)
        balances: list[Balance] = [balance or "smote-tomek"]
        if not balance and is_uneven(table["label"].to_numpy()):
            balances.append("none")
        usual_folds, usual_repeats = default_folds(int((table["split"] != "test").sum()))
        if train_folds or folds == 1:
            usual_repeats = 1
        baselines = cached_baselines(folder, table)
        settings = RunSettings(
            features={matrix.name: matrix.extractors for matrix in matrices},
            balances=balances,
            classifiers=[*MEMBERS, *([ensemble] if ensemble else [*ENSEMBLES, AVERAGE])],
            tune=tune,
            seed=folder.metadata().seed if seed is None else seed,
            libraries=library_versions(),
            folds=usual_folds if folds is None else folds,
            repeats=usual_repeats if repeats is None else repeats,
            train_folds=train_folds,
            baselines=sorted({baseline.source for baseline in baselines}),
        )
        drawn = Folds.draw(table, settings.folds, settings.repeats, settings.seed)
        plan = Plan(balances=balances, seed=settings.seed, tune=tune)
        candidates = [candidate(matrix, table, drawn, plan) for matrix in matrices]
        if train_folds:
            cache = workspace.image_cache
            candidates = [trained_in_folds(one, drawn, folder, cache) for one in candidates]
        if not ensemble:
            candidates += average_of(candidates, drawn)
        rows = table[["path", "sha256", "label", "group", "split"]].to_csv()
        keys = [part.key for matrix in matrices for part in matrix.parts]
        names = {name for matrix in matrices for name in matrix.name.split("+")}
        key = digest(to_json(settings), rows, keys)[:8]
        run = runs.start_run(folder, key, {*names, *settings.baselines})
        tables = Comparison(run, settings, candidates, baselines).tables()
        for name, content in tables.items():
            write_csv(run.path / name, content)
        runs.publish(folder, run, settings)
    results = tables["results.csv"]
    results.attrs = {
        "folder": folder.path,
        "run": run.path,
        "dataset": run.metadata(),
        "headline": tables["headline.csv"].to_dict("records"),
    }
    return results
