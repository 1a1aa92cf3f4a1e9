"""95% intervals that hold on small samples, at 0 and 1, and where a patient has several images.

Resampling cannot give them: every resample of six correct answers is correct.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import betaincinv, ndtri

TAIL = 0.025
Z = float(ndtri(1 - TAIL))
DRAWS = 4000

Estimate = tuple[float, float, float]  # a value, and the ends of its interval
UNKNOWN: Estimate = (np.nan, np.nan, np.nan)


def effective_size(groups: np.ndarray) -> float:
    """Count the rows as if those of one group always agreed (Kish 1965)."""
    sizes = np.bincount(pd.factorize(np.asarray(groups))[0])
    return float(sizes.sum() ** 2 / (sizes**2).sum()) if len(sizes) else 0.0


def proportion(hits: np.ndarray, groups: np.ndarray) -> Estimate:
    """Return a rate with Clopper and Pearson's interval, at the groups' effective size.

    Parameters
    ----------
    hits : array of bool
        Whether each row counts. Values between 0 and 1 count in part.
    groups : array
        Each row's patient.

    Returns
    -------
    tuple of float
        The rate and the ends of its interval. Without rows, all three are NaN.

    Examples
    --------
    >>> [round(value, 2) for value in proportion([True] * 6, range(6))]
    [1.0, 0.54, 1.0]
    """
    return Rate.of(hits, groups).estimate() if len(hits) else UNKNOWN


@dataclass(frozen=True)
class Rate:
    """A share of `size` independent trials. A size of 0 allows any true rate."""

    value: float | np.ndarray
    size: float

    @classmethod
    def of(cls, hits: np.ndarray, groups: np.ndarray) -> "Rate":
        """Return the share of `hits`, among as many trials as `groups` is worth."""
        return cls(float(np.mean(hits)) if len(hits) else 0.0, effective_size(groups))

    def estimate(self) -> Estimate:
        """Return the rate with its interval."""
        low, high = (
            float(betaincinv(*shape, level)) if min(shape) > 0 else end
            for shape, level, end in zip(self._shapes(), (TAIL, 1 - TAIL), (0.0, 1.0), strict=True)
        )
        return float(self.value), low, high

    def draws(self, rng: np.random.Generator) -> np.ndarray:
        """Draw from the distributions of the lower and of the upper limit, as two rows.

        An increasing function of independent rates takes its interval from these draws, through
        `melded` (Fay, Proschan and Brittain 2015).
        """
        return np.array([rng.beta(a + 1e-12, b + 1e-12, DRAWS) for a, b in self._shapes()])

    def _shapes(self) -> tuple[tuple, tuple]:
        hits, misses = self.value * self.size, (1 - self.value) * self.size
        return (hits, misses + 1), (hits + 1, misses)


def melded(draws: np.ndarray) -> tuple[float, float]:
    """Return the interval of a function of `Rate.draws`."""
    return float(np.quantile(draws[0], TAIL)), float(np.quantile(draws[1], 1 - TAIL))


def placements(y: np.ndarray, score: np.ndarray, strata: np.ndarray | None = None) -> np.ndarray:
    """Return the share of the other class that each row is rightly ranked against (DeLong 1988).

    Their mean in either class is the AUC. Rows meet only those of their own stratum, and a row
    whose stratum lacks the other class gets NaN.
    """
    found = np.full(len(y), np.nan)
    stratum = np.zeros(len(y), int) if strata is None else pd.factorize(np.asarray(strata))[0]
    for one in np.unique(stratum):
        for label, sign in (1, 1.0), (0, -1.0):
            rows = (stratum == one) & (y == label)
            others = np.sort(sign * score[(stratum == one) & (y != label)])
            if len(others):
                below = (others.searchsorted(sign * score[rows], s) for s in ("left", "right"))
                found[rows] = sum(below) / (2 * len(others))
    return found


def group_shares(values: np.ndarray, classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return what each group adds to the sum of the classes' means (Obuchowski 1997)."""
    return np.bincount(pd.factorize(np.asarray(groups))[0], values / np.bincount(classes)[classes])


def auc_estimate(
    y: np.ndarray, score: np.ndarray, groups: np.ndarray, strata: np.ndarray | None = None
) -> Estimate:
    """Return the AUC with Newcombe's (2006) score interval, at the groups' effective sizes.

    It holds every AUC under which the one found is no surprise. Where the patients' own placements
    vary more than Newcombe's model expects, its variance is raised to theirs.
    """
    placed = placements(y, score, strata)
    if not (known := ~np.isnan(placed)).any():
        return UNKNOWN
    placed, y, groups = placed[known], y[known], groups[known]
    found = float(placed[y == 1].mean())
    m, n = (effective_size(groups[y == label]) for label in (1, 0))

    def variance(auc: float) -> float:
        shared = ((m + n) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        return auc * (1 - auc) * (1 + shared) / (m * n)

    observed = np.sum(group_shares(placed - found, y, groups) ** 2)
    inflation = max(1.0, observed / variance(found)) if 0 < found < 1 else 1.0

    def surprise(auc: float) -> float:
        return abs(found - auc) - 0.5 / (m * n) - Z * np.sqrt(inflation * variance(auc))

    low, high = (brentq(surprise, found, end) if surprise(end) > 0 else end for end in (0.0, 1.0))
    return found, low, high
