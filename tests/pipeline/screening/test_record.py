import shutil
from pathlib import Path

import pandas as pd
import pytest

import pipeline
from pipeline.screening.predictor import Predictor
from tests.helpers import save


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def screened(monkeypatch):
    """The names of the files that the networks really ran on."""
    names, real = [], Predictor.__call__
    monkeypatch.setattr(Predictor, "__call__", lambda p, f: names.append(f.name) or real(p, f))
    return names


def referrals():
    return pd.read_excel("out/referrals.xlsx", engine="calamine")


def patients(column="action"):
    return pd.read_csv("out/patients.csv", dtype=str).set_index("patient")[column].to_dict()


def test_tomorrows_folder_joins_todays_and_costs_only_itself(photograph, screened):
    photograph("mon/1.jpg", "refer"), photograph("mon/2.jpg"), photograph("tue/3.jpg")
    Path("t.csv").write_text(
        "file,patient,eye,date,clinic\n1,A,L,2024-01-01,x\n2,B,L,2024-01-01,y\n3,A,L,2025-01-01,z\n"
    )
    first = pipeline.screen("mon", "out", table="t.csv", specificity=0.9, prevalence=0.03)
    shutil.rmtree("mon")
    both = pipeline.screen("tue", "out", table="t.csv", add=True)
    assert sorted(screened) == ["1.jpg", "2.jpg", "3.jpg"]
    assert both["clinic"].tolist() == ["x", "y", "z"]
    assert both.attrs["threshold"] == first.attrs["threshold"]
    assert both["probability"][:2].equals(first["probability"])
    assert (patients(), patients("earlier_referral")["A"]) == (
        {"A": "routine", "B": "routine"},
        "2024-01-01",
    )
    assert pd.read_csv("out/unmatched.csv").empty
    assert pd.read_csv("out/changes.csv")["change"].tolist() == ["baseline", "discs do not match"]
    assert not Path("out/earlier").exists()
    again = pipeline.screen("tue", "out")  # even with --add forgotten
    assert again.equals(both)


def test_a_cards_old_names_never_replace_the_record_but_a_moved_file_is_one(photograph):
    photograph("card/IMG_1.jpg", "refer")
    pipeline.screen("card", "out", masks=True)
    photograph("card/IMG_1.jpg")
    assert pipeline.screen("card", "out", add=True, masks=True)["action"].tolist() == [
        "refer",
        "routine",
    ]
    assert len(patients()) == len(list(Path("out/masks").rglob("*.png"))) == 2
    photograph("usb/IMG_2.jpg")
    pipeline.screen("usb", "out", add=True)
    Path("usb").rename("archive")
    assert pipeline.screen("archive", "out", add=True)["path"][2:].tolist() == ["archive/IMG_2.jpg"]


def test_a_rerun_keeps_the_calibration_until_told_otherwise(photograph, eyes):
    photograph("in/1.jpg")
    default = pipeline.screen("in").attrs["threshold"]
    pipeline.calibrate(eyes, "site.json")
    site = pipeline.screen("in", "out", calibration="site.json").attrs["threshold"]
    Path("site.json").unlink()
    assert pipeline.screen("in", "out").attrs["threshold"] == site != default
    assert pipeline.screen("in", "out", calibration="default").attrs["threshold"] == default


def test_a_record_keeps_its_bundle_and_mixes_in_no_other(photograph, upgrade):
    photograph("mon/1.jpg"), photograph("tue/2.jpg")
    expected = pipeline.screen(["mon", "tue"])["score"]
    pipeline.screen("mon", "out")
    upgrade()
    assert pipeline.screen("tue", "out", add=True)["score"].equals(expected)
    with pytest.raises(pipeline.InputError, match="another model"):
        pipeline.screen("tue", "out", add=True, model="v2")


def test_nothing_that_a_user_typed_is_lost(photograph):
    photograph("in/1_left.jpg", "refer"), photograph("in/2_left.jpg")
    pipeline.screen("in", "out")
    typed = pd.read_csv("out/patients.csv").assign(Notes=["rang, twice", "fine"], reason="mine")
    typed[::-1].to_csv("out/patients.csv", sep=";", index=False, encoding="utf-8-sig")
    referrals().assign(booked="May").to_excel("out/referrals.xlsx", index=False)
    photograph("in/0_left.jpg", "refer")
    for _ in range(2):
        pipeline.screen("in", "out")
        assert list(patients("Notes").values())[1:] == ["rang, twice", "fine"]
        booked = referrals().dropna(subset="booked")
        assert booked["patient"].tolist() == ["in/1"]
    assert any("mine" in path.read_text() for path in Path("out/earlier").rglob("patients.csv"))


def test_no_mask_outlives_its_photograph(photograph):
    photograph("in/1.jpg"), photograph("in/2.jpg")
    pipeline.screen("in", "out", masks=True)
    photograph("in/1.jpg", "refer")
    pipeline.screen("in", "out")
    assert [path.name for path in Path("out/masks").glob("*.png")] == ["2.jpg.png"]


def test_a_screening_of_format_1_becomes_a_record(released, photograph, upgrade):
    upgrade()
    photograph("study/later/9_left.jpg")
    results = pipeline.screen("later", "results", add=True)
    assert results["probability"][:3].tolist() == pytest.approx(released["built-in"], abs=1e-4)
    assert pd.read_csv("results/patients.csv")["images"].tolist() == [1, 2, 1]
    assert len(pipeline.screen("photos", "results", add=True)) == 4


def test_format_1s_unnamed_calibration_is_asked_for(released):
    table = pd.read_csv("results/results.csv").assign(probability=released["site"])
    table.to_csv("results/results.csv", index=False)
    with pytest.raises(pipeline.InputError, match="--calibration"):
        pipeline.screen("photos", "results")


def test_one_eye_at_two_visits_is_aligned_and_within_the_noise(retina):
    save(Path("in/5_OS_20200101.jpg"), retina)
    save(Path("in/5_OS_20240101.jpg"), retina[9:, 5:] // 3 * 2)
    pipeline.screen("in", "out")
    changes = pd.read_csv("out/changes.csv")
    assert changes["change"].tolist() == ["baseline", "within noise"]
    assert all(Path("out", picture).exists() for picture in changes["aligned_picture"])


def test_a_rerun_without_the_table_or_the_pattern_forgets_nothing(photograph):
    for name in ("4_left", "4_right", "x5-2", "IMG_1"):
        photograph(f"in/{name}.jpg")
    Path("t.csv").write_text(
        "file,patient,date,eye,site\n4_left,K,2024-01-01,,a\nIMG_1,,2023-05-05,R,b\n"
    )
    told = pipeline.screen(
        "in", "out", table="t.csv", name_pattern=r"x(?P<patient>\d)-(?P<visit>\d)"
    )
    assert told["patient"].tolist() == ["K", "K", "in/IMG_1.jpg", "5"]
    assert pipeline.screen("in", "out").equals(told)
