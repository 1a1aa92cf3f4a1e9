import json
import shutil
from pathlib import Path

import pytest
import skimage.data

import pipeline
from features.disc import bundle
from features.disc.bundle import Bundle
from pipeline.datasets.demo import demo_folder
from pipeline.screening.folder import ScreeningFolder


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(Bundle.open("v1").folder, tmp_path / "mine")


def test_v1_gives_the_score_that_it_was_released_with():
    row = pipeline.screen(skimage.data.retina(), model="v1", precision="float32").iloc[0]
    assert (row["score"], row["probability"], row["vcdr"]) == pytest.approx(
        (-1.0929, 0.0107, 0.45), abs=0.005
    )


def test_the_bundles_are_small_and_hold_no_pickle():
    files = list(bundle.HOME.glob("*/*"))
    assert sum(path.stat().st_size for path in files) < 70e6
    assert {path.suffix for path in files} == {".safetensors", ".json", ".csv"}


@pytest.mark.parametrize("name", bundle.CONTENTS)
def test_a_changed_file_is_refused(tmp_path, name):
    copied = shutil.copytree(Bundle.open().folder, tmp_path / "mine")
    with (copied / name).open("ab") as file:
        file.write(b" ")
    with pytest.raises(pipeline.ExtractorError, match=f"{name} has changed"):
        Bundle.open(copied)


def test_a_folder_without_a_manifest_screens_under_its_own_name(copied, retina, tmp_path):
    (copied / bundle.MANIFEST).unlink()
    results = pipeline.screen(retina, tmp_path / "out", model=copied)
    assert results["score"].equals(pipeline.screen(retina, model="v1")["score"])
    recorded = ScreeningFolder(tmp_path / "out").metadata()
    assert recorded.model == recorded.bundle == str(copied)


def test_a_bundles_calibration_must_be_for_its_networks(copied, retina):
    path = copied / bundle.CALIBRATION
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "another"}))
    bundle.write_manifest(copied, Bundle.open("v1").manifest)
    with pytest.raises(pipeline.InputError, match="another model"):
        pipeline.screen(retina, model=copied)


def test_what_was_made_with_one_bundle_keeps_it(eyes, upgrade, monkeypatch):
    monkeypatch.chdir(eyes.parent)
    pipeline.extract(eyes, ["cdr", "cdr-learned"])
    pipeline.classify(ensemble="sle")
    learned, plain = (f"artifacts/eyes/models/{name}-lr.joblib" for name in ("cdr-learned", "cdr"))
    pipeline.calibrate(eyes, "site.json")
    for path in demo_folder().glob("*/synthetic_2?.jpg"):  # none of these is among `eyes`
        Path("others", path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("others", path.parent.name))
    pipeline.calibrate("others", "plain.json", plain)
    uses = [{}, {"model": learned}, {"calibration": "site.json"}]
    uses.append({"model": plain, "calibration": "plain.json"})
    few = sorted(eyes.rglob("*.jpg"))[11:13]

    def probabilities():
        return [pipeline.screen(few, **use)["probability"].tolist() for use in uses]

    default, *stored = probabilities()
    upgrade()
    new_default, *still = probabilities()
    assert still == stored
    assert new_default != default
    assert json.loads(Path("plain.json").read_text())["bundle"] is None
