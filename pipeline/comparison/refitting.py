"""`refit`: the way back for a saved model that the installed libraries cannot read."""

from dataclasses import replace
from pathlib import Path

from pipeline.comparison.matrices import Matrix
from pipeline.comparison.persistence import ModelMetadata, library_versions, save_model
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, copy_file
from pipeline.storage.workspace import DatasetFolder


def refit(model: StrPath) -> Path:
    """Fit a saved model again, under the installed libraries, from its run's cache and settings.

    The old files are kept beside it, with `-before-refit` in their names.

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
    table = run.usable()
    matrix = Matrix.read(run, metadata.features, table)
    models = matrix.fit(table, metadata.balance, metadata.seed, tune=metadata.tune)
    for old in (path, path.with_suffix(".json")):
        if not (backup := old.with_stem(f"{old.stem}-before-refit")).exists():
            copy_file(old, backup)
    save_model(path, models[metadata.classifier], replace(metadata, libraries=library_versions()))
    return path
