"""From scores to probabilities and referrals, and what to expect of those."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import InputError
from pipeline.screening.calibration import Calibration, CameraRates, LabelledScores


@dataclass(frozen=True)
class Expectation:
    """An operating point as its users see it.

    Attributes
    ----------
    threshold : float
        The probability above which an eye is referred.
    sensitivity, specificity, referrals_per_1000
        None where there is no evidence for them.
    evidence : str
        Those rates in words, with what they rest on.
    """

    prevalence: float
    threshold: float
    sensitivity: float | None
    specificity: float | None
    referrals_per_1000: int | None
    evidence: str = ""

    def in_words(self) -> str:
        """Return it as a few sentences."""
        return (
            f"Probabilities assume that {100 * self.prevalence:.3g}% of eyes have glaucoma. An eye "
            f"is referred above {100 * self.threshold:.3g}%. {self.evidence}"
        ).strip()


@dataclass(frozen=True)
class OperatingPoint:
    """A prevalence and a threshold. That is on the score, so the prevalence changes no referral."""

    calibration: Calibration
    prevalence: float
    threshold: float

    @classmethod
    def of(cls, calibration: Calibration) -> "OperatingPoint":
        """Return a calibration's own operating point."""
        return cls(calibration, calibration.prevalence, calibration.calibration.threshold)

    def moved(
        self,
        *,
        specificity: float | None = None,
        sensitivity: float | None = None,
        prevalence: float | None = None,
    ) -> "OperatingPoint":
        """Return this point with whatever the user asks for."""
        asked = {"specificity": specificity, "sensitivity": sensitivity, "prevalence": prevalence}
        for name, value in asked.items():
            if value is not None and not 0 < value < 1:
                raise InputError(
                    f"The {name} is a share between 0 and 1, such as 0.2; not {value}."
                )
        if specificity and sensitivity:
            raise InputError("One threshold cannot set both the specificity and the sensitivity.")
        threshold = self.threshold
        if specificity or sensitivity:
            threshold = self.calibration.calibration.threshold_for(specificity, sensitivity)
        return OperatingPoint(self.calibration, prevalence or self.prevalence, threshold)

    def probability(self, score: np.ndarray | float) -> np.ndarray:
        """Return the probability of glaucoma for each score."""
        return self.calibration.calibration.probability(score, self.prevalence)

    def actions(self, score: np.ndarray) -> np.ndarray:
        """Return "refer", "routine" or "retake" for each score."""
        # A missing score satisfies neither comparison, so nothing ungradable can become routine.
        decided = [score > self.threshold, score <= self.threshold]
        return np.select(decided, ["refer", "routine"], "retake")

    def expectation(self) -> Expectation:
        """Return the rates to expect at this point, as far as there is evidence for any."""
        calibration, threshold = self.calibration, float(self.probability(self.threshold))
        if calibration.scores:
            sensitivity, specificity, words = self._measured_on(calibration.scores)
        elif calibration.cameras:
            sensitivity, specificity = calibration.calibration.rates(self.threshold)
            words = self._across(calibration.cameras, sensitivity, specificity)
        else:
            words = (
                "No sensitivity or specificity is promised, since none was measured with its "
                "counts. `evaluate` measures them on your own labelled photographs."
            )
            return Expectation(self.prevalence, threshold, None, None, None, words)
        share = self.prevalence * sensitivity + (1 - self.prevalence) * (1 - specificity)
        referrals = round(1000 * share)
        words += f" That would mean roughly {referrals} referrals per 1,000 gradable eyes."
        return Expectation(self.prevalence, threshold, sensitivity, specificity, referrals, words)

    @property
    def _is_default(self) -> bool:
        return self.threshold == self.calibration.calibration.threshold

    def _measured_on(self, scores: LabelledScores) -> tuple[float, float, str]:
        from classifiers.metrics import proportion  # slow to import, and seldom needed

        y, groups = np.array(scores.label), np.array(scores.group)
        referred = np.array(scores.score) > self.threshold
        if self._is_default:
            referred = np.array(scores.referred)
        rates = [proportion(referred[y == c] == c, groups[y == c]) for c in (1, 0)]
        texts = [
            "{:.2f} (95% interval {:.2f}-{:.2f}; ".format(*rate) + f"{np.sum(y == c)} images)"
            for rate, c in zip(rates, (1, 0), strict=True)
        ]
        how = "Cross-validated on" if self._is_default else "On the images that set it, from"
        words = f"{how} {scores.origin}, sensitivity was {texts[0]} and specificity {texts[1]}."
        return rates[0][0], rates[1][0], words

    def _across(self, cameras: list[CameraRates], sensitivity: float, specificity: float) -> str:
        def span(rates: list[float]) -> str:
            return f"{min(rates):.2f} to {max(rates):.2f}"

        where = "" if self._is_default else " at the default threshold"
        return (
            f"Cameras differ: on {len(cameras)} sets that were each left out of training "
            f"({sum(camera.images for camera in cameras):,} images), sensitivity{where} ran from "
            f"{span([camera.sensitivity for camera in cameras])} and specificity from "
            f"{span([camera.specificity for camera in cameras])}. Measure yours with `evaluate`. "
            f"On their other gradable images, pooled, this threshold had {sensitivity:.2f} and "
            f"{specificity:.2f}."
        )
