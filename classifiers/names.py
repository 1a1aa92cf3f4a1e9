"""The classifiers' names, apart from the libraries behind them so that importing is free."""

from typing import Literal

FIRST_VOTE = ("mlp", "svm", "knn", "lr")
SECOND_VOTE = ("rf", "ada", "xgb", "lgbm")
MEMBERS = FIRST_VOTE + SECOND_VOTE
ENSEMBLES = ("sle", "dle")
CLASSIFIERS = MEMBERS + ENSEMBLES
AVERAGE = "average"  # of several extractors' ensembles

Ensemble = Literal["sle", "dle"]
Balance = Literal["smote-tomek", "none"]
