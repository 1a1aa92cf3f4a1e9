"""The average of two extractors, from `classify` to a saved model."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

import pipeline
from classifiers.ensembles import across_extractors
from classifiers.preparation import standardiser
from features.extractors.own import Function
from features.registry import EXTRACTORS
from tests.helpers import blobs, fill_eyes

MODEL = "models/cdr+colour-average.joblib"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The user's own join has the same columns as the average, and the same name."""
    home = tmp_path_factory.mktemp("averaging")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(EXTRACTORS, "colour", Function(lambda image: image.mean(axis=(0, 1)), 1))
        place = {"artifacts": home / "artifacts"}
        folder = pipeline.extract(fill_eyes(home / "eyes"), ["cdr", "colour"], **place)
        pipeline.classify(features=["cdr", "colour", "cdr+colour"], folds=3, repeats=1, **place)
        yield folder


def joined(study):
    caches = [np.load(study / "features" / f"{name}.npz") for name in ("cdr", "colour")]
    return pd.DataFrame(np.hstack([one["X"] for one in caches]), caches[0]["path"])


@pytest.mark.parametrize("file", ["predictions.csv", "out_of_fold.csv", "nested.csv"])
def test_its_probability_is_the_mean_of_each_extractors_sle(study, file):
    found = pd.read_csv(study / file).pivot(
        index="path", columns=["features", "classifier"], values="probability"
    )
    mean = (found["cdr", "sle"] + found["colour", "sle"]) / 2
    assert found["cdr+colour", "average"].tolist() == pytest.approx(mean.tolist(), abs=1e-5)


def test_the_saved_model_gives_the_tested_probabilities_before_and_after_refit(study):
    scored = pd.read_csv(study / "predictions.csv").query("classifier == 'average'")
    files = [study.parents[1] / "eyes" / path for path in scored["path"]]
    for path in study / MODEL, None:
        model = pipeline.load_model(path or pipeline.refit(study / MODEL))
        found = model.predict(files, prevalence=0.5)["probability"]
        assert found.tolist() == pytest.approx(scored["probability"].tolist(), abs=1e-5)


def test_predicting_in_threads_leaves_the_warning_filters_as_they_were(study):
    before = list(warnings.filters)
    pipeline.load_model(study / MODEL).predict(study.parents[1] / "eyes")
    assert warnings.filters == before


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_clone_learns_anew(study):
    X = joined(study)
    flipped = X.index.str.startswith("normal").astype(int)
    relearned = clone(joblib.load(study / MODEL)).fit(X.to_numpy(), flipped)
    assert relearned.score(X.to_numpy(), flipped) > 0.9


def test_the_report_and_cross_validation_have_it(study):
    place = {"artifacts": study.parent}
    assert "cdr+colour smote-tomek average" in pipeline.report(**place).read_text()
    results = pipeline.cross_validate(folds=2, repeats=1, **place)
    assert results.query("classifier == 'average'")["features"].tolist() == ["cdr+colour"]


def test_each_extractor_fills_its_gaps_as_it_does_alone():
    X, y = blobs(60, features=6)
    X[::7, 0] = np.nan
    blocks, new = (slice(0, 2), slice(2, 6)), np.full((1, 6), np.nan, np.float32)
    steps = ([("prepare", standardiser(X[:, b])), ("lr", LogisticRegression())] for b in blocks)
    models = [Pipeline(one).fit(X[:, b], y) for one, b in zip(steps, blocks, strict=True)]
    alone = [model.predict_proba(new[:, b]) for model, b in zip(models, blocks, strict=True)]
    assert across_extractors(models, X).predict_proba(new) == pytest.approx(np.mean(alone, axis=0))
