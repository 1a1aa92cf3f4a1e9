"""Scoring a model on labelled photographs, and recalibrating it on a site's own."""

from pathlib import Path

import numpy as np
import pandas as pd

from classifiers.calibration import Calibration
from classifiers.metrics import bootstrap, metrics, with_intervals
from pipeline import provenance
from pipeline.comparison.saved import read_about
from pipeline.data.sources import Labelling, open_source, tabulate
from pipeline.errors import InputError
from pipeline.images.inputs import gather
from pipeline.outputs import write_csv
from pipeline.progress import say
from pipeline.screening.operating_point import DEFAULT_PREVALENCE, Scale
from pipeline.screening.screener import Screener
from pipeline.workspace import StrPath, Workspace

LEAST_TO_CALIBRATE = 10  # judged images of each class


def evaluate(
    dataset: StrPath,
    model: StrPath | None = None,
    *,
    calibration: StrPath | None = None,
    labelling: Labelling | None = None,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Screen a labelled set with a saved model, or the built-in one, and score the result.

    Photographs that trained the model are left out. Returns one row of metrics.
    """
    screener = Screener.of(model=model, calibration=calibration)
    screened, home = _screened(
        screener, dataset, labelling, Path(data_root), Workspace.at(artifacts)
    )
    scores = pd.DataFrame([{"model": screener.about()["model"], **score_screening(screened)}])
    name = f"{Path(model).stem if model else 'built-in'}-{screener.examiner.key[:6]}"
    write_csv(home / "evaluations" / f"{name}.csv", scores)
    write_csv(home / "evaluations" / f"{name}-predictions.csv", screened)
    scores.attrs = {"folder": home / "evaluations"}
    return scores


def calibrate(
    dataset: StrPath,
    out: StrPath,
    model: StrPath | None = None,
    *,
    labelling: Labelling | None = None,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
) -> Scale:
    """Fit the probability and the threshold to a site's labelled photographs, for `screen`."""
    if Path(out).exists():
        raise InputError(f"{out} exists, and results may depend on it. Name a new file.")
    screener = Screener.of(model=model)
    screened = _screened(screener, dataset, labelling, Path(data_root), Workspace.at(artifacts))[0]
    judged = screened[screened["status"] == "ok"]
    counts = np.bincount(judged["label"], minlength=2)
    if counts.min() < LEAST_TO_CALIBRATE:
        raise InputError(
            f"Calibration needs {LEAST_TO_CALIBRATE} gradable images of each class, and has "
            f"{counts[1]} glaucoma and {counts[0]} normal."
        )
    fitted = Calibration.fit(judged["score"].to_numpy(), judged["label"].to_numpy())
    if fitted.slope <= 0:
        raise InputError("The model scores these glaucoma images no higher than the normal ones.")
    scale = Scale(fitted, screener.examiner.key, DEFAULT_PREVALENCE)
    scale.save(Path(out))
    return scale


def score_screening(screened: pd.DataFrame) -> dict[str, float]:
    """AUC over the judged images. In the other figures, an unjudged image is a miss."""
    y, groups = screened["label"].to_numpy(), screened["group"].to_numpy()
    judged = (screened["status"] == "ok").to_numpy()
    if len(set(y[judged])) < 2:
        raise InputError("Scoring needs gradable, independent images of both classes.")
    called = np.where(judged, screened["action"] == "refer", 1 - y).astype(float)
    decisions = with_intervals(metrics(y, called), bootstrap(y, called, groups))
    scored = y[judged], screened["score"].to_numpy()[judged]
    ranking = with_intervals(metrics(*scored), bootstrap(*scored, groups[judged]))
    by_rank = ("auc", "sensitivity_at_95_specificity")
    figures = {k: ranking[k] if k.startswith(by_rank) else v for k, v in decisions.items()}
    figures = {name: value for name, value in figures.items() if not name.startswith("brier")}
    return {"n_test": len(y), "n_ungradable": int((~judged).sum()), **figures}


def _screened(
    screener: Screener,
    dataset: StrPath,
    labelling: Labelling | None,
    data_root: Path,
    workspace: Workspace,
) -> tuple[pd.DataFrame, Path]:
    source = open_source(str(dataset), data_root, labelling)
    table = tabulate(source, workspace.memo)[0].assign(file=source.paths)
    table = table[table["label"].notna()]
    seen = pd.Series(provenance.seen(table["sketch"].tolist(), _trained_on(screener)), table.index)
    seen = seen.groupby(table["group"]).transform("any")
    if seen.all():
        raise InputError(f"Every labelled image of {source.name} helped to train this model.")
    if seen.any():
        say(f"Left out {seen.sum()} images that trained this model, or whose patient or copy did.")
    table = table[~seen]
    results = screener.examine(gather(table["file"]))
    labels = {"label": table["label"].to_numpy(int), "group": table["group"].to_numpy()}
    return results.assign(**labels), workspace.claim(source).path


def _trained_on(screener: Screener) -> list[str]:
    examiner = screener.examiner
    if examiner.model is None:
        return provenance.shipped_sketches(examiner.weights)
    about = read_about(examiner.model)
    return about["trained_on"] + provenance.sketches_behind(about["extractors"])
