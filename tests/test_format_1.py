"""`format-1` holds what release 0.2.0 (commit 965aeb4) wrote for a few synthetic eyes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import pipeline
from pipeline.screening.folder import ScreeningFolder

MODELS = ["cdr-lr", "cdr-learned-lr", "dinov2-lr", "inception-mixed7-lr", "attention-cnn-lr"]


def model(name):
    return next(Path().glob(f"artifacts/eyes/runs/*/models/{name}.joblib"))


def near(probabilities, tolerance=2e-3):
    return pytest.approx(probabilities, abs=tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_old_probabilities_under_a_new_default_bundle(released, upgrade, name):
    upgrade()
    tolerance = 0.05 if name.startswith("attention") else 2e-3  # it alone may run in bfloat16
    found = pipeline.screen("photos", model=model(name))["probability"].tolist()
    assert found == near(released[name], tolerance)


def test_calibrations_give_their_old_probabilities_under_a_new_default_bundle(released, upgrade):
    upgrade()
    own = pipeline.screen("photos", "out", calibration="site.json", precision="float32")
    assert own["probability"].tolist() == near(released["site"])
    assert ScreeningFolder(Path("out")).metadata().bundle == "v1"
    saved = pipeline.screen("photos", calibration="site-cdr-lr.json", model=model("cdr-lr"))
    assert saved["probability"].tolist() == near(released["site-cdr-lr"])
    with pytest.raises(pipeline.InputError, match="another model"):
        pipeline.screen("photos", calibration="site.json", model=model("cdr-lr"))


def test_caches_are_classified_and_their_network_is_not_trained_again(released, upgrade):
    upgrade()
    before = pd.read_csv("artifacts/eyes/results.csv")
    assert set(pipeline.classify("eyes", folds=2, repeats=1)["features"]) == set(before["features"])

    metadata = Path("artifacts/eyes/dataset.json")
    metadata.write_text(metadata.read_text().replace("/tmp/study", Path.cwd().as_posix()))
    networks = sorted(Path("artifacts/eyes/networks").iterdir())
    pipeline.extract("eyes", [pipeline.Recipe(name="attention-cnn", epochs=2)])
    assert sorted(Path("artifacts/eyes/networks").iterdir()) == networks
    assert not list(Path("artifacts").glob("eyes-*"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_ensemble_is_refitted_from_its_run(released):
    before = pipeline.load_model(model("cdr-dle")).predict("photos")["probability"]
    after = pipeline.load_model(pipeline.refit(model("cdr-dle"))).predict("photos")["probability"]
    assert after.tolist() == near(before.tolist(), 0.15)
    upgraded = pipeline.load_model(model("cdr-dle"))
    assert upgraded.metadata.out_of_fold
    X, y = (
        np.load("artifacts/eyes/features/cdr.npz")["X"],
        pd.read_csv("artifacts/eyes/images.csv")["label"],
    )
    assert (clone(upgraded.estimator).fit(X, 1 - y).predict(X) != y).mean() > 0.9


def test_a_run_gets_a_report_that_names_its_release(released, monkeypatch):
    monkeypatch.setattr("pipeline.analysis.report.heat_findings", lambda *_: [])  # slow
    assert "Release 0.2.0 made this run" in pipeline.report("eyes").read_text()


def test_a_screening_opens(released):
    folder = ScreeningFolder(Path("results"))
    assert folder.metadata().bundle == "v1"
    assert folder.results()["probability"].tolist() == near(released["built-in"])
