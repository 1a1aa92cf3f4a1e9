"""The single-level (SLE) and double-level (DLE) votes of Al Shafi et al. (arXiv 2609.06699).

Members arrive fitted, so that both ensembles share them. A clone of either fits its own anew.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from classifiers.names import AVERAGE, FIRST_VOTE, MEMBERS, SECOND_VOTE
from classifiers.preparation import standardiser

Fitted = Mapping[str, BaseEstimator]
# Neither half is ever silenced: few sets are large enough to be that sure.
WEIGHT_LIMITS = (0.1, 0.9)


def single_level(members: Fitted) -> VotingClassifier:
    """Return the mean of the eight probabilities."""
    return _vote(members, MEMBERS)


def double_level(members: Fitted, weight: float) -> VotingClassifier:
    """Return VC3, which gives `weight` to VC1 and the rest to VC2.

    With equal weights it would be the single-level vote over again.
    """
    halves = {"vc1": _vote(members, FIRST_VOTE), "vc2": _vote(members, SECOND_VOTE)}
    return _vote(halves, list(halves), [weight, 1 - weight])


def across_extractors(models: Sequence[Pipeline], X: np.ndarray) -> Pipeline:
    """Return the mean of whole models, which were fitted on the columns of `X` in turn."""
    prepare, voters, end = standardiser(X).fit(X), {}, 0
    # Each fills its gaps as it did alone, whether or not another extractor has any.
    prepare[0].statistics_ = np.concatenate([model[0][0].statistics_ for model in models])
    for number, model in enumerate(models):
        own = slice(end, end := end + model.n_features_in_)
        columns = ColumnTransformer([("own", "passthrough", own)]).fit(X[:1])
        voters[f"extractor{number}"] = Pipeline([("columns", columns), model.steps[-1]])
    return Pipeline([("prepare", prepare), (AVERAGE, _vote(voters, list(voters)))])


def best_weight(first: np.ndarray, second: np.ndarray, y: np.ndarray, rows: np.ndarray) -> float:
    """Return VC1's weight of least Brier score, where `rows` weighs the held-out rows."""
    gap = first - second
    if not gap.any():
        return 0.5
    return float(np.clip((rows * gap) @ (y - second) / ((rows * gap) @ gap), *WEIGHT_LIMITS))


def _vote(
    fitted: Fitted, names: Sequence[str], weights: list[float] | None = None
) -> VotingClassifier:
    """It is left as its own `fit` would leave it."""
    voters = {name: fitted[name] for name in names}
    unfitted = [(name, clone(voter)) for name, voter in voters.items()]
    vote = VotingClassifier(unfitted, voting="soft", weights=weights)
    vote.estimators_, vote.named_estimators_ = list(voters.values()), Bunch(**voters)
    vote.le_ = LabelEncoder().fit(vote.estimators_[0].classes_)
    vote.classes_ = vote.le_.classes_
    return vote
