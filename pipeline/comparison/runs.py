"""A folder for each run of `classify`, and the fixed names that show the latest."""

import datetime
import shutil
from pathlib import Path

from features.storage import file_digest
from pipeline.outputs import copy_file, write_json
from pipeline.workspace import FORMAT, DatasetFolder

TABLES = ("results.csv", "predictions.csv", "comparisons.csv")
MADE_BY_REPORT = ("report.html", "figures")


def start_run(folder: DatasetFolder, key: str, extractors: set[str]) -> DatasetFolder:
    """A run's folder holds all that a refit needs, whatever is extracted later.

    Only a run with the same `key`, which would give the same results, writes to it again.
    """
    earlier = sorted((folder.path / "runs").glob(f"*-{key}"))
    now = datetime.datetime.now().strftime("%Y%m%d-%H%M%S")
    run = DatasetFolder(earlier[0] if earlier else folder.path / "runs" / f"{now}-{key}")
    for name in ("dataset.json", "images.csv", "copies.csv"):
        copy_file(folder.path / name, run.path / name)
    for name in extractors:
        copy_file(folder.cache(name), run.cache(name))
    return run


def publish(folder: DatasetFolder, run: DatasetFolder, settings: dict[str, object]) -> None:
    record = {"format": FORMAT, "run": run.path.name, **settings}
    write_json(run.path / "run.json", record)
    # While the names show two runs at once, nothing claims that they show one.
    for name in ("run.json", *TABLES, *MADE_BY_REPORT):
        _remove(folder.path / name)
    models = {path.name: path for path in (run.path / "models").glob("[!.]*")}
    for old in (folder.path / "models").glob("*"):
        if old.name not in models and _is_kept_in_a_run(folder, old):
            old.unlink()
    for name, path in models.items():
        copy_file(path, folder.path / "models" / name)
    for name in TABLES:
        copy_file(run.path / name, folder.path / name)
    write_json(folder.path / "run.json", record)


def _is_kept_in_a_run(folder: DatasetFolder, path: Path) -> bool:
    twins = (run / "models" / path.name for run in (folder.path / "runs").iterdir())
    return any(twin.is_file() and file_digest(twin) == file_digest(path) for twin in twins)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
