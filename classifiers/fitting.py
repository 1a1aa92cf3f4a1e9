"""Fitting all ten classifiers on one matrix."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import brier_score_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from classifiers.balancing import smote_tomek
from classifiers.ensembles import double_level, single_level
from classifiers.members import ALTERNATIVES, ON_COMPONENTS, member
from classifiers.names import MEMBERS, Balance

COMPONENTS = 128
SLOWEST_FIRST = ("lgbm", "xgb", "rf", "ada", "svm", "mlp", "lr", "knn")


@dataclass(frozen=True)
class Rows:
    X: np.ndarray
    y: np.ndarray


def fit_all(
    train: Rows,
    validation: Rows,
    *,
    balance: Balance = "smote-tomek",
    seed: int = 0,
    tune: bool = False,
    widths: Sequence[int] = (),
) -> dict[str, Pipeline]:
    """The eight classifiers and both ensembles, each from raw vectors to `predict_proba`.

    Imputing, scaling and balancing see `train` alone. `validation` weighs DLE's two halves and,
    with `tune`, chooses among each classifier's settings. `widths` counts the columns of each
    extractor in a joined matrix.
    """
    prepare = _preparation(train.X.astype(np.float32, copy=False), widths)
    X, held_X = (prepare.transform(rows.X.astype(np.float32)) for rows in (train, validation))
    y = train.y
    if balance == "smote-tomek":
        X, y = smote_tomek(X, y, seed)
    reduce = _components(X, seed)
    reduced = reduce.transform(X)

    def fit(name: str) -> BaseEstimator:
        matrix = reduced if name in ON_COMPONENTS else X
        tried = []
        for changes in [{}, *(ALTERNATIVES[name] if tune else [])]:
            fitted = member(name, matrix.shape, seed, **changes).fit(matrix, y)
            tried.append(make_pipeline(reduce, fitted) if name in ON_COMPONENTS else fitted)
        if not tune:
            return tried[0]
        return min(
            tried, key=lambda m: brier_score_loss(validation.y, m.predict_proba(held_X)[:, 1])
        )

    # One core a classifier beats all cores on each in turn, and repeats exactly on any machine.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is intended
        fitted = Parallel(-1, prefer="threads")(delayed(fit)(name) for name in SLOWEST_FIRST)
    members = {name: fitted[SLOWEST_FIRST.index(name)] for name in MEMBERS}
    models = members | {
        "sle": single_level(members, held_X, validation.y),
        "dle": double_level(members, held_X, validation.y),
    }
    return {name: Pipeline([("prepare", prepare), (name, m)]) for name, m in models.items()}


def _preparation(X: np.ndarray, widths: Sequence[int]) -> Pipeline:
    """Imputing and scaling. Each extractor gets an equal share of the variance, or nine ratios
    would drown among a network's thousand columns.
    """
    strategy = "median" if np.isnan(X).any() else "mean"
    scaler = StandardScaler()
    prepare = make_pipeline(SimpleImputer(strategy=strategy, keep_empty_features=True), scaler)
    prepare.fit(X)
    if len(widths) > 1:
        scaler.scale_ *= np.sqrt(np.repeat(widths, widths) / np.mean(widths))
    return prepare


def _components(X: np.ndarray, seed: int) -> BaseEstimator:
    """Principal components, scaled together to a mean variance of 1."""
    if X.shape[1] <= COMPONENTS:
        return FunctionTransformer().fit(X)
    pca = PCA(min(COMPONENTS, len(X) - 1), svd_solver="randomized", random_state=seed).fit(X)
    # One scale for all: whitening would raise the noise to the level of the signal.
    scale = np.float32(1 / np.sqrt(max(1e-12, pca.explained_variance_.mean())))
    pca.components_ *= scale
    return pca
