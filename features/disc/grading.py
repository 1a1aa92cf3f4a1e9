"""What a bundle makes of an outlined disc."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cdr.geometry import Measurements, measure
from features.disc.segmentation import Location, Segmentation

# The cup's edge lies between the outlines at these probabilities.
CUP_LEVELS = (0.1, 0.9)
NO_FUNDUS = "it does not look like a fundus photograph"


@dataclass(frozen=True, kw_only=True)
class Grade:
    """A disc's score and measurements, and whether they may be used.

    Attributes
    ----------
    problem : str
        Why the disc is not gradable, and what to do about it. It is empty for a gradable one.
    votes : dict
        Each voter's share of the score, which is their sum.
    features : ndarray
        The deep features that the appearance's vote rests on.
    heat : ndarray
        The signs of glaucoma across the segmentation's window, where 1 is as hot as is shown.
    quality : float
        From 0 for a disc that is barely gradable to 1 for an excellent one.
    """

    problem: str
    measurements: Measurements
    votes: dict[str, float]
    features: np.ndarray
    heat: np.ndarray
    quality: float
    vcdr_uncertainty: float
    rim_uncertainty: float


Grader = Callable[[np.ndarray, Location, Segmentation], Grade]


def faintness(found: Segmentation) -> tuple[float, float]:
    """Return how far a faint edge of the cup leaves the ratio and the narrowest rim in doubt."""
    wide, narrow = (measure(found.mask_at(level)) for level in CUP_LEVELS)
    return abs(wide.vcdr - narrow.vcdr) / 2, abs(wide.rim_narrowest - narrow.rim_narrowest) / 2
