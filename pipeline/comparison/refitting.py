"""`refit`: the way on for a saved model that is outdated, or that the libraries cannot read."""

from pathlib import Path

from classifiers.fitting import Plan
from classifiers.names import AVERAGE
from pipeline.comparison.averaging import Average
from pipeline.comparison.candidates import candidate
from pipeline.comparison.folds import Folds, default_folds
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.model_metadata import ModelMetadata
from pipeline.comparison.saving import save
from pipeline.comparison.validation import Candidate
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, copy_file
from pipeline.storage.runs import read_settings
from pipeline.storage.workspace import DatasetFolder


def refit(model: StrPath) -> Path:
    """Fit a saved model again, under the installed libraries, from its run's cache and settings.

    The old files are kept beside it, with `-before-refit` in their names. A model of 0.2.0
    becomes one that can be cloned and has out-of-fold scores, and its probabilities move a little.

    Parameters
    ----------
    model : str or Path
        The `.joblib` file.

    Returns
    -------
    Path
        The same file, written anew.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.refit("artifacts/eyes/models/cdr-dle.joblib").name
    'cdr-dle.joblib'
    """
    path = Path(model)
    metadata = ModelMetadata.beside(path)
    places = (home / "runs" / metadata.run for home in metadata.homes(path))
    run = next((DatasetFolder(place) for place in places if place.is_dir()), None)
    if run is None:
        raise InputError(f"runs/{metadata.run}, with the model's features, is not where it was.")
    table, plan = (
        run.usable(),
        Plan(balances=[metadata.balance], seed=metadata.seed, tune=metadata.tune),
    )
    settings = read_settings(run)
    usual_folds, usual_repeats = default_folds(int((table["split"] != "test").sum()))
    folds = Folds.draw(
        table, settings.folds or usual_folds, settings.repeats or usual_repeats, plan.seed
    )
    one = candidate(Matrix.read(run, metadata.features, table), table, folds, plan)
    if metadata.classifier == AVERAGE:
        parts = (Matrix.read(run, name, table) for name in metadata.features.split("+"))
        one = Average([Candidate(part, table, one.folds, plan) for part in parts])
    estimator = one.models()[metadata.balance][metadata.classifier]
    for old in (path, path.with_suffix(".json")):
        if not (backup := old.with_stem(f"{old.stem}-before-refit")).exists():
            copy_file(old, backup)
    key = metadata.features, metadata.balance, metadata.classifier
    save(path, key, estimator, one, one.validated(), run)
    return path
