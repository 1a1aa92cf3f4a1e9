"""From scores to probabilities at a stated prevalence, and from probabilities to referrals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

EDGE = 1e-6


def logit(probability: np.ndarray | float) -> np.ndarray:
    inside = np.clip(probability, EDGE, 1 - EDGE)
    return np.log(inside / (1 - inside))


def even_weights(y: np.ndarray, sites: np.ndarray | None = None) -> np.ndarray:
    """Weights under which each site has both classes equally, so no site predicts the label.

    A site counts by the root of its size: small ones are heard, but are not trusted as much.
    """
    site = np.unique(np.zeros(len(y)) if sites is None else sites, return_inverse=True)[1]
    cell = 2 * site + y
    weights = np.sqrt(np.bincount(site))[site] / np.bincount(cell)[cell]
    return weights / weights.mean()


@dataclass(frozen=True)
class PlattScaling:
    """Platt's scaling of a score, and how that score fell on eyes that it was not trained on.

    `normal` and `glaucoma` are the score's percentiles 0 to 100 in each class.
    """

    slope: float
    intercept: float
    normal: tuple[float, ...]
    glaucoma: tuple[float, ...]
    threshold: float

    @classmethod
    def fit(
        cls, score: np.ndarray, y: np.ndarray, sites: np.ndarray | None = None
    ) -> "PlattScaling":
        """The default threshold is the one at which sensitivity equals specificity."""
        from sklearn.linear_model import LogisticRegression

        weights = even_weights(y, sites)
        platt = LogisticRegression(C=1).fit(score[:, None], y, weights)
        normal, glaucoma = (
            np.percentile(score[y == c], range(101), weights=weights[y == c], method="inverted_cdf")
            for c in (0, 1)
        )
        even = np.abs(normal - glaucoma[::-1]).argmin()
        threshold = (normal[even] + glaucoma[::-1][even]) / 2
        return cls(
            float(platt.coef_[0, 0]), float(platt.intercept_[0]),
            tuple(normal.tolist()), tuple(glaucoma.tolist()), float(threshold),
        )  # fmt: skip

    def probability(self, score: np.ndarray | float, prevalence: float) -> np.ndarray:
        return expit(self.slope * score + self.intercept + logit(prevalence))

    def threshold_for(self, specificity: float | None) -> float:
        if specificity is None:
            return self.threshold
        return float(np.interp(100 * specificity, range(101), self.normal))

    def rates(self, threshold: float) -> tuple[float, float]:
        """The sensitivity and specificity to expect at `threshold`."""
        shares = np.linspace(0, 1, 101)
        missed, cleared = (np.interp(threshold, c, shares) for c in (self.glaucoma, self.normal))
        return float(1 - missed), float(cleared)
