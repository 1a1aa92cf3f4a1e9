"""SMOTE (Chawla et al. 2002), then removal of Tomek links (Batista et al. 2004)."""

import numpy as np
from imblearn.base import BaseSampler
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import SMOTE

UNEVEN_BELOW = 0.8  # the smaller class over the larger
# In a tiny, mixed set nearly every row is in a link, and too few would be left.
MIN_FOR_TOMEK = 12


def is_uneven(y: np.ndarray) -> bool:
    """Tell whether one class is so much smaller that balancing matters."""
    counts = np.bincount(y, minlength=2)
    return bool(counts.min() < UNEVEN_BELOW * counts.max())


def smote_tomek(y: np.ndarray, seed: int) -> BaseSampler:
    """Return a sampler for rows with these labels, which also works on a part of them.

    It is only ever for training rows: a made-up row is a blend of real ones, and leaks them.
    """
    fewest = int(np.bincount(y).min())
    smote = SMOTE(k_neighbors=min(5, max(1, fewest // 4)), random_state=seed)
    return SMOTETomek(smote=smote, random_state=seed) if fewest >= MIN_FOR_TOMEK else smote
