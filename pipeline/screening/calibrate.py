"""`calibrate`: moving a model's probabilities and threshold towards a site's own labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from classifiers.calibration import PlattScaling
from classifiers.metrics import auc, proportion
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath
from pipeline.core.records import write_record
from pipeline.datasets.duplicates import perceptual_hash
from pipeline.datasets.scan import scan
from pipeline.datasets.sources import Labelling
from pipeline.datasets.splits import out_of_fold
from pipeline.screening.calibration import Calibration, LabelledScores
from pipeline.screening.labelled import Labelled, labelled_results
from pipeline.screening.settings import DEFAULT, Settings
from pipeline.storage.workspace import Workspace

MIN_IMAGES = 10  # gradable ones, of each class
FOLDS = 10


def calibrate(
    dataset: StrPath | None = None,
    out: StrPath = "site.json",
    model: StrPath | None = None,
    *,
    screening: StrPath | None = None,
    labelling: Labelling | None = None,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
) -> Calibration:
    """Fit the probability and the threshold to a site's labelled photographs, for `screen`.

    Both move from the model's own only as far as the evidence goes, so a few eyes do little harm.

    Parameters
    ----------
    dataset : str or Path, optional
        A labelled folder to screen.
    out : str or Path, default="site.json"
        The file to write, which must not exist.
    model : str or Path, optional
        As for `screen`.
    screening : str or Path, optional
        In place of `dataset`, a folder that `screen` wrote. No network runs.
    labelling : Labelling, optional
        Where the labels are, unless class folders hold them.
    data_root, artifacts : str or Path
        Where the public sets lie, and where results are cached.

    Returns
    -------
    Calibration
        What was written. Its `advice` says whether the site's own threshold is worth having.

    Examples
    --------
    >>> import pipeline
    >>> calibration = pipeline.calibrate("eyes", "site.json")
    >>> calibration.bundle, len(calibration.checksums)
    ('v2', 24)
    """
    if Path(out).exists():
        raise InputError(f"{out} exists, and results may depend on it. Name a new file.")
    settings = Settings(model=model, calibration=DEFAULT)
    found = labelled_results(
        dataset, screening, settings, labelling, Path(data_root), Workspace.at(artifacts)
    )
    rows = found.results[found.results["score"].notna()].reset_index(drop=True)
    score, y = rows["score"].to_numpy(), rows["label"].to_numpy()
    groups = pd.factorize(rows["group"])[0]
    counts = np.bincount(y, minlength=2)
    if counts.min() < MIN_IMAGES:
        raise InputError(
            f"Calibration needs {MIN_IMAGES} gradable images of each class, and has "
            f"{counts[1]} glaucoma and {counts[0]} normal."
        )
    if auc(y, score) <= 0.5:
        raise InputError("The model scores these glaucoma images no higher than the normal ones.")

    default = found.screener.point.calibration.calibration
    adapted = default.adapted(score, y, groups)
    referred = cross_validated_referrals(default, score, y, groups)
    calibration = replace(
        Calibration.of(found.screener.predictor, adapted),
        scores=LabelledScores(
            "the site's photographs", score.tolist(), y.tolist(), groups.tolist(), referred.tolist()
        ),
        checksums=rows["checksum"].tolist(),
        hashes=_hashes(rows, found),
        advice=_advice(default, adapted, score, y, groups),
    )
    write_record(Path(out), calibration)
    return calibration


def cross_validated_referrals(
    default: PlattScaling, score: np.ndarray, y: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return whether each image is referred, at a threshold set without its patient."""

    def referred(held_out: np.ndarray) -> np.ndarray:
        others = (values[~held_out] for values in (score, y, groups))
        return score[held_out] > default.adapted_threshold(*others)

    return out_of_fold(pd.DataFrame({"group": groups, "label": y}), FOLDS, 0, referred)


def _advice(
    default: PlattScaling,
    adapted: PlattScaling,
    score: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
) -> str:
    right = (score > default.threshold) == y
    sensitivity, specificity = (
        "{:.2f} ({:.2f}-{:.2f})".format(*proportion(right[y == c], groups[y == c])) for c in (1, 0)
    )
    had = f"Here the default threshold has sensitivity {sensitivity} and specificity {specificity}."
    if adapted.threshold == default.threshold:
        return (
            f"Keep the default: these photographs do not show that another threshold is better. "
            f"{had} This file keeps it, and adjusts the probabilities only."
        )
    way = "fewer" if adapted.threshold > default.threshold else "more"
    return f"The default threshold is off for this site, and this file refers {way} eyes. {had}"


def _hashes(rows: pd.DataFrame, found: Labelled) -> list[str]:
    files = [file for file in map(Path, rows["source"]) if file.is_file()]
    signatures = scan(files, found.image_cache.checksums(files), found.image_cache)[1]
    return [perceptual_hash(signature) for signature in signatures]
