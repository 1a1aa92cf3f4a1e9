"""A folder for each run of `classify`, and the fixed names that show the latest."""

import datetime
import logging
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from classifiers.names import Balance
from features.files import file_digest
from pipeline.core.errors import InputError
from pipeline.core.files import copy_file
from pipeline.core.records import read_record, write_record
from pipeline.storage.identity import ExtractorIdentity
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)

TABLES = (
    "results.csv", "headline.csv", "predictions.csv", "comparisons.csv", "out_of_fold.csv",
    "folds.csv", "nested.csv",
)  # fmt: skip
SHEET_COLUMNS = "columns.csv"
MADE_BY_REPORT = ("report.html", "figures", "subgroups.csv")


@dataclass(frozen=True)
class RunSettings:
    """A run's `run.json`. 0.2.0's runs have no `folds`.

    Attributes
    ----------
    balances : list of str
        The models of the first have the plain file names.
    baselines : list of str
        The caches that the baselines came from.
    """

    features: dict[str, list[ExtractorIdentity]]
    balances: list[Balance]
    classifiers: list[str]
    tune: bool
    seed: int
    libraries: dict[str, str]
    folds: int = 0
    repeats: int = 0
    train_folds: bool = False
    baselines: list[str] = field(default_factory=list)
    run: str = ""
    format: int = 1

    @property
    def extractors(self) -> dict[str, ExtractorIdentity]:
        """Each single extractor by the name of its cache, whether or not it was joined."""
        return {
            name: one
            for joined, extractors in self.features.items()
            for name, one in zip(joined.split("+"), extractors, strict=True)
        }


def read_settings(folder: DatasetFolder) -> RunSettings:
    """Read the settings of a run, or of a data set's latest run."""
    if not (folder.path / "run.json").exists():
        raise InputError(f"{folder.path} has no results yet. Run `classify` first.")
    return read_record(folder.path / "run.json", RunSettings)


def latest_run(folder: DatasetFolder) -> DatasetFolder:
    """Return the folder of the run that a data set's fixed names show."""
    return DatasetFolder(folder.path / "runs" / read_settings(folder).run)


def dated_folder(parent: Path, key: str) -> DatasetFolder:
    """Return the folder for `key` below `parent`, which is named for the time of its first use."""
    now = datetime.datetime.now().strftime("%Y%m%d-%H%M%S")
    return DatasetFolder(min(parent.glob(f"*-{key}"), default=parent / f"{now}-{key}"))


def start_run(folder: DatasetFolder, key: str, extractors: set[str]) -> DatasetFolder:
    """Make a run's folder, which holds all that a refit needs, whatever is extracted later.

    Only a run with the same `key`, which would give the same results, writes to it again.
    """
    run = dated_folder(folder.path / "runs", key)
    for name in ("dataset.json", "images.csv", "copies.csv", SHEET_COLUMNS):
        if (folder.path / name).exists():
            copy_file(folder.path / name, run.path / name)
    for name in extractors:
        copy_file(folder.cache(name), run.cache(name))
    return run


def publish(folder: DatasetFolder, run: DatasetFolder, settings: RunSettings) -> None:
    """Make the data set's fixed names show `run`."""
    record = replace(settings, run=run.path.name)
    write_record(run.path / "run.json", record)
    if (folder.path / "report.html").exists() and (folder.path / "run.json").exists():
        kept = latest_run(folder).path / "report.html"
        log.info("The earlier report is kept as %s. Run `report` for one on these results.", kept)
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
        if (run.path / name).exists():
            copy_file(run.path / name, folder.path / name)
    write_record(folder.path / "run.json", record)


def _is_kept_in_a_run(folder: DatasetFolder, path: Path) -> bool:
    twins = (run / "models" / path.name for run in (folder.path / "runs").iterdir())
    return any(twin.is_file() and file_digest(twin) == file_digest(path) for twin in twins)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
