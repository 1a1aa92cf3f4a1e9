"""`retrain`: the screening model from the public sets, validated by leaving each one out."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from classifiers.calibration import Calibration
from features.storage import digest
from pipeline.errors import InputError
from pipeline.outputs import locked, own_folder, read_json, write_csv, write_json
from pipeline.progress import say
from pipeline.retraining import validation
from pipeline.retraining.cohort import SETS, cohort
from pipeline.retraining.folds import Steps, train_fold
from pipeline.screening.examiner import Examiner
from pipeline.screening.operating_point import DEFAULT_PREVALENCE, OperatingPoint, Scale
from pipeline.screening.screener import SCALE_FILE
from pipeline.workspace import StrPath, Workspace


def retrain(
    *,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
    steps: Steps | None = None,
) -> pd.DataFrame:
    """Write `screening/all`, which `screen --model` takes, and return the sealed parts' figures.

    The calibration and its one threshold come from the unsealed parts, each scored by the model
    that was trained without its set. A rerun resumes.
    """
    workspace, steps = Workspace.at(artifacts), steps or Steps()
    images = cohort(Path(data_root), workspace.memo)
    home = own_folder(workspace.path / "screening")
    with locked(home):
        _check_same_job(home, digest(asdict(steps), images[["sha256", "label", "sealed"]].to_csv()))
        unsealed = images[~images["sealed"]]
        train_fold(unsealed, home / "all", steps)
        found = []
        for name in SETS:
            say(f"Training without {name}.")
            train_fold(unsealed[unsealed["set"] != name], home / f"without-{name}", steps)
            left_out = images[(images["set"] == name) & images["fair"]]
            found.append(
                validation.examined(left_out, Examiner.of(home / f"without-{name}"), workspace.memo)
            )
        left_out = pd.concat(found, ignore_index=True)

        rest = left_out[~left_out["sealed"] & (left_out["status"] == "ok")]
        calibration = Calibration.fit(*(rest[c].to_numpy() for c in ("score", "label", "set")))
        final = Examiner.of(home / "all")
        scale = Scale(calibration, final.key, DEFAULT_PREVALENCE)
        scale.save(home / "all" / SCALE_FILE)
        point = OperatingPoint.of(scale, None, None)

        sealed = validation.examined(
            images[images["sealed"] & images["fair"]], final, workspace.memo
        )
        figures = pd.concat(
            [
                validation.diagnosis(left_out[left_out["sealed"]], point).assign(model="left out"),
                validation.diagnosis(sealed, point).assign(model="all sets"),
            ]
        )
        outlines = pd.concat(
            [
                validation.outlines(left_out[left_out["sealed"]]).assign(model="left out"),
                validation.outlines(sealed).assign(model="all sets"),
            ]
        )
        write_csv(home / "diagnosis.csv", figures)
        write_csv(home / "outlines.csv", outlines)
        write_csv(home / "gradability.csv", validation.gradability(left_out))
        write_csv(home / "voters.csv", validation.voters(rest))
    return figures


def _check_same_job(home: Path, key: str) -> None:
    record = home / "job.json"
    if record.exists() and read_json(record, 1)["key"] != key:
        raise InputError(f"{home} was trained on other images or settings. Name other --artifacts.")
    write_json(record, {"format": 1, "key": key})
