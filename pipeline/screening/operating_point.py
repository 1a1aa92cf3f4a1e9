"""The probability's prevalence and the referral threshold, and what to expect of them."""

from dataclasses import asdict, dataclass
from pathlib import Path

from classifiers.calibration import Calibration
from pipeline.errors import InputError
from pipeline.outputs import read_json, write_json

FORMAT = 1
DEFAULT_PREVALENCE = 0.1


@dataclass(frozen=True)
class Scale:
    """A calibration, the model that it is for, and the prevalence to assume unless told."""

    calibration: Calibration
    model: str
    prevalence: float

    def save(self, path: Path) -> None:
        write_json(path, {"format": FORMAT, **asdict(self)})

    @classmethod
    def read(cls, path: Path) -> "Scale":
        content = read_json(path, FORMAT)
        if "calibration" not in content:
            raise InputError(f"{path} is not a file that `calibrate` wrote.")
        return cls(Calibration(**content["calibration"]), content["model"], content["prevalence"])


@dataclass(frozen=True)
class OperatingPoint:
    calibration: Calibration
    prevalence: float
    threshold: float  # on the score, so that the prevalence changes no referral

    @classmethod
    def of(
        cls, scale: Scale, specificity: float | None, prevalence: float | None
    ) -> "OperatingPoint":
        for name, value in ("specificity", specificity), ("prevalence", prevalence):
            if value is not None and not 0 < value < 1:
                raise InputError(
                    f"The {name} is a share between 0 and 1, such as 0.2; not {value}."
                )
        threshold = scale.calibration.threshold_for(specificity)
        return cls(scale.calibration, prevalence or scale.prevalence, threshold)

    def facts(self) -> dict[str, float]:
        sensitivity, specificity = self.calibration.rates(self.threshold)
        referred = self.prevalence * sensitivity + (1 - self.prevalence) * (1 - specificity)
        return {
            "prevalence": self.prevalence,
            "threshold": float(self.calibration.probability(self.threshold, self.prevalence)),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "referrals_per_1000": round(1000 * referred),
        }


def in_words(facts: dict[str, float]) -> str:
    return (
        f"Probabilities assume that {100 * facts['prevalence']:.3g}% of eyes have glaucoma. An eye "
        f"is referred above {100 * facts['threshold']:.3g}%. Expect sensitivity "
        f"{facts['sensitivity']:.2f}, specificity {facts['specificity']:.2f} and about "
        f"{facts['referrals_per_1000']} referrals per 1,000 gradable eyes."
    )
