from pathlib import Path

import pandas as pd
import pytest

import pipeline
from pipeline import InputError, Labelling
from pipeline.screening.predictor import Predictor
from tests.helpers import glaucoma


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_saved_screening_is_scored_by_image_eye_and_patient_with_no_network(
    photograph, monkeypatch
):
    eyes = {"1_left": 1, "1_left_2": 1, "1_right": 0, "2_left": 0, "2_right": 0, "3_left": 1}
    for name in eyes:
        photograph(f"in/{name}.jpg", "refer" if name.startswith("1_left") else "routine")
    pd.DataFrame({"file": list(eyes), "label": eyes.values()}).to_csv("labels.csv", index=False)
    pipeline.screen("in", "out")
    monkeypatch.setattr(Predictor, "load", None)

    labelling = Labelling(sheet="labels.csv")
    scores = pipeline.evaluate(screening="out", labelling=labelling).set_index("level")
    assert scores["n_test"].to_dict() == {"image": 6, "eye": 5, "patient": 3}
    assert scores["sensitivity"].tolist() == pytest.approx([2 / 3, 1 / 2, 1 / 2])
    assert (scores["specificity_low"] < 0.6).all()
    eager = pipeline.evaluate(screening="out", labelling=labelling, sensitivity=0.999)
    assert eager["sensitivity"].tolist() == [1, 1, 1]
    assert len(list(Path("out/evaluations").glob("*-predictions.csv"))) == 2


def test_a_calibration_is_never_scored_on_its_own_images(eyes):
    result = glaucoma("calibrate", "--dataset", eyes, "--out", "site.json")
    assert "Cross-validated" in result.output
    assert "12 images" in result.output
    with pytest.raises(InputError, match="set this calibration"):
        pipeline.evaluate(eyes, calibration="site.json")
    assert pipeline.evaluate("demo", calibration="site.json")["n_test"][0] == 36
    results = pipeline.screen(eyes, calibration="site.json", prevalence=0.5)
    assert results["probability"].mean() == pytest.approx(0.5, abs=0.06)


def test_a_users_own_model_screens_and_is_evaluated_on_new_images_only(classified, eyes, artifacts):
    model = classified / "models" / "cdr-sle.joblib"
    own = pipeline.load_model(model).predict(eyes)["probability"].tolist()
    results = pipeline.screen(eyes, model=model)
    assert results["probability"].tolist() == pytest.approx(own, abs=1e-4)
    assert "95% interval" in results.attrs["evidence"]
    trained = (pd.read_csv(classified / "images.csv")["split"] != "test").sum()
    assert pipeline.evaluate("demo", model, artifacts=artifacts)["n_test"][0] == 60 - trained


def test_a_model_without_out_of_fold_scores_promises_no_rate(released):
    model = next(Path().glob("artifacts/eyes/runs/*/models/cdr-lr.joblib"))
    promised = pipeline.screen("photos/7_left.jpg", model=model).attrs
    assert promised["sensitivity"] is None
    assert "No sensitivity or specificity is promised" in promised["evidence"]


def test_evaluation_leaves_out_the_patients_who_trained_the_bundle(real_data, public_workspace):
    scores = pipeline.evaluate("drishti", data_root=real_data, artifacts=public_workspace).iloc[0]
    assert scores["n_test"] == 51 - 18
    assert scores["auc"] > 0.85
