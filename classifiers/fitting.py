"""Fitting the eight classifiers on one matrix, and putting the ten models together."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from imblearn.base import BaseSampler
from imblearn.pipeline import Pipeline as BalancingPipeline
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from classifiers.balancing import smote_tomek
from classifiers.choices import Choices
from classifiers.ensembles import double_level, single_level
from classifiers.members import ALTERNATIVES, member
from classifiers.names import FIRST_VOTE, MEMBERS, SECOND_VOTE, Balance
from classifiers.preparation import best_columns, components, reduced_width, standardiser

MIN_OF_A_CLASS = 3  # for the folds within the SVM
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to fit. With `tune`, each classifier is fitted in several settings."""

    balances: Sequence[Balance] = ("smote-tomek",)
    seed: int = 0
    tune: bool = False


@dataclass(frozen=True)
class Half:
    """Four members that share one reduction, each in its settings under each balancing."""

    reduce: BaseEstimator
    samplers: dict[Balance, BaseSampler | None]
    members: dict[Balance, dict[str, list[BaseEstimator]]]

    @classmethod
    def of(
        cls, names: Sequence[str], reduce: BaseEstimator, X: np.ndarray, y: np.ndarray,
        columns: int, plan: Plan,
    ) -> "Half":  # fmt: skip
        """Fit the named members on standardised rows, of which `reduce` keeps up to `columns`."""
        X = reduce.fit_transform(X, y)
        samplers = {b: smote_tomek(y, plan.seed) if b != "none" else None for b in plan.balances}
        members = {b: _members(names, X, y, columns, one, plan) for b, one in samplers.items()}
        return cls(reduce, samplers, members)

    def pipeline(self, balance: Balance, name: str, setting: int) -> BalancingPipeline:
        """Return a member with all that was done before it, so that a clone does the same."""
        steps = [("reduce", self.reduce), (name, self.members[balance][name][setting])]
        if self.samplers[balance] and name != "svm":  # the SVM balances within its own folds
            steps.insert(1, ("balance", self.samplers[balance]))
        return BalancingPipeline(steps)


@dataclass(frozen=True)
class Fit:
    """The eight classifiers, fitted on the same rows."""

    prepare: Pipeline
    halves: tuple[Half, Half]

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, plan: Plan, widths: Sequence[int] = ()) -> "Fit":
        """Fit on these rows alone. `widths` counts the columns of each joined extractor."""
        widths, prepare = widths or [X.shape[1]], standardiser(X)
        rows = prepare.fit_transform(X.astype(np.float32, copy=False)), y, reduced_width(widths)
        first = Half.of(FIRST_VOTE, components(len(y), widths, plan.seed), *rows, plan)
        return cls(prepare, (first, Half.of(SECOND_VOTE, best_columns(widths), *rows, plan)))

    def scores(self, X: np.ndarray) -> dict[Balance, np.ndarray]:
        """Return the members' probabilities by row, member and setting, for each balancing."""
        X = self.prepare.transform(X.astype(np.float32, copy=False))
        reduced = [half.reduce.transform(X) for half in self.halves]

        def of(balance: Balance) -> np.ndarray:
            found = [
                [one.predict_proba(rows)[:, 1] for one in settings]
                for half, rows in zip(self.halves, reduced, strict=True)
                for settings in half.members[balance].values()
            ]
            most = max(map(len, found))  # a member with fewer settings repeats its default
            return np.array([one + one[:1] * (most - len(one)) for one in found]).transpose(2, 0, 1)

        return {balance: of(balance) for balance in self.halves[0].members}

    def models(self, balance: Balance, choices: Choices) -> dict[str, Pipeline]:
        """Return the eight classifiers and both ensembles, each from raw vectors to a verdict."""
        members = {
            name: half.pipeline(balance, name, choices.settings[MEMBERS.index(name)])
            for half in self.halves
            for name in half.members[balance]
        }
        votes = {"sle": single_level(members), "dle": double_level(members, choices.weight)}
        return {
            name: Pipeline([("prepare", self.prepare), (name, model)])
            for name, model in (members | votes).items()
        }


def side_by_side(work: Callable[[Any], R], items: Iterable[Any]) -> Iterable[R]:
    """Yield the results of fits in order. Each gets one core, so it repeats on any machine."""

    def unchecked(item: Any) -> R:
        with config_context(skip_parameter_validation=True):  # most of a small fit's time
            return work(item)

    # Stopping early and constant columns are expected. Their warnings are caught, not filtered,
    # because scikit-learn resets the filters from within the threads.
    with threadpool_limits(1), warnings.catch_warnings(record=True):
        threads = Parallel(-1, prefer="threads", return_as="generator")
        yield from threads(delayed(unchecked)(item) for item in items)


def _members(
    names: Sequence[str], X: np.ndarray, y: np.ndarray, columns: int,
    sampler: BaseSampler | None, plan: Plan,
) -> dict[str, list[BaseEstimator]]:  # fmt: skip
    balanced, shape = sampler.fit_resample(X, y) if sampler else (X, y), (len(y), columns)

    def fit(name: str, changes: dict[str, Any]) -> BaseEstimator:
        if name == "svm":
            return member(name, shape, plan.seed, sampler=sampler, **changes).fit(X, y)
        try:
            return member(name, shape, plan.seed, **changes).fit(*balanced)
        except ValueError:
            if name != "ada":
                raise
            return DummyClassifier().fit(*balanced)  # AdaBoost found no stump better than chance

    return {
        name: [fit(name, changes) for changes in [{}, *(ALTERNATIVES[name] if plan.tune else [])]]
        for name in names
    }
