"""From scores to probabilities and referrals, and what to expect of those."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from classifiers.calibration import PlattScaling, logit
from features.disc.bundle import CALIBRATION, FIRST_BUNDLE, Bundle
from pipeline.core.errors import InputError
from pipeline.core.records import read_record
from pipeline.screening.predictor import Predictor

DEFAULT_PREVALENCE = 0.1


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
        The bundle whose score it is for, or None for a saved model's.
    """

    calibration: PlattScaling
    model: str
    prevalence: float
    bundle: str | None = FIRST_BUNDLE
    format: int = 1

    @classmethod
    def of(
        cls, predictor: Predictor, scaling: PlattScaling, prevalence: float = DEFAULT_PREVALENCE
    ) -> "Calibration":
        """Tie `scaling` to what computes `predictor`'s score."""
        bundle = None if predictor.model else predictor.bundle.name
        return cls(scaling, predictor.score_key, prevalence, bundle)

    @classmethod
    def default_for(cls, predictor: Predictor) -> "Calibration":
        """Return the calibration that comes with a bundle or a saved model."""
        if predictor.model is None:
            path = predictor.bundle.folder / CALIBRATION
            return read_record(path, cls).checked(predictor, path)
        from pipeline.comparison.persistence import ModelMetadata

        # A saved model keeps its own probabilities, and refers above one half.
        metadata = ModelMetadata.beside(predictor.model)
        scores, y = logit(np.array(metadata.validation.probability)), metadata.validation.label
        own = replace(
            PlattScaling.fit(scores, np.array(y)),
            slope=1.0, intercept=-float(logit(metadata.prevalence)), threshold=0.0,
        )  # fmt: skip
        return cls.of(predictor, own, metadata.prevalence)

    def checked(self, predictor: Predictor, origin: Path) -> "Calibration":
        """Return this calibration, or raise `InputError` if it is for another score."""
        key = predictor.score_key
        if predictor.model and self.bundle:  # 0.2.0 mixed its bundle into a saved model's key
            key = Bundle.open(FIRST_BUNDLE).score_key(key)
        if self.model != key:
            raise InputError(f"{origin} is for another model. Run `calibrate` again.")
        return self


@dataclass(frozen=True)
class Expectation:
    """An operating point as its users see it. `threshold` is a probability."""

    prevalence: float
    threshold: float
    sensitivity: float
    specificity: float
    referrals_per_1000: int

    def in_words(self) -> str:
        """Return it as a few sentences."""
        return (
            f"Probabilities assume that {100 * self.prevalence:.3g}% of eyes have glaucoma. An eye "
            f"is referred above {100 * self.threshold:.3g}%. Expect sensitivity "
            f"{self.sensitivity:.2f}, specificity {self.specificity:.2f} and about "
            f"{self.referrals_per_1000} referrals per 1,000 gradable eyes."
        )


@dataclass(frozen=True)
class OperatingPoint:
    """A prevalence and a threshold. That is on the score, so the prevalence changes no referral."""

    scaling: PlattScaling
    prevalence: float
    threshold: float

    @classmethod
    def of(
        cls,
        calibration: Calibration,
        specificity: float | None = None,
        prevalence: float | None = None,
    ) -> "OperatingPoint":
        """Return the calibration's own operating point, with whatever the user asks for."""
        for name, value in ("specificity", specificity), ("prevalence", prevalence):
            if value is not None and not 0 < value < 1:
                raise InputError(
                    f"The {name} is a share between 0 and 1, such as 0.2; not {value}."
                )
        scaling = calibration.calibration
        threshold = scaling.threshold_for(specificity)
        return cls(scaling, prevalence or calibration.prevalence, threshold)

    def probability(self, score: np.ndarray | float) -> np.ndarray:
        """Return the probability of glaucoma for each score."""
        return self.scaling.probability(score, self.prevalence)

    def actions(self, score: np.ndarray) -> np.ndarray:
        """Return "refer", "routine" or "retake" for each score."""
        # A missing score satisfies neither comparison, so nothing ungradable can become routine.
        decided = [score > self.threshold, score <= self.threshold]
        return np.select(decided, ["refer", "routine"], "retake")

    def expectation(self) -> Expectation:
        """Return the rates to expect at this point."""
        sensitivity, specificity = self.scaling.rates(self.threshold)
        referred = self.prevalence * sensitivity + (1 - self.prevalence) * (1 - specificity)
        threshold = float(self.probability(self.threshold))
        return Expectation(
            self.prevalence, threshold, sensitivity, specificity, round(1000 * referred)
        )
