"""SMOTE (Chawla et al. 2002), then removal of Tomek links (Batista et al. 2004)."""

import numpy as np
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import SMOTE

UNEVEN_BELOW = 0.8  # the smaller class over the larger


def is_uneven(y: np.ndarray) -> bool:
    counts = np.bincount(y, minlength=2)
    return bool(counts.min() < UNEVEN_BELOW * counts.max())


def smote_tomek(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Only ever for training rows: a made-up row is a blend of real ones, and leaks them."""
    smote = SMOTE(k_neighbors=min(5, np.bincount(y).min() - 1), random_state=seed)
    balanced_X, balanced_y = SMOTETomek(smote=smote, random_state=seed).fit_resample(X, y)
    # In a tiny, mixed set nearly every row is in a link, and too few would be left.
    if np.bincount(balanced_y, minlength=2).min() < 3:
        return smote.fit_resample(X, y)
    return balanced_X, balanced_y
