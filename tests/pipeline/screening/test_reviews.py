import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline
from cdr.window import Window
from pipeline.screening import reviews_format_1
from pipeline.screening.corrections import Correction, full_mask, in_photograph
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.journal import Entry
from pipeline.screening.pictures import Outlines
from pipeline.screening.reviews import STALE_NOTICE, Review, Reviews
from pipeline.screening.screener import publish

FOLDER = ScreeningFolder(Path("results"))
OLD_WINDOW = Window(170.79201424404872, 166.91913156372493, 261.28196890283397, 261.98487371305345)
SQUARES = Outlines(
    [[60, 60], [260, 60], [260, 260], [60, 260]],
    [[100, 85], [220, 85], [220, 235], [100, 235]],
    Window(500, 300, 160, 160),
    (600, 800),
)


def said(verdict, grader="A", photograph="p"):
    return Entry(photograph=photograph, kind="verdict", grader=grader, verdict=verdict)


def reviewed():
    return Reviews(FOLDER).applied(FOLDER.results())


@pytest.mark.parametrize(
    ("history", "verdict"),
    [
        ([("glaucoma", "Ann"), ("normal", " ann")], "normal"),
        ([("glaucoma", "A"), ("normal", "B")], "glaucoma"),
        ([("ungradable", "A"), ("normal", "B")], "ungradable"),
        ([("glaucoma", "A"), ("normal", "B"), ("normal", "C")], "normal"),
        ([("glaucoma", "A"), ("", "B")], "glaucoma"),
        ([("glaucoma", ""), ("normal", "A")], "normal"),
        ([("glaucoma", ""), ("normal", "A"), ("", "A")], "glaucoma"),
        ([("glaucoma", ""), ("", "A")], ""),
    ],
)
def test_the_majority_decides_and_a_tie_goes_to_the_gravest(history, verdict):
    assert Review(tuple(said(*one) for one in history)).verdict == verdict


def test_two_programs_share_a_journal_and_a_torn_line_costs_nothing(tmp_path):
    one, other = Reviews(ScreeningFolder(tmp_path)), Reviews(ScreeningFolder(tmp_path))
    one.add(said("normal"))
    with (tmp_path / "reviews" / "journal.jsonl").open("a") as journal:
        journal.write('{"photograph": "p", "ki')
    other.add(said("glaucoma", "B"))
    one.refresh()
    assert one.of("p") == other.of("p") == Review((said("normal"), said("glaucoma", "B")))


@given(st.builds(Window, *[st.floats(100, 900)] * 4))
def test_corrected_outlines_keep_their_place_on_any_close_up(window):
    moved = Correction.of(SQUARES).on(window)
    assert np.allclose(in_photograph(moved), in_photograph(SQUARES), atol=0.05)


def test_a_mask_has_the_photographs_size_and_the_outlines_place():
    mask = full_mask(SQUARES)
    assert mask.shape == (600, 800)
    assert (mask[300, 500], mask[300, 455], mask[300, 445]) == (2, 1, 0)


def test_a_cup_that_leaves_its_disc_is_refused():
    with pytest.raises(pipeline.InputError, match="inside the disc"):
        Correction.of(replace(SQUARES, cup=[[x + 60, y] for x, y in SQUARES.cup]))


@pytest.mark.parametrize(
    ("bundle", "has_cache", "pixels"),
    [("v2", True, 1e-6), ("v1", False, 0.3), ("v2", False, 1)],
)
def test_format_1s_reviews_stay_with_their_photographs(
    released, upgrade, monkeypatch, bundle, has_cache, pixels
):
    stored = json.loads(Path("results/reviews/82b206359766d220.json").read_text())
    drawn = in_photograph(Outlines(**stored["outlines"], window=OLD_WINDOW))
    if has_cache:  # as if the decoder had changed too
        monkeypatch.setattr(reviews_format_1, "_pixel_hash", lambda source: "other")
    else:
        shutil.rmtree("results/eyes")
    before = reviewed()
    upgrade()
    model = pipeline.screen(shutil.move("photos", "moved"), "results", model=bundle)
    shutil.rmtree("results/eyes")
    after = reviewed()

    assert not set(before["id"]) & set(after["id"])
    assert before["verdict"].tolist() == after["verdict"].tolist() == ["normal", "glaucoma", ""]
    assert before["vcdr"][0] == after["vcdr"][0] == 0.5
    outlines = Reviews(FOLDER).of(after["id"][0]).correction.outlines
    assert np.allclose(in_photograph(outlines), drawn, atol=pixels)
    assert outlines.shape == (320, 320)
    assert model["vcdr"][0] == pytest.approx(pd.read_csv("results/results.csv")["vcdr"][0], 1e-4)
    assert model["vcdr"][0] > 0.7
    assert "right eye: glaucoma" in pd.read_csv("results/referrals.csv")["reason"][0]


def test_an_old_review_never_lands_on_another_photograph_of_the_same_name(released, caplog):
    shutil.rmtree("results/eyes")
    shutil.copy("eyes/normal/synthetic_05.jpg", "photos/7_right.jpg")
    pipeline.screen("photos", "results")
    assert reviewed()["verdict"].tolist() == ["normal", "", ""]
    assert "1 review(s) of 0.2.0 fit none" in caplog.text


def test_verdicts_reach_the_lists_and_until_then_the_folder_says_so(released):
    table = pd.read_csv("results/results.csv")
    table.assign(patient=["7", "7", ""]).to_csv("results/results.csv", index=False)
    results, reviews = FOLDER.results(), Reviews(FOLDER)
    reviews.add(said("glaucoma", photograph=results["id"][2][:16]))
    assert Path("results", STALE_NOTICE).exists()
    publish(FOLDER, results)
    assert not Path("results", STALE_NOTICE).exists()
    assert len(pd.read_csv("results/referrals.csv")) == 2
    assert FOLDER.results().equals(results)
