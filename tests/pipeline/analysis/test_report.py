import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import pipeline
from pipeline.analysis.figures import net_benefit
from tests.helpers import fill_study, glaucoma

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A reported set with a sheet, in which two labels are wrong."""
    home = tmp_path_factory.mktemp("report") / "my study"
    fill_study(home)
    sheet = pd.read_csv(home / "labels.csv").rename(columns={"label": "my verdict"})
    sheet.loc[[0, 1, 23], "my verdict"] = "normal", "sus", "glaucoma"
    sheet.assign(camera=["A & B", "50%_x"] * 12).to_csv(home / "labels.csv", index=False)
    result = glaucoma(
        "run", "--dataset", home / "eyes", "--labels", home / "labels.csv", "--features", "cdr",
        "--label-column", "my verdict", "--treat", "sus=glaucoma", "--artifacts", home / "out",
        "--no-baselines", "--repeats", 1, "--by", "camera", "--by", "age",
    )  # fmt: skip
    assert result.exit_code == 0, result.output
    return home / "out" / "eyes"


@pytest.fixture(scope="module")
def page(folder):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.goto((folder / "report.html").as_uri())
        yield page


def test_on_a_phone_a_models_name_stays_beside_its_figures(page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    row = page.locator("tr.chosen")
    row.locator("td").last.scroll_into_view_if_needed()
    for cell in (row.locator("th"), row.locator("td").last):
        box = cell.bounding_box()
        assert 0 <= box["x"] <= 376 - box["width"]


def test_on_paper_nothing_is_cut_off_or_parted(page, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True
    )
    words = " ".join(text.split())
    for wanted in ("models/cdr-", "Brier score", "--treat", "* marks the recommended model."):
        assert wanted in words
    (row,) = (line for line in text.splitlines() if line.strip().startswith("* cdr"))
    assert row.split()[-1] == "1"  # its rank, in the last column
    for title in page.locator("h2").all_inner_texts():
        assert not any(sheet.rstrip().endswith(title) for sheet in text.split("\f"))


def test_subgroups_cover_every_image_and_their_latex_is_escaped(folder):
    found = pd.read_csv(folder / "figures" / "subgroups.csv")
    assert found.groupby("column")["n"].agg(list).to_dict() == {
        "age": [8, 7, 9],
        "camera": [12] * 2,
    }
    latex = (folder / "figures" / "subgroups.tex").read_text()
    assert r"A \& B" in latex
    assert r"50\%\_x" in latex
    with pytest.raises(pipeline.InputError, match="It has 'age', 'camera'"):
        pipeline.subgroups(by="sex", artifacts=folder.parent)


def test_the_commands_repeat_the_run(folder, tmp_path):
    *lines, _ = (folder / "figures" / "commands.txt").read_text().splitlines()
    for line in lines:
        words = shlex.split(line.replace(str(folder.parent), str(tmp_path)))
        assert glaucoma(*words[1:]).exit_code == 0
    for name in ("predictions.csv", "headline.csv"):
        assert (tmp_path / "eyes" / name).read_text() == (folder / name).read_text()


def test_moved_photographs_are_reported_and_their_pictures_kept(folder, tmp_path):
    before = (folder / "report.html").read_text().count("image/jpeg")
    shutil.copytree(folder.parent, tmp_path / "out")
    metadata = next(tmp_path.glob("out/eyes/runs/*/dataset.json"))
    metadata.write_text(metadata.read_text().replace("my study", "moved"))
    after = pipeline.report(artifacts=tmp_path / "out").read_text()
    assert "24 of the 24 photographs are no longer in" in after
    assert after.count("image/jpeg") == before > 0


def test_an_extractor_has_one_colour_in_every_plot(tmp_path, monkeypatch):
    fill_study(tmp_path)
    worse_first, labelling = ["clinical", "cdr"], pipeline.Labelling(sheet=tmp_path / "labels.csv")
    out = tmp_path / "out"
    pipeline.extract(tmp_path / "eyes", worse_first, labelling=labelling, artifacts=out)
    pipeline.classify(features=worse_first, repeats=1, artifacts=out)
    drawn = []
    monkeypatch.setattr("pipeline.analysis.report.save_plot", lambda plot, _: drawn.append(plot))
    pipeline.report(artifacts=out)
    keys = [key for plot in drawn for legend in plot.legends for key in legend.legend_handles]
    cdr, clinical = (
        {key.get_color() for key in keys if key.get_label().split()[0] == name}
        for name in ("cdr", "clinical")
    )
    assert len(cdr) == len(clinical) == 1
    assert cdr != clinical


def test_net_benefit_charges_a_false_referral_the_thresholds_odds():
    y, score = np.array([1, 1, 0, 0]), np.array([0.9, 0.1, 0.6, 0.1])
    assert net_benefit(y, score, np.array([0.2, 0.7])) == pytest.approx([0.75 / 4, 1 / 4])
