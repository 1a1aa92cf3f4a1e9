"""One photograph as `templates/card.html` shows it, in the gallery, on the page and in print."""

from dataclasses import asdict, dataclass
from typing import Any

from pipeline.screening.pictures import Outlines
from pipeline.screening.reviews import Review
from pipeline.screening.visits import ACTION_OF_VERDICT


@dataclass(frozen=True)
class Card:
    """The model's row for a photograph, with what graders made of it.

    Attributes
    ----------
    row : int
        Its position among the screening's results.
    result : dict
        That row, and whether the shot is `poor` beside a better one.
    outlines : Outlines or None
        A grader's if there are any, or else the model's.
    threshold : float
        The probability above which the model refers.
    twins : list of str
        The paths of the other rows that hold the very same file, and so share its review.
    """

    row: int
    result: dict[str, Any]
    review: Review
    outlines: Outlines | None
    threshold: float
    twins: list[str]

    @property
    def title(self) -> str:
        """Which eye it is."""
        if self.result["eye"]:
            return f"{self.result['eye'].capitalize()} eye"
        return "Side unknown" if self.result["id"] else "Unreadable file"

    @property
    def is_scored(self) -> bool:
        """Whether the model could grade it."""
        return self.result["status"] == "ok"

    @property
    def chance(self) -> str:
        """The model's probability, in a form that never hides its side of the threshold."""
        return chance(self.result["probability"], self.result["action"], self.threshold)

    @property
    def is_overruled(self) -> bool:
        """Whether graders have decided otherwise than the model."""
        verdict = self.review.verdict
        return bool(verdict) and ACTION_OF_VERDICT[verdict] != self.result["action"]

    @property
    def measured(self) -> dict[str, float]:
        """The measurements of the outlines that stand. Only the model's have an uncertainty."""
        if correction := self.review.correction:
            return asdict(correction.measurements)
        return self.result if self.is_scored else {}

    def points(self, part: str) -> str:
        """Return the outline of the "disc" or the "cup", as SVG spells it."""
        return " ".join([f"{x},{y}" for x, y in getattr(self.outlines, part)])


def chance(probability: float, action: str, threshold: float) -> str:
    """Round a probability, unless an eye on the threshold's other side could then read the same."""
    if percent(probability) != percent(threshold):
        return percent(probability)
    return f"just {'over' if action == 'refer' else 'under'} {100 * threshold:.3g}%"


def percent(share: float) -> str:
    """Return a share to two figures, and never as a certainty."""
    if not 0.0001 <= share < 0.995:
        return "under 0.01%" if share < 0.5 else "over 99%"
    return f"{100 * share:.2g}%"
