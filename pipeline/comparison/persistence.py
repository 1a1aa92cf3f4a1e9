"""Saved models: a plain scikit-learn estimator, and a JSON file that ties it to its extractors."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from cdr.errors import MeasurementError
from classifiers.names import Balance
from features.files import atomic, file_digest
from pipeline.core.errors import InputError, UnreadableImageError
from pipeline.core.files import StrPath
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.core.records import read_record, write_record
from pipeline.extraction.runner import ExtractorRunner
from pipeline.images.inputs import Inputs, gather
from pipeline.images.reading import ImageSource
from pipeline.storage.identity import ExtractorIdentity

LIBRARIES = (
    "glaucoma-pipeline", "numpy", "scikit-learn", "imbalanced-learn", "xgboost", "xgboost-cpu",
    "lightgbm", "joblib", "tensorflow", "keras", "openvino", "opencv-python-headless",
)  # fmt: skip


@dataclass(frozen=True)
class Scores:
    """A model's probabilities for images that it was not fitted on, with their labels.

    `group` names each image's patient. It is empty in what 0.2.0 stored.
    """

    label: list[int]
    probability: list[float]
    group: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ModelMetadata:
    """The JSON file beside a saved model.

    Attributes
    ----------
    dataset_folder, run : str
        Where the model was written, which holds its features and any trained network.
    prevalence : float
        The share of glaucoma that the estimator's own probabilities assume: 0.5 after SMOTE.
    training_prevalence : float or None
        The share of glaucoma among the images that it was fitted on. 0.2.0 did not store it.
    out_of_fold : Scores or None
        One probability for each image outside the test split, from a fit without its patient.
        None if 0.2.0 saved the model, or if its extractor was trained on those images.
    trained_on : list of str
        The perceptual hash of each image that shaped it.
    sha256, probe
        The estimator's checksum, and its answers on a few fixed vectors.
    """

    features: str
    classifier: str
    balance: Balance
    seed: int
    tune: bool
    libraries: dict[str, str]
    extractors: list[ExtractorIdentity]
    dataset_folder: str
    run: str
    prevalence: float
    validation: Scores
    trained_on: list[str]
    training_prevalence: float | None = None
    out_of_fold: Scores | None = None
    sha256: str = ""
    probe: list[float] = field(default_factory=list)
    format: int = 1

    @classmethod
    def beside(cls, model: Path) -> "ModelMetadata":
        """Read the JSON file of the saved estimator at `model`."""
        for needed in (model, model.with_suffix(".json")):
            if not needed.is_file():
                raise InputError(f"There is no {needed}. A model is a .joblib and a .json file.")
        return read_record(model.with_suffix(".json"), cls)

    def homes(self, model: Path) -> list[Path]:
        """Return where the data set's folder may be: around the model, or where it was written."""
        return [*model.resolve().parents[:4], Path(self.dataset_folder)]


@dataclass(frozen=True)
class SavedModel:
    """A fitted estimator with the extractors that feed it, as `load_model` returns it.

    Attributes
    ----------
    estimator : sklearn.pipeline.Pipeline
        The classifier, from raw feature vectors to `predict_proba`.
    metadata : ModelMetadata
        How it was made.
    """

    estimator: Any
    runners: Sequence[ExtractorRunner]
    metadata: ModelMetadata

    def probability(self, source: ImageSource) -> float:
        """Score one image, or raise `MeasurementError` or `UnreadableImageError`."""
        vector = np.concatenate([runner.vector(source).values for runner in self.runners])
        return float(self.estimator.predict_proba(vector[None].astype(np.float32))[0, 1])

    def predict(self, images: Inputs) -> pd.DataFrame:
        """Score photographs through the model's own extractors, weights and preparation.

        It takes each picture for a fundus photograph; `screen(..., model=...)` checks that first.

        Parameters
        ----------
        images : path, array or a sequence of them
            Files, folders or RGB arrays.

        Returns
        -------
        DataFrame
            The `path`, `status`, `reason` and `probability` of each image.

        Examples
        --------
        >>> import pipeline
        >>> model = pipeline.load_model("artifacts/eyes/models/cdr-dle.joblib")
        >>> model.predict("photos")["status"].tolist()
        ['ok']
        """

        def predict_one(source: ImageSource) -> tuple[str, str, float]:
            try:
                return "ok", "", self.probability(source)
            except MeasurementError as error:
                return "ungradable", str(error), np.nan
            except UnreadableImageError as error:
                return "error", str(error), np.nan

        inputs = gather(images)
        rows = in_threads(predict_one, (one.source for one in inputs))
        columns = ["status", "reason", "probability"]
        table = pd.DataFrame(track(rows, "scoring", len(inputs)), columns=columns)
        table.insert(0, "path", [one.path for one in inputs])
        return table


def library_versions() -> dict[str, str]:
    """Return the installed version of each library that bears on a model."""
    found = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def save_model(path: Path, estimator: Any, metadata: ModelMetadata) -> None:
    """Write an estimator to `path`, and its metadata beside it."""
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
    scaler = estimator[0][-1]
    waves = np.sin(np.outer(np.arange(4), np.arange(1, estimator.n_features_in_ + 1)))
    vectors = (scaler.mean_ + waves * scaler.scale_).astype(np.float32)
    return estimator.predict_proba(vectors)[:, 1].tolist()
