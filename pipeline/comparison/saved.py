"""Saved models: a plain scikit-learn estimator, and a JSON file that ties it to its extractor."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from cdr.errors import MeasurementError
from features.storage import atomic, file_digest
from pipeline.errors import InputError, UnreadableImageError
from pipeline.images.inputs import Inputs, gather
from pipeline.images.reading import Source
from pipeline.outputs import read_json, write_json
from pipeline.progress import track
from pipeline.vectors import Vectoriser, values_of
from pipeline.workers import in_threads
from pipeline.workspace import StrPath

FORMAT = 1
LIBRARIES = (
    "glaucoma-pipeline", "numpy", "scikit-learn", "imbalanced-learn", "xgboost", "xgboost-cpu",
    "lightgbm", "joblib", "tensorflow", "keras", "openvino", "opencv-python-headless",
)  # fmt: skip


def library_versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


def save_model(path: Path, estimator: Any, about: dict[str, Any]) -> None:
    with atomic(path) as scratch:
        joblib.dump(estimator, scratch)
    checks = {"sha256": file_digest(path), "probe": _probe(estimator)}
    write_json(path.with_suffix(".json"), about | {"format": FORMAT} | checks)


def read_about(path: Path) -> dict[str, Any]:
    for needed in (path, path.with_suffix(".json")):
        if not needed.is_file():
            raise InputError(f"There is no {needed}. A model is a .joblib and a .json file.")
    return read_json(path.with_suffix(".json"), FORMAT)


def homes(path: Path, about: dict[str, Any]) -> list[Path]:
    """Where the model's data set folder may be: around the model, or where it was written."""
    return [*path.resolve().parents[:4], Path(about["dataset_folder"])]


@dataclass(frozen=True)
class SavedModel:
    """A fitted estimator with the extractors that feed it."""

    estimator: Any
    vectorisers: Sequence[Vectoriser]
    about: dict[str, Any]

    def probability(self, source: Source) -> float:
        """Raises `MeasurementError` or `UnreadableImageError` for an image it cannot judge."""
        rows = [vectoriser(source) for vectoriser in self.vectorisers]
        for row in rows:
            if "reason" in row.facts:
                raise MeasurementError(row.facts["reason"])
        vector = np.concatenate([values_of(row) for row in rows])
        return float(self.estimator.predict_proba(vector[None])[0, 1])

    def predict(self, images: Inputs) -> pd.DataFrame:
        """`path`, `status`, `reason` and `probability` for files, folders or RGB arrays.

        It takes each picture for a fundus photograph; `screen(..., model=...)` checks that first.
        """

        def judge(source: Source) -> tuple[str, str, float]:
            try:
                return "ok", "", self.probability(source)
            except MeasurementError as error:
                return "ungradable", str(error), np.nan
            except UnreadableImageError as error:
                return "error", str(error), np.nan

        inputs = gather(images)
        rows = track(in_threads(judge, (one.source for one in inputs)), "scoring", len(inputs))
        table = pd.DataFrame(rows, columns=["status", "reason", "probability"])
        table.insert(0, "path", [one.path for one in inputs])
        return table


def load_model(path: StrPath) -> SavedModel:
    """Open a model that `classify` saved. A joblib file runs code: open only those you trust."""
    path = Path(path)
    about = read_about(path)
    refit = f"Rebuild it from its cached features with: glaucoma refit {path}"
    if file_digest(path) != about["sha256"]:
        raise InputError(f"{path} is damaged, or is not the file that its JSON describes. {refit}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the probe answers what version warnings only ask
            estimator = joblib.load(path)
            unchanged = np.allclose(_probe(estimator), about["probe"], atol=1e-3)
    except Exception as error:  # unpickling can raise anything
        raise InputError(
            f"The installed libraries cannot read {path} ({error}). {refit}"
        ) from error
    if not unchanged:
        raise InputError(f"{path} gives other answers under the installed libraries. {refit}")
    places = homes(path, about)
    return SavedModel(
        estimator, [Vectoriser.from_record(r, places) for r in about["extractors"]], about
    )


def _probe(estimator: Any) -> list[float]:
    """Its answers on a few fixed vectors near the training rows."""
    scaler = estimator[0][-1]
    waves = np.sin(np.outer(np.arange(4), np.arange(1, estimator.n_features_in_ + 1)))
    vectors = (scaler.mean_ + waves * scaler.scale_).astype(np.float32)
    return estimator.predict_proba(vectors)[:, 1].tolist()
