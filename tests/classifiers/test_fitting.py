import pickle

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import brier_score_loss

from classifiers import fitting, members
from classifiers.balancing import is_uneven, smote_tomek
from classifiers.ensembles import double_level, single_level
from classifiers.fitting import Rows, fit_all
from classifiers.metrics import auc
from classifiers.names import ENSEMBLES, MEMBERS, SECOND_VOTE
from tests.helpers import blobs

TRAIN, HELD, TEST = (Rows(*blobs(n, 200, 0.3, 2.5, seed)) for seed, n in enumerate((300, 100, 400)))


@pytest.fixture(scope="module")
def models():
    return fit_all(TRAIN, HELD)


def risk(model, rows=TEST):
    return model.predict_proba(rows.X)[:, 1]


@pytest.mark.parametrize("name", [*MEMBERS, *ENSEMBLES])
def test_each_model_learns_and_is_made_of_library_classes(models, name):
    assert auc(TEST.y, risk(models[name])) > 0.8
    stored = pickle.dumps(models[name])
    assert b"classifiers." not in stored
    assert risk(pickle.loads(stored)) == pytest.approx(risk(models[name]), abs=1e-6)


def test_sle_is_the_mean_of_the_very_same_eight(models):
    assert risk(models["sle"]) == pytest.approx(
        np.mean([risk(models[n]) for n in MEMBERS], 0), abs=1e-6
    )
    assert models["sle"][-1].named_estimators_["rf"].estimator is models["rf"][-1]


def test_the_second_level_of_dle_does_something(models):
    assert np.abs(risk(models["dle"]) - risk(models["sle"])).max() > 0.01


def test_dle_learns_to_trust_the_better_half(models):
    fitted = {name: models[name][-1] for name in MEMBERS}
    fitted |= dict.fromkeys(SECOND_VOTE, DummyClassifier().fit(TRAIN.X, TRAIN.y))
    held, test = (models["sle"][0].transform(rows.X) for rows in (HELD, TEST))
    dle, sle = (
        brier_score_loss(TEST.y, vote(fitted, held, HELD.y).predict_proba(test)[:, 1])
        for vote in (double_level, single_level)
    )
    assert dle < sle - 0.02


def test_only_training_rows_shape_the_eight(models):
    other = fit_all(TRAIN, Rows(HELD.X * 50 + 9, 1 - HELD.y))
    for name in MEMBERS:
        assert (risk(other[name]) == risk(models[name])).all()


def test_each_member_is_fitted_once(monkeypatch):
    made = []
    monkeypatch.setattr(
        fitting, "member", lambda name, *a: made.append(name) or members.member(name, *a)
    )
    fit_all(Rows(*blobs(40)), Rows(*blobs(10)))
    assert sorted(made) == sorted(MEMBERS)


def test_shuffled_labels_leave_nothing_of_a_real_signal():
    def shuffled_auc(seed):
        y = np.random.default_rng(seed).permutation(TRAIN.y)
        model = fit_all(narrow(Rows(TRAIN.X, y)), narrow(HELD))["sle"]
        return auc(TEST.y, risk(model, narrow(TEST)))

    def narrow(rows):
        return Rows(rows.X[:, :40], rows.y)

    # One shuffle may follow the signal by chance, but as often one way as the other.
    assert np.mean([shuffled_auc(seed) for seed in range(4)]) == pytest.approx(0.5, abs=0.12)


def test_a_tiny_set_with_missing_values_fits():
    X, y = blobs(6, 5)
    X[0], X[:, 4] = np.nan, np.nan
    assert np.isfinite(fit_all(Rows(X, y), Rows(*blobs(2, 5)))["dle"].predict_proba(X)).all()


def test_tuning_never_does_worse_on_validation():
    train, held = Rows(*blobs(80)), Rows(*blobs(60, seed=1))
    plain, tuned = (fit_all(train, held, tune=tune) for tune in (False, True))
    gains = [
        brier_score_loss(held.y, risk(plain[n], held))
        - brier_score_loss(held.y, risk(tuned[n], held))
        for n in MEMBERS
    ]
    assert min(gains) >= 0 < max(gains)


def test_the_large_svm_ranks_like_the_exact_one(monkeypatch):
    X, y = blobs(1200, gap=1)
    exact = members.member("svm", X.shape, 0).fit(X, y)
    monkeypatch.setattr(members, "EXACT_SVM_ROWS", 100)
    rough, test = members.member("svm", X.shape, 0).fit(X, y), Rows(*blobs(500, gap=1, seed=1))
    assert auc(test.y, risk(rough, test)) > auc(test.y, risk(exact, test)) - 0.02


def test_smote_tomek_evens_the_classes():
    assert is_uneven(TRAIN.y)
    assert not is_uneven(smote_tomek(TRAIN.X, TRAIN.y, seed=0)[1])


def test_a_few_columns_do_not_drown_when_joined_to_many():
    train, held, test = (Rows(*blobs(n, 1004, gap=1.5, seed=n)) for n in (120, 40, 300))
    joined = fit_all(train, held, widths=[4, 1000])
    variances = joined["lr"][0].transform(train.X).var(axis=0)
    assert variances[:4].sum() == pytest.approx(variances[4:].sum(), rel=1e-3)
    assert auc(test.y, risk(joined["knn"], test)) > 0.95
