"""What ties a model's scores to probabilities, with the evidence for the rates that it promises."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from classifiers.calibration import PlattScaling, logit
from features.disc.bundle import CALIBRATION, FIRST_BUNDLE, Bundle
from pipeline.core.errors import InputError
from pipeline.core.records import read_record
from pipeline.screening.predictor import Predictor

DEFAULT_PREVALENCE = 0.1


@dataclass(frozen=True)
class CameraRates:
    """How a bundle's recipe did at its default threshold, on a set that it was trained without."""

    name: str
    images: int
    sensitivity: float
    specificity: float


@dataclass(frozen=True)
class LabelledScores:
    """Scores of photographs that did not train the model.

    Attributes
    ----------
    origin : str
        Where they come from, as a message names it.
    group : list of int
        A number for each patient.
    referred : list of bool
        Each one's action at the default threshold, as set without its own fold.
    """

    origin: str
    score: list[float]
    label: list[int]
    group: list[int]
    referred: list[bool]


@dataclass(frozen=True)
class Calibration:
    """How one model's scores turn into probabilities. `calibrate` writes it, and so does `retrain`.

    Attributes
    ----------
    calibration : PlattScaling
        The scaling, the default threshold, and how the scores fell in each class.
    model : str
        The `score_key` of the predictor that it is for.
    prevalence : float
        The share of eyes with glaucoma to assume, unless told another.
    bundle : str or None
        The bundle whose score it is for, or None for a saved model's and a bundle's own.
    cameras, scores
        The evidence for its rates: a bundle has the first, and a site or a saved model the second.
    checksums, hashes : list of str
        The start of the SHA-256, and the perceptual hash, of each photograph that it was fitted to.
    advice : str
        Whether a site's own threshold is worth having.
    """

    calibration: PlattScaling
    model: str
    prevalence: float = DEFAULT_PREVALENCE
    bundle: str | None = FIRST_BUNDLE
    cameras: list[CameraRates] = field(default_factory=list)
    scores: LabelledScores | None = None
    checksums: list[str] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)
    advice: str = ""
    format: int = 1

    @classmethod
    def of(cls, predictor: Predictor, scaling: PlattScaling) -> "Calibration":
        """Tie `scaling` to what computes `predictor`'s score."""
        bundle = None if predictor.model else predictor.bundle.name
        return cls(scaling, predictor.score_key, bundle=bundle)

    @classmethod
    def default_for(cls, predictor: Predictor) -> "Calibration":
        """Return the calibration that comes with a bundle or a saved model."""
        if predictor.model is None:
            path = predictor.bundle.folder / CALIBRATION
            return read_record(path, cls).checked(predictor, path)
        from pipeline.comparison.persistence import ModelMetadata

        # A saved model keeps its own probabilities, and refers above one half.
        metadata = ModelMetadata.beside(predictor.model)
        known = metadata.out_of_fold or metadata.validation
        score, y = logit(np.array(known.probability)), np.array(known.label)
        own = replace(
            PlattScaling.fit(score, y),
            slope=1.0, intercept=-float(logit(metadata.prevalence)), threshold=0.0,
        )  # fmt: skip
        scores = None
        if metadata.out_of_fold:
            groups = np.unique(known.group, return_inverse=True)[1].tolist()
            origin = "the model's own data set"
            scores = LabelledScores(
                origin, score.tolist(), known.label, groups, (score > 0).tolist()
            )
        prevalence = metadata.training_prevalence or metadata.prevalence
        return replace(cls.of(predictor, own), prevalence=prevalence, scores=scores)

    def checked(self, predictor: Predictor, origin: Path) -> "Calibration":
        """Return this calibration, or raise `InputError` if it is for another score."""
        if not names_score(self.model, predictor):
            raise InputError(f"{origin} is for another model. Run `calibrate` again.")
        return self


def names_score(key: str, predictor: Predictor) -> bool:
    """Tell whether a stored key is that of `predictor`'s score."""
    if key == predictor.score_key or not predictor.model:
        return key == predictor.score_key
    # 0.2.0 mixed its bundle into a saved model's key.
    return key == Bundle.open(FIRST_BUNDLE).score_key(predictor.score_key)
