"""`refit`: the way back for a saved model that the installed libraries cannot read."""

from pathlib import Path

from pipeline.comparison import saved
from pipeline.comparison.matrices import Matrix
from pipeline.errors import InputError
from pipeline.outputs import copy_file
from pipeline.workspace import DatasetFolder, StrPath


def refit(model: StrPath) -> Path:
    """Fit a saved model again, under the installed libraries, from its run's cache and settings."""
    path = Path(model)
    about = saved.read_about(path)
    places = (home / "runs" / about["run"] for home in saved.homes(path, about))
    run = next((DatasetFolder(place) for place in places if place.is_dir()), None)
    if run is None:
        raise InputError(f"runs/{about['run']}, with the model's features, is not where it was.")
    table = run.usable()
    matrix = Matrix.read(run, about["features"], table)
    models = matrix.fit(table, about["balance"], about["seed"], tune=about["tune"])
    for old in (path, path.with_suffix(".json")):
        if not (backup := old.with_stem(f"{old.stem}-before-refit")).exists():
            copy_file(old, backup)
    saved.save_model(
        path, models[about["classifier"]], about | {"libraries": saved.library_versions()}
    )
    return path
