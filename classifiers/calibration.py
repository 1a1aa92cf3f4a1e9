"""From scores to probabilities at a stated prevalence, and from probabilities to referrals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

EDGE = 1e-6
PERCENTILES = np.arange(101)
# How `adapted` weighs a site's evidence against the default: the spread of slope and intercept
# between sites, the number of eyes that the default's percentiles count for, and the standard
# errors by which a site's threshold must differ before it moves the default's at all.
PRIOR_SPREAD = 1.0
PRIOR_EYES = 20
DOUBT = 2.0


def logit(probability: np.ndarray | float) -> np.ndarray:
    """Return the log-odds, which stay finite at 0 and 1."""
    inside = np.clip(probability, EDGE, 1 - EDGE)
    return np.log(inside / (1 - inside))


def even_weights(y: np.ndarray, sites: np.ndarray | None = None) -> np.ndarray:
    """Return weights under which each site has both classes equally, so none predicts the label.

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
        """Fit from nothing. The threshold is the one at which sensitivity equals specificity."""
        from sklearn.linear_model import LogisticRegression

        weights = even_weights(y, sites)
        platt = LogisticRegression(C=1).fit(score[:, None], y, weights)
        normal, glaucoma = (
            np.percentile(
                score[y == c], PERCENTILES, weights=weights[y == c], method="inverted_cdf"
            )
            for c in (0, 1)
        )
        even = np.abs(normal - glaucoma[::-1]).argmin()
        threshold = (normal[even] + glaucoma[::-1][even]) / 2
        return cls(
            float(platt.coef_[0, 0]), float(platt.intercept_[0]),
            tuple(normal.tolist()), tuple(glaucoma.tolist()), float(threshold),
        )  # fmt: skip

    def adapted(self, score: np.ndarray, y: np.ndarray, groups: np.ndarray) -> "PlattScaling":
        """Move this scaling towards a site's labelled scores, as far as their evidence goes."""
        from scipy.optimize import minimize

        prior, weights = np.array([self.slope, self.intercept]), even_weights(y)
        # Photographs of one patient repeat each other, and the smaller class sets the evidence.
        patients = [len(set(groups[y == c])) for c in (0, 1)]
        weights *= 4 / np.sum(1 / np.array(patients)) / len(y)

        def cost(line: np.ndarray) -> float:
            fit = -weights @ log_expit((line[0] * score + line[1]) * (2 * y - 1))
            return float(fit + np.sum((line - prior) ** 2) / (2 * PRIOR_SPREAD**2))

        def blended(default: tuple[float, ...], c: int) -> tuple[float, ...]:
            own, share = np.percentile(score[y == c], PERCENTILES), patients[c]
            shifted = np.array(default) + np.median(own) - np.median(default)
            return tuple(np.average([own, shifted], 0, [share, PRIOR_EYES]).tolist())

        slope, intercept = minimize(cost, prior).x.tolist()
        normal, glaucoma = blended(self.normal, 0), blended(self.glaucoma, 1)
        threshold = self.adapted_threshold(score, y, groups)
        return PlattScaling(slope, intercept, normal, glaucoma, threshold)

    def adapted_threshold(self, score: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
        """Return the site's own threshold, shrunk towards this one as James and Stein would.

        The site's own lies midway between the classes' means. That is far steadier on a few eyes
        than the point at which their rates happen to cross.
        """
        middle = variance = 0.0
        for c in (0, 1):
            values, patient = score[y == c], np.unique(groups[y == c], return_inverse=True)[1]
            residuals = np.bincount(patient, values - values.mean())
            if (count := len(residuals)) < 2:
                return self.threshold
            middle += float(values.mean()) / 2
            variance += float(residuals @ residuals) * count / (count - 1) / (2 * len(values)) ** 2
        gap = middle - self.threshold
        return float(self.threshold + gap * max(0, 1 - DOUBT**2 * variance / (gap**2 + EDGE)))

    def probability(self, score: np.ndarray | float, prevalence: float) -> np.ndarray:
        """Return the probability of glaucoma where this share of eyes has it."""
        return expit(self.slope * score + self.intercept + logit(prevalence))

    def threshold_for(
        self, specificity: float | None = None, sensitivity: float | None = None
    ) -> float:
        """Return the threshold that gives one of these rates, or else the default one."""
        if specificity is not None:
            return float(np.interp(100 * specificity, PERCENTILES, self.normal))
        if sensitivity is not None:
            return float(np.interp(100 * (1 - sensitivity), PERCENTILES, self.glaucoma))
        return self.threshold

    def rates(self, threshold: float) -> tuple[float, float]:
        """Return the sensitivity and specificity that `threshold` had on the fitted scores."""
        missed, cleared = (
            np.interp(threshold, c, PERCENTILES / 100) for c in (self.glaucoma, self.normal)
        )
        return float(1 - missed), float(cleared)
