import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

import pipeline
from cdr.geometry import measure
from cdr.window import Window, resize
from pipeline.core.files import MARKER
from pipeline.datasets.demo import synthetic_eye
from tests.helpers import ROOT, glaucoma, save

NOT_FUNDUS = (
    "astronaut brick camera cell checkerboard chelsea clock coffee coins colorwheel grass gravel "
    "horse hubble_deep_field immunohistochemistry logo moon page rocket shepp_logan_phantom text"
)


def test_the_command_writes_a_row_a_mask_and_a_card_for_each_image(clinic):
    out = clinic / "out"
    for _ in range(2):  # the second time, our own pictures lie among the inputs
        result = glaucoma("screen", clinic, "--out", out, "--masks", "--strict")
        assert result.exit_code == 3
        assert "1 ungradable, 1 error" in result.output
        assert "sensitivity ran from 0.55 to 0.89" in result.output
    table = pd.read_csv(out / "results.csv")
    assert table["status"].tolist() == ["ungradable", "error", "ok", "ok"]
    assert table["action"].tolist() == ["retake", "retake", "routine", "routine"]
    assert table["probability"].notna().tolist() == table["reason"].isna().tolist()
    left = table.iloc[2]
    assert (left["disc_x"], left["disc_y"]) == pytest.approx((114, 319), abs=15)
    mask = np.array(Image.open(out / "masks" / "a" / "7_left.jpg.png"))
    assert mask.shape == (705, 705)
    assert measure(mask).vcdr == pytest.approx(left["vcdr"], abs=0.03)
    assert (out / "gallery.html").read_text().count("<figure>") == 4
    assert pd.read_csv(out / "patients.csv")["action"].tolist() == ["routine", "retake", "retake"]
    assert not (out / "earlier").exists()


def test_the_same_eye_gets_the_same_answer(tmp_path):
    retina = skimage.data.retina()
    variants = [
        retina,
        np.fliplr(retina),
        resize(retina, 705, 705),
        resize(retina, 1411, 1000),
        save(tmp_path / "a.jpg", retina, quality=75),
        save(tmp_path / "large.jpg", resize(retina, 4900, 4900)),
        np.pad(retina, ((0, 0), (500, 300), (0, 0))),
    ]
    results = pipeline.screen(variants)
    assert results["eye"].tolist() == ["left", "right", *["left"] * 5]
    assert np.ptp(results["vcdr"]) < 0.04
    assert np.ptp(results["probability"]) < 0.05
    assert results["disc_x"][5] == pytest.approx(results["disc_x"][0] * 4900 / 1411, abs=10)


@pytest.mark.parametrize("diameters", [1.2, 2, 4])
def test_tight_and_loose_crops_are_judged(retina, diameters):
    crop = Window(110, 322, 92, 100).grown(diameters).crop(retina, 224)
    row = pipeline.screen(crop).iloc[0]
    assert row["status"] == "ok"
    assert (row["disc_x"], row["disc_y"]) == pytest.approx((112, 112), abs=30 / diameters)


def test_no_other_picture_is_judged():
    pictures = [getattr(skimage.data, name)() for name in NOT_FUNDUS.split()]
    pictures.append(np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8))
    assert set(pipeline.screen(pictures)["status"]) == {"ungradable"}


def noisy(image):
    return np.clip(image + np.random.default_rng(0).normal(0, 3, image.shape), 0, 255).astype("u1")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: image // 20, "dark"),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 8), "blurred"),
        (lambda image: image[150:550, 250:650], "disc"),
        (np.zeros_like, "dark"),
        (lambda image: noisy(cv2.GaussianBlur(image, (0, 0), 8)), "blurred"),
        (lambda image: noisy(resize(cv2.GaussianBlur(image, (0, 0), 8), 224, 224)), "blurred"),
        (lambda image: image // 12 + np.array([190, 160, 120], np.uint8), "hazy"),
        (lambda image: cv2.convertScaleAbs(image, alpha=2.2), "bright"),
        (lambda image: image[:345], "cut off"),
        (lambda image: image[295:], "cut off"),
        (lambda image: image[:, 95:], "cut off"),
        (lambda image: np.pad(image[:345], ((0, 360), (0, 0), (0, 0))), "cut off"),
        (lambda image: np.hstack([image, np.fliplr(image)]), "more than one disc"),
        (lambda image: np.vstack([image, image[:40] * 0, image]), "more than one disc"),
        (lambda image: image[..., 1], "red-free"),
        (lambda image: image * np.array([0, 1, 0], np.uint8), "red-free"),
    ],
)
def test_a_spoilt_photograph_is_ungradable(retina, spoil, reason):
    for precision in ("auto", "float32"):
        row = pipeline.screen(spoil(retina), precision=precision).iloc[0]
        assert (row["status"], row["action"]) == ("ungradable", "retake")
    # Near a limit, rounding decides which of several faults is named.
    assert reason in row["reason"]


def test_quality_falls_as_the_blur_grows(retina):
    blurred = [retina, *(cv2.GaussianBlur(retina, (0, 0), sigma) for sigma in (1.2, 2))]
    assert (np.diff(pipeline.screen(blurred)["quality"]) < 0).all()


def test_the_heat_lies_on_the_disc_and_a_normal_eye_stays_cold(tmp_path):
    eyes = [synthetic_eye(ratio, np.random.default_rng(0)) for ratio in (0.85, 0.3)]
    names = pipeline.screen(eyes, tmp_path)["id"]
    hot, cold = (np.array(Image.open(tmp_path / "eyes" / f"{n}-heat.png"))[..., 3] for n in names)
    assert hot[12:36, 12:36].mean() > 1.5 * hot.mean() > 0
    assert not cold.any()


def test_a_grey_photograph_can_still_be_referred():
    row = pipeline.screen(synthetic_eye(0.85, np.random.default_rng(0))[..., 1]).iloc[0]
    assert (row["status"], row["action"]) == ("ok", "refer")


def test_prevalence_moves_probabilities_and_specificity_moves_referrals(eyes):
    usual, rare, strict = (
        pipeline.screen(eyes, eyes.with_name("out"), calibration="default", **options)
        for options in ({}, {"prevalence": 0.01}, {"specificity": 0.99})
    )
    assert (rare["probability"] < usual["probability"]).all()
    assert rare["action"].equals(usual["action"])
    assert strict.attrs["specificity"] == pytest.approx(0.99)
    assert (strict["action"] == "refer").equals(strict["probability"] > strict.attrs["threshold"])
    assert strict.attrs["referrals_per_1000"] < usual.attrs["referrals_per_1000"]


def test_no_results_are_overwritten(clinic, tmp_path):
    (tmp_path / "results.csv").write_text("my own")
    with pytest.raises(pipeline.InputError, match="another --out"):
        pipeline.screen(clinic, tmp_path)
    for images in (clinic, clinic / "a"):
        pipeline.screen(images, tmp_path / "out")
    assert len(pd.read_csv(next(tmp_path.glob("out/earlier/*/results.csv")))) == 4


def test_a_first_screening_opens_no_connection_and_needs_no_tensorflow(clinic, monkeypatch):
    monkeypatch.setenv("GLAUCOMA_CACHE", str(clinic / "empty"))
    script = """if True:
        import os, sys, pipeline
        sys.addaudithook(lambda event, _: event.startswith("socket.") and event != "socket.__new__"
                         and event != "socket.gethostname" and os._exit(7))
        assert (pipeline.screen(sys.argv[1])["status"] == "ok").sum() == 2
        assert "tensorflow" not in sys.modules and sys.modules["openvino_telemetry"] is None
    """
    subprocess.run([sys.executable, "-c", script, clinic], check=True, cwd=ROOT)


def test_every_idrid_disc_is_found(real_data):
    truth = pd.read_csv(real_data / "idrid" / "centres.csv")
    files = [real_data / "idrid" / name for name in truth["image"]]
    found = pipeline.screen(files, precision="float32")  # one eye lies at a limit
    is_gradable = found["status"] == "ok"
    assert is_gradable.sum() >= 14
    assert found["reason"][~is_gradable].str.contains("a grader must look").all()
    found, truth = found[is_gradable], truth[is_gradable]
    assert (
        np.hypot(found["disc_x"] - truth["disc_x"], found["disc_y"] - truth["disc_y"]) < 130
    ).all()
    assert (found["eye"] == np.where(truth["disc_x"] > truth["fovea_x"], "right", "left")).all()


def test_deleted_pictures_are_drawn_again(clinic, tmp_path):
    out = tmp_path / "out"
    pipeline.screen(clinic, out)
    pictures = sorted(out.glob("eyes/*-*-*"))
    for picture in pictures[::3]:
        picture.unlink()
    (out / "eyes" / MARKER).unlink()
    (out / "screening.json").unlink()
    pipeline.screen(clinic, out)
    assert sorted(out.glob("eyes/*-*-*")) == pictures


def test_the_longest_name_gets_its_mask(retina, tmp_path):
    save(tmp_path / "in" / f"{'é' * 124}a.jpg", retina)
    pipeline.screen(tmp_path / "in", tmp_path / "out", masks=True)
    assert len(list(tmp_path.glob("out/masks/é*.png"))) == 1
