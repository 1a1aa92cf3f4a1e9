import json
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

import pipeline
from classifiers.names import ENSEMBLES, MEMBERS
from pipeline import InputError, Labelling, Protocol
from tests.helpers import ROOT


def figures(results):
    return results.drop(columns=["predict_ms", "extract_ms"])


def test_results_models_and_predictions_agree(classified, eyes):
    results = pd.read_csv(classified / "results.csv")
    assert results["classifier"].tolist() == [*MEMBERS, *ENSEMBLES]
    assert results["recommended"].sum() == 1
    scored = pd.read_csv(classified / "predictions.csv").query("classifier == 'dle'")
    cache = np.load(classified / "features" / "cdr.npz")
    X = cache["X"][np.isin(cache["path"], scored["path"])]
    expected = pytest.approx(scored["probability"].tolist(), abs=1e-5)
    assert joblib.load(classified / "models" / "cdr-dle.joblib").predict_proba(X)[:, 1] == expected
    model = pipeline.load_model(classified / "models" / "cdr-dle.joblib")
    assert (
        model.predict([eyes / path for path in scored["path"]])["probability"].tolist() == expected
    )


def test_classify_needs_neither_photographs_nor_tensorflow(classified, eyes, artifacts):
    before = pd.read_csv(classified / "results.csv")
    shutil.rmtree(eyes)
    script = (
        "import sys, pipeline; pipeline.classify(artifacts=sys.argv[1]);"
        "assert not {'tensorflow', 'keras', 'openvino'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, artifacts], check=True, cwd=ROOT)
    assert figures(pd.read_csv(classified / "results.csv")).equals(figures(before))


def test_a_model_loads_without_this_project(classified):
    script = (
        "import sys; sys.modules.update(pipeline=None, classifiers=None, features=None, cdr=None);"
        "import joblib; print(joblib.load(sys.argv[1]).predict_proba([[0.5] * 9]).shape)"
    )
    command = [sys.executable, "-c", script, classified / "models" / "cdr-sle.joblib"]
    assert subprocess.check_output(command, text=True).strip() == "(1, 2)"


def test_uneven_classes_get_rows_with_and_without_balancing(eyes, artifacts):
    for path in sorted((eyes / "glaucoma").iterdir())[:5]:
        path.unlink()
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    results = pipeline.classify(artifacts=artifacts, ensemble="dle")
    assert results.groupby("balance").size().to_dict() == {"none": 9, "smote-tomek": 9}


def test_an_earlier_run_outlives_later_ones(classified, eyes, artifacts):
    (earlier,) = (classified / "runs").iterdir()
    model = earlier / "models" / "cdr-sle.joblib"
    before = pipeline.load_model(model).predict(eyes)
    pipeline.extract(eyes, "cdr", artifacts=artifacts, protocol=Protocol(seed=5))
    pipeline.classify(artifacts=artifacts, ensemble="dle")
    assert not (classified / "models" / "cdr-sle.joblib").exists()
    assert pipeline.load_model(model).predict(eyes).equals(before)

    model.write_bytes(b"written by other libraries")
    with pytest.raises(InputError, match="glaucoma refit"):
        pipeline.load_model(model)
    assert pipeline.load_model(pipeline.refit(model)).predict(eyes).equals(before)


def test_a_newer_format_is_refused_by_name(classified):
    path = classified / "models" / "cdr-sle.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        pipeline.load_model(path.with_suffix(".joblib"))


def test_cross_validation_scores_every_image(classified, artifacts):
    results = pipeline.cross_validate(artifacts=artifacts, folds=3, repeats=2).set_index(
        "classifier"
    )
    assert (results["n_test"] == 24).all()
    assert results.loc["sle", "auc_low"] <= results.loc["sle", "auc"] > 0.9


def test_shuffled_labels_stay_at_chance_on_real_photographs(real_data, artifacts, tmp_path):
    paths = sorted((real_data / "acrima").rglob("*_ACRIMA.*"))
    shuffled = np.random.default_rng(0).permutation(["_g_" in path.name for path in paths])
    pd.DataFrame({"file": paths, "label": shuffled}).to_csv(tmp_path / "labels.csv")
    options = {
        "labelling": Labelling(sheet=tmp_path / "labels.csv"),
        "protocol": Protocol(test_share=0.4),
    }
    pipeline.extract(real_data / "acrima", "inception", artifacts=artifacts, **options)
    results = pipeline.classify(artifacts=artifacts, balance="smote-tomek")
    assert results["auc"].tolist() == pytest.approx([0.5] * 10, abs=0.1)
