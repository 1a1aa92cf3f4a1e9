"""`format-1` holds what release 0.2.0 (commit 965aeb4) wrote for a few synthetic eyes."""

from pathlib import Path

import pandas as pd
import pytest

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
    assert set(pipeline.classify("eyes")["features"]) == set(before["features"])

    metadata = Path("artifacts/eyes/dataset.json")
    metadata.write_text(metadata.read_text().replace("/tmp/study", Path.cwd().as_posix()))
    networks = sorted(Path("artifacts/eyes/networks").iterdir())
    pipeline.extract("eyes", [pipeline.Recipe(name="attention-cnn", epochs=2)])
    assert sorted(Path("artifacts/eyes/networks").iterdir()) == networks
    assert not list(Path("artifacts").glob("eyes-*"))


def test_an_ensemble_is_refitted_from_its_run(released):
    before = pipeline.load_model(model("cdr-dle")).predict("photos")["probability"]
    after = pipeline.load_model(pipeline.refit(model("cdr-dle"))).predict("photos")["probability"]
    assert after.tolist() == near(before.tolist(), 0.15)


def test_a_screening_opens(released):
    folder = ScreeningFolder(Path("results"))
    assert folder.metadata().bundle == "v1"
    assert folder.results()["probability"].tolist() == near(released["built-in"])
