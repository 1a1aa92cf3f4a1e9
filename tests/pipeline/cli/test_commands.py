import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from safetensors.numpy import load_file

import pipeline
from features.recipe import Recipe
from features.registry import extractor
from pipeline.extraction.recipes import shared
from tests.helpers import ROOT, glaucoma, process


def test_help_imports_nothing_heavy():
    script = "import sys, pipeline.cli.app; assert not {'numpy', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def thinned(eyes, keep):
    for path in sorted((eyes / "glaucoma").iterdir())[keep:]:
        path.unlink()
    return eyes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda eyes: ["extract", "--dataset", "acrimaa"], "one of demo, acrima"),
        (lambda eyes: ["extract", "--features", "vgg"], "cdr, cdr-learned"),
        (lambda eyes: ["extract", "--dataset", thinned(eyes, 0) / "glaucoma"], "no images"),
        (lambda eyes: ["extract", "--dataset", thinned(eyes, 0)], "no glaucoma images"),
        (lambda eyes: ["extract", "--dataset", thinned(eyes, 3)], "too few glaucoma"),
        (lambda eyes: ["extract", "--dataset", eyes / "normal"], "no class folders"),
        (lambda eyes: ["extract", "--dataset", eyes, "--labels", "gone.csv"], "no file gone.csv"),
        (lambda eyes: ["extract", "--features", "cdr", "--epochs", 5], "would ignore --epochs"),
        (lambda eyes: ["extract", "--features", "dinov2", "--grid"], "would ignore --grid"),
        (lambda eyes: ["extract", "--features", "gone.csv"], "no file gone.csv"),
        (lambda eyes: ["classify"], "Nothing has been extracted"),
        (lambda eyes: ["screen", eyes / "gone", "--out", eyes / "out"], "no file or folder"),
        (
            lambda eyes: ["screen", eyes, "--out", eyes / "out", "--prevalence", "5"],
            "between 0 and 1",
        ),
        (lambda eyes: ["reproduce", "--table", "nine"], "ensemble-edc"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(eyes, monkeypatch, arguments, cause):
    monkeypatch.chdir(eyes.parent)
    result = glaucoma(*arguments(eyes))
    assert result.exit_code == 1
    assert cause in result.output


@pytest.mark.parametrize(
    "arguments",
    [
        ["classify", "--data-root", "data"],
        ["refit", "model.joblib", "--artifacts", "artifacts"],
        ["classify", "--dataset", "acrima", "--dataset", "edc"],
    ],
)
def test_an_option_that_would_be_ignored_is_refused(arguments):
    assert glaucoma(*arguments).exit_code == 2


def test_epochs_leave_the_frozen_baseline_frozen():
    def epochs(*names):
        return [one.epochs for one in shared(Recipe(name="", epochs=5), names)]

    assert epochs("cdr", "inception", "inception-cbam") == [None, 0, 5]
    assert epochs("cdr+inception") == [None, 5]


def test_the_main_job_from_end_to_end(eyes, artifacts, tmp_path):
    result = glaucoma(
        "run",
        "--dataset",
        eyes,
        "--artifacts",
        artifacts,
        "--no-baselines",
        "--epochs",
        1,
        "--features",
        "inception-cbam",
        "--features",
        "cdr+inception-cbam",
    )
    assert result.exit_code == 0, result.output
    folder = artifacts / "eyes"
    results = pd.read_csv(folder / "results.csv")
    assert results.groupby("features").size().to_dict() == {
        "inception-cbam": 11,
        "cdr+inception-cbam": 10,
    }
    page = (folder / "report.html").read_text()
    assert all(
        part in page for part in ("Recommended", "Audit", "Calibration", "Training", "Grad-CAM")
    )
    assert "http" not in page.replace("http-equiv", "").split("base64,")[0]
    assert (folder / "figures" / "roc.pdf").exists()

    (weights,) = folder.glob("networks/*/weights.safetensors")
    deep = extractor("inception-cbam")
    paths = [w.path for w in deep.build(deep.complete(Recipe(name="inception-cbam"))).weights]
    trained = {paths[int(index)]: values for index, values in load_file(weights).items()}
    for block in range(10):  # these start at zero
        assert trained[f"cbam{block}_expand/kernel"].any()
        assert trained[f"cbam{block}_where/kernel"].any()

    with pytest.raises(pipeline.InputError, match="has seen training labels"):
        pipeline.cross_validate(features="inception-cbam", artifacts=artifacts)

    model = folder / "models" / "cdr+inception-cbam-dle.joblib"
    before = pipeline.load_model(model).predict(eyes)
    pipeline.extract(eyes, "cdr", artifacts=artifacts, protocol=pipeline.Protocol(seed=1))
    with pytest.raises(pipeline.InputError, match="another split"):
        pipeline.classify(features="inception-cbam", artifacts=artifacts)
    moved = shutil.move(folder, tmp_path / "moved")
    model = moved / "models" / model.name
    assert pipeline.load_model(model).predict(eyes).equals(before)
    shutil.rmtree(moved / "networks")
    with pytest.raises(pipeline.InputError, match="network is missing"):
        pipeline.load_model(model)
    assert "scikit-learn" in json.loads(model.with_suffix(".json").read_text())["libraries"]


def test_tensorflow_starts_in_silence(eyes, artifacts):
    options = "--features", "attention-cnn", "--epochs", 1, "--artifacts", artifacts
    running = process("extract", "--dataset", eyes, *options)
    messages = running.communicate()[1]
    assert (running.returncode, "Training attention-cnn" in messages) == (0, True)
    assert not re.search(r"absl|\.cc:\d|oneDNN|TensorFlow", messages)
