import shutil

import pandas as pd

import pipeline
from benchmarks.recognition import trimmed
from pipeline.datasets.demo import demo_folder
from tests.helpers import glaucoma, save


def test_each_set_is_left_out_in_turn_and_a_shared_photograph_counts_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for label in ("glaucoma", "normal"):
        files = sorted((demo_folder() / label).glob("*.jpg"))
        for site, name in enumerate("abc"):
            (tmp_path / name / label).mkdir(parents=True)
            for path in files[5 * site : 5 * site + 5]:
                shutil.copy(path, tmp_path / name / label)
    shared = trimmed(pipeline.read_photo(files[0]).pixels, 0.05, 0.05)
    save(tmp_path / "c" / "normal" / "shared.png", shared)
    sets = [word for name in "abc" for word in ("--dataset", name)]
    monkeypatch.setattr("pipeline.comparison.classification.default_folds", lambda _: (2, 1))
    result = glaucoma("study", *sets, "--features", "cdr", "--no-baselines")
    assert result.exit_code == 0, result.output

    (folder,) = tmp_path.glob("artifacts/study-*")
    matrix = pd.read_csv(folder / "matrix.csv").query("sets > 0")
    assert matrix.groupby("trained_on")["tested_on"].sum().to_dict() == {
        "a": "bc", "b": "ac", "c": "ab", "b+c": "a", "a+c": "b", "a+b": "c",
    }  # fmt: skip
    assert set(matrix["n"]) == {10}
    assert "1 image(s) of c were left out" in (folder / "report.html").read_text()
    assert len(pipeline.load_model(folder / matrix["model"].iloc[-1]).metadata.trained_on) == 20
