"""Scoring a model on labelled photographs, and recalibrating it on a site's own."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from classifiers.calibration import PlattScaling
from classifiers.metrics import bootstrap, metrics, with_intervals
from pipeline.comparison.persistence import ModelMetadata
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, write_csv
from pipeline.core.records import write_record
from pipeline.datasets.duplicates import is_among
from pipeline.datasets.manifest import tabulate
from pipeline.datasets.sources import Labelling, open_dataset
from pipeline.images.inputs import gather
from pipeline.screening.operating_point import Calibration
from pipeline.screening.predictor import Predictor
from pipeline.screening.screener import Screener
from pipeline.storage.identity import training_hashes
from pipeline.storage.workspace import Workspace

log = logging.getLogger(__name__)

MIN_TO_CALIBRATE = 10  # judged images of each class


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
    used = screener.metadata()
    scores = pd.DataFrame(
        [{"model": used.model, "bundle": used.bundle} | score_screening(screened)]
    )
    name = f"{Path(model).stem if model else 'built-in'}-{used.key[:6]}"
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
) -> Calibration:
    """Fit the probability and the threshold to a site's labelled photographs, for `screen`."""
    if Path(out).exists():
        raise InputError(f"{out} exists, and results may depend on it. Name a new file.")
    screener = Screener.of(model=model)
    screened = _screened(screener, dataset, labelling, Path(data_root), Workspace.at(artifacts))[0]
    gradable = screened[screened["status"] == "ok"]
    counts = np.bincount(gradable["label"], minlength=2)
    if counts.min() < MIN_TO_CALIBRATE:
        raise InputError(
            f"Calibration needs {MIN_TO_CALIBRATE} gradable images of each class, and has "
            f"{counts[1]} glaucoma and {counts[0]} normal."
        )
    fitted = PlattScaling.fit(gradable["score"].to_numpy(), gradable["label"].to_numpy())
    if fitted.slope <= 0:
        raise InputError("The model scores these glaucoma images no higher than the normal ones.")
    calibration = Calibration.of(screener.predictor, fitted)
    write_record(Path(out), calibration)
    return calibration


def score_screening(screened: pd.DataFrame) -> dict[str, float]:
    """AUC over the judged images. In the other figures, an unjudged image is a miss."""
    y, groups = screened["label"].to_numpy(), screened["group"].to_numpy()
    gradable = (screened["status"] == "ok").to_numpy()
    if len(set(y[gradable])) < 2:
        raise InputError("Scoring needs gradable, independent images of both classes.")
    predicted = np.where(gradable, screened["action"] == "refer", 1 - y).astype(float)
    decisions = with_intervals(metrics(y, predicted), bootstrap(y, predicted, groups))
    scored = y[gradable], screened["score"].to_numpy()[gradable]
    ranking = with_intervals(metrics(*scored), bootstrap(*scored, groups[gradable]))
    by_rank = ("auc", "sensitivity_at_95_specificity")
    figures = {k: ranking[k] if k.startswith(by_rank) else v for k, v in decisions.items()}
    figures = {name: value for name, value in figures.items() if not name.startswith("brier")}
    return {"n_test": len(y), "n_ungradable": int((~gradable).sum()), **figures}


def _screened(
    screener: Screener,
    dataset: StrPath,
    labelling: Labelling | None,
    data_root: Path,
    workspace: Workspace,
) -> tuple[pd.DataFrame, Path]:
    source = open_dataset(str(dataset), data_root, labelling)
    table = tabulate(source, workspace.image_cache)[0].assign(file=source.paths)
    table = table[table["label"].notna()]
    seen = pd.Series(
        is_among(table["sketch"].tolist(), _trained_on(screener.predictor)), table.index
    )
    seen = seen.groupby(table["group"]).transform("any")
    if seen.all():
        raise InputError(f"Every labelled image of {source.name} helped to train this model.")
    if seen.any():
        log.warning(
            f"Left out {seen.sum()} images that trained this model, or whose patient or copy did."
        )
    table = table[~seen]
    results = screener.predict(gather(table["file"]))
    labels = {"label": table["label"].to_numpy(int), "group": table["group"].to_numpy()}
    return results.assign(**labels), source.folder_in(workspace).path


def _trained_on(predictor: Predictor) -> list[str]:
    if predictor.model is None:
        return predictor.bundle.training_hashes()
    metadata = ModelMetadata.beside(predictor.model)
    return metadata.trained_on + training_hashes(metadata.extractors)
