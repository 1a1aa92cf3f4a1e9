"""Saved models: a plain scikit-learn estimator, and a JSON file that ties it to its extractors."""

import copy
import warnings
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from features.files import atomic, file_digest
from pipeline.comparison.model_metadata import ModelMetadata as ModelMetadata
from pipeline.comparison.model_metadata import Scores as Scores
from pipeline.comparison.saved_model import SavedModel as SavedModel
from pipeline.comparison.saved_model import probabilities
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath
from pipeline.core.records import write_record
from pipeline.extraction.runner import ExtractorRunner

LIBRARIES = (
    "glaucoma-pipeline", "numpy", "scikit-learn", "imbalanced-learn", "xgboost", "xgboost-cpu",
    "lightgbm", "joblib", "tensorflow", "keras", "openvino", "opencv-python-headless",
)  # fmt: skip


def library_versions() -> dict[str, str]:
    """Return the installed version of each library that bears on a model."""
    found = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def save_model(path: Path, estimator: Any, metadata: ModelMetadata) -> None:
    """Write an estimator to `path`, and its metadata beside it."""
    if len(metadata.extractors) > 1:
        # With names, scikit-learn itself refuses a table whose columns are in another order.
        estimator = copy.deepcopy(estimator)
        estimator[0][0].feature_names_in_ = np.array(metadata.columns, object)
    with atomic(path) as scratch:
        joblib.dump(estimator, scratch)
    checked = replace(metadata, sha256=file_digest(path), probe=_probe(estimator))
    write_record(path.with_suffix(".json"), checked)


def load_model(path: StrPath) -> SavedModel:
    """Open a model that `classify` saved, with its extractors.

    A joblib file runs code when it is loaded, so open only those that you trust.

    Parameters
    ----------
    path : str or Path
        The `.joblib` file. Its `.json` file must lie beside it.

    Returns
    -------
    SavedModel
        The model, whose `predict` takes photographs.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.load_model("artifacts/eyes/models/cdr-dle.joblib").estimator.n_features_in_
    9
    """
    path = Path(path)
    metadata = ModelMetadata.beside(path)
    refit = f"Rebuild it from its cached features with: glaucoma refit {path}"
    if file_digest(path) != metadata.sha256:
        raise InputError(f"{path} is damaged, or is not the file that its JSON describes. {refit}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the probe answers what version warnings only ask
            estimator = joblib.load(path)
            unchanged = np.allclose(_probe(estimator), metadata.probe, atol=1e-3)
    except Exception as error:  # unpickling can raise anything
        raise InputError(
            f"The installed libraries cannot read {path} ({error}). {refit}"
        ) from error
    if not unchanged:
        raise InputError(f"{path} gives other answers under the installed libraries. {refit}")
    runners = [ExtractorRunner.restore(one, metadata.homes(path)) for one in metadata.extractors]
    return SavedModel(estimator, runners, metadata)


def _probe(estimator: Any) -> list[float]:
    """Its answers on a few fixed vectors near the training rows."""
    scaler = estimator[0]["standardscaler"]
    waves = np.sin(np.outer(np.arange(4), np.arange(1, estimator.n_features_in_ + 1)))
    return probabilities(estimator, scaler.mean_ + waves * scaler.scale_).tolist()
