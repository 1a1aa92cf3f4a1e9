"""From raw feature vectors to the few, evenly scaled columns that a classifier gets.

`widths` counts each joined extractor's columns.
"""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

KEPT = 128  # columns of each extractor


def standardiser(X: np.ndarray) -> Pipeline:
    """Return unfitted imputing and scaling for a matrix like `X`."""
    strategy = "median" if np.isnan(X).any() else "mean"
    impute = SimpleImputer(strategy=strategy, keep_empty_features=True)
    return make_pipeline(impute, StandardScaler())


def components(rows: int, widths: Sequence[int], seed: int) -> ColumnTransformer:
    """Return principal components of each wide extractor, for classifiers that use distances.

    They are not whitened, which would raise the noise to the level of the signal.
    """
    # A small set keeps all of its components, so that a clone still fits on a part of it.
    count = KEPT if rows >= 2 * KEPT else None
    return _by_extractor(
        widths, lambda: PCA(count, svd_solver="randomized", iterated_power=2, random_state=seed)
    )


def best_columns(widths: Sequence[int]) -> ColumnTransformer:
    """Return each wide extractor's most telling columns, which suit trees better."""
    return _by_extractor(widths, lambda: SelectKBest(k=KEPT))


def reduced_width(widths: Sequence[int]) -> int:
    """Return how many columns a classifier gets, where there are rows enough."""
    return sum(min(width, KEPT) for width in widths)


def _by_extractor(widths: Sequence[int], reduce: Callable[[], BaseEstimator]) -> ColumnTransformer:
    """Each gets an equal share of the variance, or nine ratios would drown among a thousand."""
    share, parts, weights = reduced_width(widths) / len(widths), [], {}
    for number, (width, end) in enumerate(zip(widths, np.cumsum(widths).tolist(), strict=True)):
        name = f"extractor{number}"
        parts.append((name, reduce() if width > KEPT else "passthrough", slice(end - width, end)))
        weights[name] = (share / width) ** 0.5
    return ColumnTransformer(parts, transformer_weights=weights)
