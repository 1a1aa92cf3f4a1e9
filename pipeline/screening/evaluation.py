"""`evaluate`: how a model does on labelled photographs, by image, by eye and by patient."""

from pathlib import Path

import numpy as np
import pandas as pd

from classifiers.metrics import summarise
from features.files import digest
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, write_csv
from pipeline.core.records import to_json
from pipeline.datasets.sources import Labelling
from pipeline.screening.calibration import Calibration
from pipeline.screening.labelled import labelled_results
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.results import COLUMNS, UNPAIRED
from pipeline.screening.screener import Screener
from pipeline.screening.settings import Settings
from pipeline.screening.visits import patients_table, visits_table
from pipeline.storage.workspace import Workspace

BY_RANK = ("auc", "sensitivity_at_95_specificity")


def evaluate(
    dataset: StrPath | None = None,
    model: StrPath | None = None,
    *,
    screening: StrPath | None = None,
    calibration: StrPath | None = None,
    specificity: float | None = None,
    sensitivity: float | None = None,
    labelling: Labelling | None = None,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Score a model's decisions against labels.

    Photographs that trained the model or set the calibration are left out, and so are their
    patients' others. The AUC is over what could be graded; in the rates, a retake is a miss.

    Parameters
    ----------
    dataset : str or Path, optional
        A public set's name, or a labelled folder, to screen.
    model : str or Path, optional
        As for `screen`.
    screening : str or Path, optional
        In place of `dataset`, a folder that `screen` wrote. Its scores and its operating point are
        used, and no network runs.
    calibration : str or Path, optional
        A file that `calibrate` wrote.
    specificity, sensitivity : float, optional
        Set the threshold for one of these rates, as for `screen`.
    labelling : Labelling, optional
        Where the labels are, unless class folders hold them.
    data_root, artifacts : str or Path
        Where the public sets lie, and where the outputs for a `dataset` go.

    Returns
    -------
    DataFrame
        A row of metrics with 95% intervals for the `level` "image" and, where patients are known,
        for "eye" and "patient" too.

    Examples
    --------
    >>> import pipeline
    >>> _ = pipeline.screen("eyes", out="results")
    >>> labelling = pipeline.Labelling(sheet="labels.csv")
    >>> pipeline.evaluate(screening="results", labelling=labelling)[["level", "n_test"]]
       level  n_test
    0  image      24
    """
    settings = Settings(
        model=model, calibration=calibration, specificity=specificity, sensitivity=sensitivity
    )
    found = labelled_results(
        dataset, screening, settings, labelling, Path(data_root), Workspace.at(artifacts)
    )
    used, results = found.screener.metadata(), found.results
    levels = {"image": results}
    is_paired = results["recognised_by"] != UNPAIRED
    if is_paired.any():
        levels |= {"eye": _eyes(results), "patient": _patients(results)}
    scores = pd.DataFrame(
        {"model": used.model, "bundle": used.bundle, "level": level} | score_screening(rows)
        for level, rows in levels.items()
        if level == "image" or _has_both_classes(rows)
    )
    home, name = found.home / "evaluations", _file_name(found.screener)
    write_csv(home / f"{name}.csv", scores)
    write_csv(home / f"{name}-predictions.csv", results)
    scores.attrs = {
        "folder": home,
        "threshold": used.operating_point.threshold,
        "without_patient": int((~is_paired).sum()),
    }
    return scores


def score_screening(screened: pd.DataFrame) -> dict[str, float]:
    """Return the AUC over the gradable rows, and rates in which any other row is a miss."""
    if not _has_both_classes(screened):
        raise InputError("Scoring needs gradable, independent images of both classes.")
    y, groups = screened["label"].to_numpy(), screened["group"].to_numpy()
    gradable = (screened["action"] != "retake").to_numpy()
    predicted = np.where(gradable, screened["action"] == "refer", 1 - y).astype(float)
    rates = summarise(y, predicted, groups)
    ranking = summarise(y[gradable], screened["score"].to_numpy()[gradable], groups[gradable])
    counts = {"n_test": len(y), "n_glaucoma": int(y.sum()), "n_ungradable": int((~gradable).sum())}
    return counts | {
        name: ranking[name] if name.startswith(BY_RANK) else value
        for name, value in rates.items()
        if not name.startswith("brier")
    }


def _has_both_classes(rows: pd.DataFrame) -> bool:
    return rows["label"][rows["action"] != "retake"].nunique() == 2


def _eyes(results: pd.DataFrame) -> pd.DataFrame:
    """Each eye at each visit. Photographs of an unknown side count as an eye each."""
    side = results["eye"].where(results["eye"] != "", results["path"])
    eyes = results.assign(patient=results["patient"] + "\n" + side)
    return _labelled(visits_table(eyes[COLUMNS]), eyes)


def _patients(results: pd.DataFrame) -> pd.DataFrame:
    """Each patient's latest visit, which has glaucoma if either eye has."""
    rows = results[COLUMNS]
    return _labelled(patients_table(visits_table(rows), rows), results)


def _labelled(visits: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    truth = results.groupby(["patient", "visit"]).agg({"label": "max", "group": "first"})
    return visits.join(truth, on=["patient", "visit"]).assign(score=visits["highest_probability"])


def _file_name(screener: Screener) -> str:
    """Each model and operating point has a name of its own, so none overwrites another."""
    predictor, point = screener.predictor, screener.point
    name = f"{Path(screener.metadata().model).stem}-{predictor.score_key[:6]}"
    is_default = point == OperatingPoint.of(Calibration.default_for(predictor))
    return name if is_default else f"{name}-at-{digest(to_json(point))[:6]}"
