"""`retrain`: a bundle from the public sets, validated by leaving each set out."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from classifiers.calibration import PlattScaling
from features.disc.bundle import CALIBRATION, Bundle, write_manifest
from features.files import digest
from features.inference.precision import resolve
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, locked, own_folder, write_csv
from pipeline.core.records import read_record, write_record
from pipeline.experiments.retrain import validation
from pipeline.experiments.retrain.cohort import SETS, cohort
from pipeline.experiments.retrain.folds import Trainer
from pipeline.experiments.retrain.settings import FOLDS, SETTINGS, Steps, fold_folder
from pipeline.screening.calibration import Calibration, CameraRates
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.predictor import Predictor
from pipeline.storage.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _JobRecord:
    key: str
    format: int = 1


def retrain(
    *,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
    steps: Steps | None = None,
) -> pd.DataFrame:
    """Train a screening bundle on the public sets, and validate it by leaving each set out.

    The bundle is written to `screening/all`, which `screen --model` takes. Its calibration and
    threshold come from the development images, each scored by the model that was trained without
    its set. A rerun resumes.

    Parameters
    ----------
    data_root : str or Path, default="data"
        Where the public sets lie.
    artifacts : str or Path, default="artifacts"
        Where the outputs go.
    steps : Steps, optional
        How many batches each network trains on.

    Returns
    -------
    DataFrame
        The metrics on each set's held-out images.

    Examples
    --------
    It needs all eight sets, and takes an hour or more.

    >>> import pipeline
    >>> pipeline.retrain(data_root="data")[["model", "set", "auc"]]  # doctest: +SKIP
    """
    workspace, steps = Workspace.at(artifacts), steps or Steps()
    images, cache = cohort(Path(data_root), workspace.image_cache), workspace.image_cache
    home = own_folder(workspace.path / "screening")
    with locked(home):
        _check_same_job(home, images, steps)
        trainer = Trainer(images[~images["held_out"]], steps, home / "work")
        folds = {fold_folder(home, sets[0]): sets for sets in FOLDS}
        for folder, sets in folds.items():
            log.info("Training without %s.", ", ".join(sets))
            trainer.left_out(folder, sets)
        log.info("Training on all sets.")
        trainer.final(home / "all", list(folds))
        trainer.clean_up()

        left_out = pd.concat(
            (
                validation.predictions(images[images["set"].isin(sets)], _predictor(folder), cache)
                for folder, sets in folds.items()
            ),
            ignore_index=True,
        )
        final = _predictor(home / "all")
        tested = {
            "left out": left_out[left_out["held_out"]],
            "all sets": validation.predictions(images[images["held_out"]], final, cache),
        }
        return _calibrate(final, left_out[~left_out["held_out"]], tested)


def _calibrate(
    final: Predictor, development: pd.DataFrame, tested: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """Complete the final bundle from the left-out development images, and write the tables."""
    folder = final.bundle.folder
    tuning = development[development["fair"] & (development["status"] == "ok")]
    scaling = PlattScaling.fit(*(tuning[c].to_numpy() for c in ("score", "label", "set")))
    calibration = replace(Calibration.of(final, scaling), bundle=None)
    point, margins = OperatingPoint.of(calibration), validation.margins(development)

    def table(metrics: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(metrics(rows).assign(model=model) for model, rows in tested.items())

    diagnosis = table(partial(validation.diagnosis, point=point))
    write_record(folder / CALIBRATION, replace(calibration, cameras=_cameras(diagnosis)))
    write_manifest(
        folder, replace(SETTINGS, vcdr_margin=margins["vcdr"], rim_margin=margins["rim"])
    )
    tables = {
        "diagnosis": diagnosis,
        "outlines": table(partial(validation.outlines, vcdr_margin=margins["vcdr"])),
        "gradability": table(validation.gradability),
        "voters": validation.voters(tuning),
    }
    for name, rows in tables.items():
        write_csv(folder.with_name(f"{name}.csv"), rows)
    return diagnosis


def _predictor(folder: Path) -> Predictor:
    return Predictor.of(Bundle.open(folder), resolve("auto"))


def _cameras(diagnosis: pd.DataFrame) -> list[CameraRates]:
    rows = diagnosis[(diagnosis["model"] == "left out") & diagnosis["set"].isin(SETS)]
    columns = rows[["set", "n_test", "sensitivity", "specificity"]].astype({"n_test": int})
    return [CameraRates(*row) for row in columns.itertuples(index=False)]


def _check_same_job(home: Path, images: pd.DataFrame, steps: Steps) -> None:
    rows = images[["sha256", "label", "held_out"]].to_csv(index=False)
    path, job = home / "job.json", _JobRecord(digest(asdict(steps), rows))
    if path.exists() and read_record(path, _JobRecord) != job:
        raise InputError(f"{home} was trained on other images or settings. Name other --artifacts.")
    write_record(path, job)
