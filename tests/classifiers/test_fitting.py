import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_score

from classifiers import fitting, members
from classifiers.balancing import is_uneven, smote_tomek
from classifiers.choices import Choices, cross_fitted
from classifiers.fitting import Fit, Plan
from classifiers.metrics import auc
from classifiers.names import CLASSIFIERS, MEMBERS
from tests.helpers import blobs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SMOTE, CHOICES = "smote-tomek", Choices(weight=0.8)
X, Y = blobs(140, 150, 0.3, 2.5)
NEW_X, NEW_Y = blobs(300, 150, 0.3, 2.5, seed=1)


@pytest.fixture(scope="module")
def fit():
    return Fit.of(X, Y, Plan(), widths=[10, 140])


@pytest.fixture(scope="module")
def models(fit):
    return fit.models(SMOTE, CHOICES)


def risk(model, rows=NEW_X):
    return model.predict_proba(rows)[:, 1]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_model_learns_and_is_made_of_library_classes(fit, models, name):
    assert auc(NEW_Y, risk(models[name])) > 0.8
    stored = pickle.dumps(models[name])
    assert b"classifiers." not in stored
    in_folds = CHOICES.probabilities(fit.scores(NEW_X)[SMOTE])[:, CLASSIFIERS.index(name)]
    assert risk(pickle.loads(stored)) == pytest.approx(in_folds, abs=1e-6)


@pytest.mark.parametrize("name", ["svm", "lr", "dle"])
def test_a_clone_fits_to_the_same_model_with_its_balancing_inside(models, name):
    assert risk(clone(models[name]).fit(X, Y)) == pytest.approx(risk(models[name]), abs=1e-4)


def test_a_clone_forgets_the_old_labels(models):
    assert auc(NEW_Y, risk(clone(models["sle"]).fit(X, 1 - Y))) < 0.1


def test_a_small_sets_model_can_be_cross_validated_and_finds_nothing_in_noise():
    noise, y = blobs(40, 300, 0.3, gap=0)
    model = Fit.of(noise, y, Plan()).models(SMOTE, CHOICES)["sle"]
    assert cross_val_score(model, noise, y, cv=3, scoring="roc_auc").mean() < 0.75


def test_the_svm_is_not_calibrated_on_blends_of_its_own_training_rows():
    noise, y = blobs(200, 60, 0.15, gap=0)
    model = Fit.of(noise, y, Plan()).models(SMOTE, CHOICES)["svm"]
    assert risk(model, blobs(200, 60, gap=0, seed=1)[0]).mean() == pytest.approx(0.5, abs=0.1)


def test_dle_learns_to_trust_the_better_half(fit):
    scores = fit.scores(NEW_X)[SMOTE]
    scores[:, 4:] = 0.5
    assert Choices.of(scores, NEW_Y, SMOTE).weight == 0.9
    sle, dle = cross_fitted(scores, NEW_Y, np.arange(300) % 3, SMOTE)[:, -2:].T
    assert brier_score_loss(NEW_Y, dle) < brier_score_loss(NEW_Y, sle) - 0.02


def test_a_folds_labels_have_no_say_in_its_own_settings_or_weight():
    scores, fold = np.random.default_rng(0).random((300, 8, 3)), np.arange(300) % 3
    plain, flipped = (cross_fitted(scores, y, fold, SMOTE) for y in (NEW_Y, NEW_Y ^ (fold == 0)))
    assert (plain[fold == 0] == flipped[fold == 0]).all()
    assert (plain[fold == 1] != flipped[fold == 1]).any()


def test_each_member_is_fitted_once(monkeypatch):
    made = []
    monkeypatch.setattr(
        fitting, "member", lambda name, *a, **k: made.append(name) or members.member(name, *a, **k)
    )
    Fit.of(*blobs(20), Plan()).models(SMOTE, CHOICES)
    assert made == list(MEMBERS)


@pytest.mark.parametrize("missing", [np.s_[0], np.s_[:, 4], np.s_[:]])
def test_a_tiny_set_with_missing_values_fits(missing):
    rows, y = blobs(8, 5, share=0.3)
    rows[missing] = np.nan
    fit = Fit.of(rows, y, Plan(balances=(SMOTE, "none")))
    assert np.isfinite(list(fit.scores(rows).values())).all()


def test_tuning_saves_the_settings_that_scored_best():
    fit, (rows, y) = Fit.of(*blobs(40), Plan(tune=True)), blobs(60, seed=1)
    tuned, plain = (
        [brier_score_loss(y, risk(fit.models(SMOTE, choices)[name], rows)) for name in MEMBERS]
        for choices in (Choices.of(fit.scores(rows)[SMOTE], y, SMOTE), Choices())
    )
    assert min(np.subtract(plain, tuned)) >= 0 < max(np.subtract(plain, tuned))


def test_the_large_svm_ranks_like_the_exact_one(monkeypatch):
    rows, y = blobs(800, gap=1)
    exact = members.member("svm", rows.shape, 0).fit(rows, y)
    monkeypatch.setattr(members, "EXACT_SVM_ROWS", 100)
    rough, (new, new_y) = (
        members.member("svm", rows.shape, 0).fit(rows, y),
        blobs(500, 20, 0.5, 1, 1),
    )
    assert auc(new_y, risk(rough, new)) > auc(new_y, risk(exact, new)) - 0.02


def test_smote_tomek_evens_the_classes():
    assert is_uneven(Y)
    assert not is_uneven(smote_tomek(Y, seed=0).fit_resample(X, Y)[1])


def test_a_few_columns_do_not_drown_when_joined_to_many(fit):
    variances = fit.halves[0].reduce.transform(fit.prepare.transform(X)).var(axis=0)
    assert variances[:10].sum() == pytest.approx(variances[10:].sum(), rel=1e-3)
