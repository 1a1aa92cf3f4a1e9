"""The single-level (SLE) and double-level (DLE) votes of Al Shafi et al. (arXiv 2609.06699).

Members arrive fitted and are frozen, so both ensembles share them and neither fits them again.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator

from classifiers.names import FIRST_VOTE, MEMBERS, SECOND_VOTE

Fitted = Mapping[str, BaseEstimator]
# Neither half is ever silenced: a validation set is too small to be that sure.
WEIGHT_LIMITS = (0.1, 0.9)


def single_level(members: Fitted, X: np.ndarray, y: np.ndarray) -> VotingClassifier:
    """The mean of the eight probabilities."""
    return _vote(members, MEMBERS, X, y)


def double_level(members: Fitted, X: np.ndarray, y: np.ndarray) -> VotingClassifier:
    """VC3, over VC1 and VC2, with the weights of least Brier score on validation rows `X`.

    With equal weights it would be the single-level vote over again.
    """
    halves = {"vc1": _vote(members, FIRST_VOTE, X, y), "vc2": _vote(members, SECOND_VOTE, X, y)}
    first, second = (half.predict_proba(X)[:, 1] for half in halves.values())
    gap = first - second
    weight = float(np.clip(gap @ (y - second) / (gap @ gap), *WEIGHT_LIMITS)) if gap.any() else 0.5
    return _vote(halves, list(halves), X, y, [weight, 1 - weight])


def _vote(
    fitted: Fitted,
    names: Sequence[str],
    X: np.ndarray,
    y: np.ndarray,
    weights: list[float] | None = None,
) -> VotingClassifier:
    voters = [(name, FrozenEstimator(fitted[name])) for name in names]
    return VotingClassifier(voters, voting="soft", weights=weights).fit(X, y)
