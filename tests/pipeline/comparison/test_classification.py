import json
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

import pipeline
from cdr.window import resize
from classifiers.names import ENSEMBLES, MEMBERS
from pipeline import InputError, Labelling, Protocol
from tests.helpers import ROOT, fill_eyes


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Classified once, for the tests that change nothing."""
    home = tmp_path_factory.mktemp("study")
    folder = pipeline.extract(fill_eyes(home / "eyes"), "cdr", artifacts=home / "artifacts")
    pipeline.classify(artifacts=home / "artifacts")
    return folder


def figures(results):
    return results.drop(columns=["predict_ms", "extract_ms"])


def test_a_small_sets_headline_is_nested_and_its_averaged_model_wins_ties(study):
    headline = pd.read_csv(study / "headline.csv").set_index("model")
    assert set(headline["n"]) == {24}
    assert headline.loc["recommended model", "auc_low"] < 0.95
    assert headline.loc["vertical cup-to-disc ratio", "auc"] > 0.9
    assert pd.read_csv(study / "nested.csv").query("chosen")["path"].is_unique
    assert pd.read_csv(study / "results.csv").query("recommended")["classifier"].item() == "sle"


def test_a_model_keeps_out_of_fold_scores_of_all_but_the_test_images(study):
    kept = pipeline.load_model(study / "models" / "cdr-lr.joblib").metadata.out_of_fold
    images = pd.read_csv(study / "images.csv").query("split != 'test'")
    assert (kept.group, kept.label) == (images["group"].tolist(), images["label"].tolist())
    written = pd.read_csv(study / "out_of_fold.csv").query("classifier == 'lr' and repeat == 0")
    assert kept.probability == pytest.approx(written["probability"].tolist(), abs=1e-5)


def test_results_models_and_predictions_agree(study, eyes):
    results = pd.read_csv(study / "results.csv")
    assert results["classifier"].tolist() == [*MEMBERS, *ENSEMBLES]
    assert results["recommended"].sum() == 1
    scored = pd.read_csv(study / "predictions.csv").query("classifier == 'dle'")
    cache = np.load(study / "features" / "cdr.npz")
    X = cache["X"][np.isin(cache["path"], scored["path"])]
    expected = pytest.approx(scored["probability"].tolist(), abs=1e-5)
    assert joblib.load(study / "models" / "cdr-dle.joblib").predict_proba(X)[:, 1] == expected
    model = pipeline.load_model(study / "models" / "cdr-dle.joblib")
    assert (
        model.predict([eyes / path for path in scored["path"]])["probability"].tolist() == expected
    )


def test_classify_needs_neither_photographs_nor_tensorflow(study, eyes, artifacts):
    before = pd.read_csv(study / "results.csv")
    classified = pipeline.extract(eyes, "cdr", artifacts=artifacts)
    shutil.rmtree(eyes)
    script = (
        "import sys, pipeline; pipeline.classify(artifacts=sys.argv[1]);"
        "assert not {'tensorflow', 'keras', 'openvino'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, artifacts], check=True, cwd=ROOT)
    assert figures(pd.read_csv(classified / "results.csv")).equals(figures(before))


def test_a_model_loads_without_this_project(study):
    script = (
        "import sys; sys.modules.update(pipeline=None, classifiers=None, features=None, cdr=None);"
        "import joblib; print(joblib.load(sys.argv[1]).predict_proba([[0.5] * 9]).shape)"
    )
    command = [sys.executable, "-c", script, study / "models" / "cdr-sle.joblib"]
    assert subprocess.check_output(command, text=True).strip() == "(1, 2)"


def test_uneven_classes_are_saved_both_ways_and_state_their_prevalence(eyes, artifacts):
    for path in sorted((eyes / "glaucoma").iterdir())[:5]:
        path.unlink()
    folder = pipeline.extract(eyes, "cdr", artifacts=artifacts)
    results = pipeline.classify(artifacts=artifacts, ensemble="dle", repeats=1)
    assert results.groupby("balance").size().to_dict() == {"none": 9, "smote-tomek": 9}
    assert all((folder / file).exists() for file in set(results["model"]))
    assert results["model"].is_unique

    model = pipeline.load_model(folder / "models" / "cdr-lr.joblib")
    usual, even = model.predict(eyes), model.predict(eyes, prevalence=0.5)
    share = pd.read_csv(folder / "images.csv").query("split != 'test'")["label"].mean()
    assert set(usual["prevalence"]) == {share}
    odds = [one["probability"] / (1 - one["probability"]) for one in (usual, even)]
    assert (odds[0] / odds[1]).tolist() == pytest.approx([share / (1 - share)] * 19)
    assert usual["predicted"].equals(even["predicted"])


def test_an_earlier_run_outlives_later_ones(classified, eyes, artifacts):
    (earlier,) = (classified / "runs").iterdir()
    model = earlier / "models" / "cdr-sle.joblib"
    before = pipeline.load_model(model).predict(eyes)
    pipeline.extract(eyes, "cdr", artifacts=artifacts, protocol=Protocol(seed=5))
    pipeline.classify(artifacts=artifacts, ensemble="dle", folds=2, repeats=1)
    assert not (classified / "models" / "cdr-sle.joblib").exists()
    assert pipeline.load_model(model).predict(eyes).equals(before)

    model.write_bytes(b"written by other libraries")
    with pytest.raises(InputError, match="glaucoma refit"):
        pipeline.load_model(model)
    assert pipeline.load_model(pipeline.refit(model)).predict(eyes).equals(before)


def test_a_newer_format_is_refused_by_name(study, tmp_path):
    path = shutil.copytree(study / "models", tmp_path / "models") / "cdr-sle.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        pipeline.load_model(path.with_suffix(".joblib"))


def test_a_second_cross_validation_leaves_the_first(eyes, artifacts):
    folder = pipeline.extract(eyes, "cdr", artifacts=artifacts)
    first, second = (
        pipeline.cross_validate(artifacts=artifacts, folds=2, repeats=n) for n in (2, 1)
    )
    assert (first["n_test"] == 24).all()
    assert first.set_index("classifier").loc["sle", "auc"] > 0.9
    kept = first.attrs["folder"]
    assert set(pd.read_csv(kept / "cross_validation.csv")["repeats"]) == {2}
    assert set(pd.read_csv(folder / "cross_validation.csv")["repeats"]) == {1}
    assert len(pd.read_csv(kept / "out_of_fold.csv")) == 24 * 2 * 10
    assert len(pd.read_csv(second.attrs["folder"] / "folds.csv")) == 2 * 10


def test_a_changed_label_sheet_stops_the_comparison(eyes, artifacts, tmp_path):
    files, sheet = sorted(eyes.rglob("*.jpg")), tmp_path / "labels.csv"
    labels = pd.DataFrame({"file": files, "label": [path.parent.name for path in files]})
    labels.to_csv(sheet, index=False)
    pipeline.extract(eyes, "cdr", artifacts=artifacts, labelling=Labelling(sheet=sheet))
    labels.assign(label=labels["label"].to_numpy()[::-1]).to_csv(sheet, index=False)
    for compare in (pipeline.classify, pipeline.cross_validate):
        with pytest.raises(InputError, match=r"labels\.csv has changed"):
            compare(artifacts=artifacts)


def test_shuffled_labels_stay_at_chance_on_real_photographs(real_data, artifacts, tmp_path):
    paths = sorted((real_data / "acrima").rglob("*_ACRIMA.*"))
    shuffled = np.random.default_rng(0).permutation(["_g_" in path.name for path in paths])
    pd.DataFrame({"file": paths, "label": shuffled}).to_csv(tmp_path / "labels.csv")
    options = {
        "labelling": Labelling(sheet=tmp_path / "labels.csv"),
        "protocol": Protocol(test_share=0.4),
    }
    pipeline.register("thumbnail", lambda image: resize(image, 12, 12))
    pipeline.extract(real_data / "acrima", "thumbnail", artifacts=artifacts, **options)
    results = pipeline.classify(artifacts=artifacts, balance="smote-tomek", folds=3, repeats=1)
    assert results["validation_auc"].tolist() == pytest.approx([0.5] * 10, abs=0.1)
    assert results["auc"].tolist() == pytest.approx([0.5] * 10, abs=0.1)


def test_a_single_fold_chooses_on_the_validation_split(eyes, artifacts):
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    results = pipeline.classify(folds=1, artifacts=artifacts)
    assert set(results["validated_on"]) == {"validation split"}
    assert results.attrs["headline"][0]["images"] == "test"
    with pytest.raises(pipeline.InputError, match="cannot be repeated"):
        pipeline.classify(folds=1, repeats=2, artifacts=artifacts)
