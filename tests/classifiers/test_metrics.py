import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from classifiers.metrics import mean_with_interval, metrics, resamples


def scores(seed, rows=60):
    rng = np.random.default_rng(seed)
    y = np.r_[0, 1, rng.integers(0, 2, rows - 2)]
    return y, np.clip(rng.normal(0.35 + 0.3 * y, 0.25), 0, 1).round(1)  # rounded, for ties


@given(st.integers(0, 1000))
def test_every_metric_agrees_with_scikit_learn(seed):
    y, score = scores(seed)
    weights, predicted = np.random.default_rng(seed).integers(1, 4, len(y)), score > 0.5
    options = {"sample_weight": weights}
    precision, recall, f1, _ = sk.precision_recall_fscore_support(
        y, predicted, zero_division=0, **options
    )
    false_rate, true_rate, _ = sk.roc_curve(y, score, drop_intermediate=False, **options)
    expected = {
        "accuracy": sk.accuracy_score(y, predicted, **options),
        "auc": sk.roc_auc_score(y, score, **options),
        "sensitivity": recall[1],
        "specificity": recall[0],
        "precision": precision[1],
        "f1": f1[1],
        "precision_normal": precision[0],
        "f1_normal": f1[0],
        "macro_precision": precision.mean(),
        "macro_recall": recall.mean(),
        "macro_f1": f1.mean(),
        "g_mean": stats.gmean(recall),
        "sensitivity_at_95_specificity": true_rate[false_rate <= 0.05].max(),
        "brier": sk.brier_score_loss(y, score, **options),
    }
    found = metrics(y, score, weights[None].astype(float))
    assert {name: value[0] for name, value in found.items()} == pytest.approx(expected)


def test_a_means_interval_agrees_with_scipy():
    score = scores(0, rows=200)[1]
    theirs = stats.bootstrap((score,), np.mean, method="percentile", n_resamples=1000, rng=0)
    ours = mean_with_interval(score, np.arange(200))[1:]
    assert ours == pytest.approx(theirs.confidence_interval, abs=0.01)


def test_repeating_a_patients_image_does_not_narrow_the_interval():
    score, patients = scores(1)[1], np.arange(60)
    repeated = mean_with_interval(np.tile(score, 5), np.tile(patients, 5))
    assert repeated == pytest.approx(mean_with_interval(score, patients))


def test_a_group_is_drawn_whole():
    weights = next(resamples(["a", "b", "a", "c"]))
    assert (weights[:, 0] == weights[:, 2]).all()
    assert (weights[:, [0, 1, 3]].sum(axis=1) == 3).all()
