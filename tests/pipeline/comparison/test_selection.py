"""Who may be recommended, on made-up matrices whose classifiers are stood in for."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from classifiers.fitting import Plan
from classifiers.names import CLASSIFIERS
from pipeline.comparison import candidates, validation
from pipeline.comparison.averaging import average_of
from pipeline.comparison.baselines import Baseline, headline_table
from pipeline.comparison.candidates import candidate, trained_in_folds
from pipeline.comparison.folds import Folds
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.nested import nested_predictions
from pipeline.comparison.selection import select

ROWS = np.arange(400)
TABLE = pd.DataFrame({"path": ROWS, "sha256": ROWS, "group": ROWS // 2, "label": ROWS // 2 % 2})
TABLE["split"] = np.select([ROWS < 40, ROWS < 100], ["test", "validation"], "train")
FOLDS, Y = Folds.draw(TABLE, 4, 2, seed=0), TABLE["label"].to_numpy()
NOWHERE = ROWS < 0


@dataclass
class FirstColumn:
    """Every member scores a row by its first column. The second holds the row's group."""

    fitted_on: set

    @classmethod
    def of(cls, X, y, plan, widths):
        return cls(set(X[:, 1]))

    def scores(self, X):
        assert not self.fitted_on & set(X[:, 1])
        return {"smote-tomek": np.tile(1 / (1 + np.exp(-X[:, 0, None, None])), (1, 8, 1))}


@pytest.fixture(autouse=True)
def without_classifiers(monkeypatch):
    monkeypatch.setattr(validation, "Fit", FirstColumn)


def features(signal, seed=0):
    noise = np.random.default_rng(seed).standard_normal(len(Y))
    return np.column_stack([noise + signal * (Y - 0.5), TABLE["group"]])


def entered(name, X, *, trained=False, seen=NOWHERE):
    part = SimpleNamespace(trained_for=trained, extractor=SimpleNamespace(recipe=None))
    matrix = Matrix(name, X, X[:, 0] * np.nan, [part], [2], seen, seen)
    return candidate(matrix, TABLE, FOLDS, Plan())


def chosen(*entries):
    return select(entries, [one.validated() for one in entries])


def test_the_test_split_has_no_say():
    lucky = entered("lucky", features(np.where(ROWS < 40, 9, 0.5), seed=1))
    assert chosen(lucky, entered("good", features(1.5))).ranked[0] == ("good", "smote-tomek", "sle")


@pytest.mark.parametrize(("elsewhere", "winner"), [(1, "frozen"), (9, "memoriser")])
@pytest.mark.parametrize("how", ["trained", "seen"])
def test_an_extractor_wins_only_on_images_that_it_never_saw(how, elsewhere, winner):
    saw = (TABLE["split"] == "train").to_numpy()
    X = features(np.where(saw, 9, elsewhere), seed=1)
    memoriser = entered("memoriser", X, **{how: saw if how == "seen" else True})
    assert chosen(memoriser, entered("frozen", features(1))).ranked[0][0] == winner


def test_a_few_seen_images_cost_an_extractor_only_those():
    selection = chosen(entered("a", features(1)), entered("b", features(1.6, 1), seen=ROWS > 391))
    assert (selection.ranked[0][0], selection.rows.sum()) == ("b", 352)


def test_training_once_a_fold_never_shows_a_network_its_fold(monkeypatch):
    def memorised(turn, *_):
        return features(np.where(turn["split"] == "test", 0, 9), seed=1)

    monkeypatch.setattr(candidates, "features_trained_on", memorised)
    one = trained_in_folds(entered("memoriser", features(9), trained=True), FOLDS, None, None)
    selection = chosen(one, entered("frozen", features(1)))
    assert (len(selection.contenders), selection.ranked[0][0]) == (2, "frozen")


@pytest.mark.parametrize(
    ("signals", "winner"), [((1.2, 1.0), ("a+b", "average")), ((2.0, 0.0), ("a", "sle"))]
)
def test_the_average_wins_among_equals_but_not_when_a_part_drags_it_down(signals, winner):
    parts = [entered(name, features(signals[k], seed=k)) for k, name in enumerate("ab")]
    assert chosen(*parts, *average_of(parts, FOLDS)).ranked[0][::2] == winner


def test_only_extractors_that_saw_none_of_the_folds_are_averaged():
    fair = [entered(name, features(1)) for name in "ab"]
    unfair = [entered("c", features(9), trained=True), entered("d", features(9), seen=ROWS > 391)]
    assert [one.matrix.name for one in average_of(fair + unfair, FOLDS)] == ["a+b"]
    assert not average_of(fair[:1] + unfair, FOLDS)


def test_the_nested_estimate_pays_for_choosing():
    """Each matrix is good in one fold alone, so whichever the other folds choose is poor there."""
    entries = [entered(f"m{k}", features(9 * (FOLDS.of_row[0] == k), seed=k)) for k in range(4)]
    found = nested_predictions(chosen(*entries), CLASSIFIERS).query("chosen")
    assert sorted(found["path"]) == list(ROWS)
    headline = headline_table(found, [], "all", seed=0).iloc[0]
    assert headline["auc_low"] < 0.5 < headline["auc_high"]


def test_a_baseline_below_chance_is_no_figure_to_beat():
    useless = TABLE.assign(probability=1 / (1 + np.exp(-features(0)[:, 0])))
    inverted = Baseline("shortcut", "", 1.0 - Y, NOWHERE)
    row = headline_table(useless, [inverted], "test", seed=0).iloc[1]
    assert (row["auc"], row["differs"]) == (0, False)
    assert headline_table(useless, [replace(inverted, score=1.0 * Y)], "test", 0).iloc[1]["differs"]
