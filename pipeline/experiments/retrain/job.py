"""`retrain`: a bundle from the public sets, validated by leaving each set out."""

import logging
from dataclasses import asdict, dataclass, replace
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
from pipeline.experiments.retrain.cohort import cohort
from pipeline.experiments.retrain.folds import Steps, train_fold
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
    It needs all five sets, and takes an hour or more.

    >>> import pipeline
    >>> pipeline.retrain(data_root="data")[["model", "set", "auc"]]  # doctest: +SKIP
    """
    workspace, steps = Workspace.at(artifacts), steps or Steps()
    images, cache = cohort(Path(data_root), workspace.image_cache), workspace.image_cache
    home = own_folder(workspace.path / "screening")
    with locked(home):
        _check_same_job(home, images, steps)
        development, fair = images[~images["held_out"]], images[images["fair"]]
        final, folds = _trained(development, home / "all", steps), []
        for name, rows in fair.groupby("set", sort=False):
            log.info("Training without %s.", name)
            others = development[development["set"] != name]
            without = _trained(others, home / f"without-{name}", steps)
            folds.append(validation.predictions(rows, without, cache))
        left_out = pd.concat(folds, ignore_index=True)

        tuning = left_out[~left_out["held_out"] & (left_out["status"] == "ok")]
        scaling = PlattScaling.fit(*(tuning[c].to_numpy() for c in ("score", "label", "set")))
        calibration = Calibration.of(final, scaling)
        tested = {
            "left out": left_out[left_out["held_out"]],
            "all sets": validation.predictions(fair[fair["held_out"]], final, cache),
        }
        point = OperatingPoint.of(calibration)
        diagnosis = pd.concat(
            validation.diagnosis(rows, point).assign(model=model) for model, rows in tested.items()
        )
        outlines = pd.concat(
            validation.outlines(rows).assign(model=model) for model, rows in tested.items()
        )
        write_record(home / "all" / CALIBRATION, replace(calibration, cameras=_cameras(diagnosis)))
        write_manifest(home / "all")
        write_csv(home / "diagnosis.csv", diagnosis)
        write_csv(home / "outlines.csv", outlines)
        write_csv(home / "gradability.csv", validation.gradability(left_out))
        write_csv(home / "voters.csv", validation.voters(tuning))
    return diagnosis


def _trained(images: pd.DataFrame, folder: Path, steps: Steps) -> Predictor:
    train_fold(images, folder, steps)
    return Predictor.of(Bundle.open(folder), resolve("auto"))


def _cameras(diagnosis: pd.DataFrame) -> list[CameraRates]:
    rows = diagnosis[diagnosis["model"] == "left out"].dropna(subset="n_test")
    columns = rows[["set", "n_test", "sensitivity", "specificity"]].astype({"n_test": int})
    return [CameraRates(*row) for row in columns.itertuples(index=False)]


def _check_same_job(home: Path, images: pd.DataFrame, steps: Steps) -> None:
    # The header is part of the stored key.
    rows = images[["sha256", "label", "held_out"]].to_csv(header=["sha256", "label", "sealed"])
    path, job = home / "job.json", _JobRecord(digest(asdict(steps), rows))
    if path.exists() and read_record(path, _JobRecord) != job:
        raise InputError(f"{home} was trained on other images or settings. Name other --artifacts.")
    write_record(path, job)
