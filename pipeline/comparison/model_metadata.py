"""What is stored beside a saved model: how it was made, and what its folds showed."""

from dataclasses import dataclass, field
from pathlib import Path

from classifiers.names import Balance
from pipeline.core.errors import InputError
from pipeline.core.records import read_record
from pipeline.storage.identity import ExtractorIdentity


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
    columns : list of str
        The name of each feature, such as "cdr:vcdr". 0.2.0 did not store them.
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
    columns: list[str] = field(default_factory=list)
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
