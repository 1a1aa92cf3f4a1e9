"""The eight classifiers, set up for few rows and for being fitted once in every fold."""

from typing import Any

from imblearn.base import BaseSampler
from imblearn.pipeline import Pipeline
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, StackingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

# An exact SVM takes the square of the rows. Past this many, its kernel is approximated.
EXACT_SVM_ROWS = 5000
FEATURES_A_TREE = 32

# What `--tune` tries besides the defaults.
ALTERNATIVES: dict[str, list[dict[str, Any]]] = {
    "mlp": [{"alpha": 0.01}, {"alpha": 3.0}, {"hidden_layer_sizes": (256, 64)}],
    "svm": [{"C": 0.5}, {"C": 20.0}],
    "knn": [{"n_neighbors": 5}, {"n_neighbors": 31}],
    "lr": [{"C": 0.003}, {"C": 0.03}, {"C": 3.0}],
    "rf": [{"min_samples_leaf": 1}, {"min_samples_leaf": 8}],
    "ada": [{"learning_rate": 0.2}, {"learning_rate": 1.0}],
    "xgb": [{"max_depth": 2}, {"max_depth": 6}],
    "lgbm": [{"num_leaves": 4}, {"num_leaves": 31}],
}


def member(name: str, shape: tuple[int, ...], seed: int, **changes: Any) -> BaseEstimator:
    """Return an unfitted classifier for a matrix of this shape. Each uses one core."""
    rows, features = shape
    rounds = min(100, max(10, rows // 2))
    boosting = {"n_estimators": rounds, "learning_rate": min(0.5, 12 / rounds), "max_bin": 31}
    boosting |= {"subsample": 0.8, "colsample_bytree": min(1.0, FEATURES_A_TREE / features)}
    boosting |= {"n_jobs": 1, "random_state": seed}
    # SMOTE's blends are short vectors, which in many dimensions are near to everything.
    distance = "cosine" if features > 32 else "euclidean"
    stump = DecisionTreeClassifier(max_depth=1, max_features=min(features, FEATURES_A_TREE))
    defaults: dict[str, tuple[Any, dict[str, Any]]] = {
        "mlp": (
            MLPClassifier,
            {"hidden_layer_sizes": (128,), "alpha": 0.3, "tol": 1e-3, "n_iter_no_change": 5}
            | {"learning_rate_init": 0.003, "max_iter": rounds + 20, "random_state": seed},
        ),
        "svm": (_svm, {"C": 3.0, "rows": rows, "seed": seed}),
        "knn": (
            KNeighborsClassifier,
            {"n_neighbors": 15, "weights": "distance", "metric": distance},
        ),
        "lr": (LogisticRegression, {"C": min(1.0, 20 / features), "max_iter": 300, "tol": 1e-3}),
        "rf": (
            RandomForestClassifier,
            {"n_estimators": min(60, rounds), "min_samples_leaf": 2, "random_state": seed}
            | {"max_samples": 4000 if rows > 8000 else None},
        ),
        "ada": (
            AdaBoostClassifier,
            {"estimator": stump, "n_estimators": rounds // 2, "learning_rate": 0.5}
            | {"random_state": seed},
        ),
        "xgb": (XGBClassifier, boosting | {"max_depth": 4, "min_child_weight": min(1, rows / 100)}),
        "lgbm": (
            LGBMClassifier,
            boosting
            | {"num_leaves": 15, "subsample_freq": 1, "min_child_samples": min(20, rows // 8 + 1)}
            | {"verbose": -1, "deterministic": True, "force_col_wise": True},
        ),
    }
    kind, settings = defaults[name]
    settings |= changes
    if name == "knn":
        settings["n_neighbors"] = min(settings["n_neighbors"], rows // 2)
    return kind(**settings)


def _svm(C: float, rows: int, seed: int, sampler: BaseSampler | None = None) -> BaseEstimator:
    """Platt's scaling sees folds of real rows only, so any balancing happens within those."""
    steps = [("balance", sampler)] if sampler else []
    if rows <= EXACT_SVM_ROWS:
        steps.append(("svm", SVC(C=C)))
    else:
        steps.append(("kernel", Nystroem(n_components=500, random_state=seed)))
        steps.append(("svm", LinearSVC(C=C / 3, tol=1e-2, dual=False)))
    platt = LogisticRegression(C=10, class_weight="balanced" if sampler else None)
    return StackingClassifier([("machine", Pipeline(steps))], platt, cv=3)
