"""The page, as a grader uses it. Each test runs in Chromium, and in Firefox where there is one."""

import mimetypes
import threading

import flask
import pandas as pd
import pytest

import pipeline
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.reviews import Reviews
from pipeline.screening.screener import publish
from tests.helpers import wait_until

expect = pytest.importorskip("playwright.sync_api").expect
DROP = """(bytes) => {
  const files = [new File([new Uint8Array(bytes)], "9_left.jpg")];
  const dataTransfer = { files, items: [], types: ["Files"] };
  document.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
}"""
WATCH_HEIGHTS = """(selector) => {
  window.heights = [];
  const note = () => heights.push(document.querySelector(selector).getBoundingClientRect().height);
  new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
}"""


def verdicts(out):
    folder = ScreeningFolder(out)
    rows = Reviews(folder).applied(folder.results())
    return {name: said for name, said in zip(rows["name"], rows["verdict"], strict=True) if said}


def holding(ending):
    """A hook that keeps such requests waiting, and the event that lets them go."""
    release = threading.Event()

    def hook():
        if flask.request.path.endswith(ending):
            release.wait(60)

    return hook, release


def box_of(page, selector, index=0):
    """Find and measure in one step, since a save may replace the element between two."""
    find = "([s, n]) => document.querySelectorAll(s)[n]?.getBoundingClientRect().toJSON()"
    return page.wait_for_function(find, arg=[selector, index]).json_value()


def drag(page, handle, right, down):
    box = box_of(page, ".current circle", handle)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down)
    page.mouse.up()


def test_a_day_of_grading(open_page, out, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    grader = open_page(out)
    page = grader.page
    expect(page.locator(".row .name")).to_have_text(["1", "4", "2", "3"])
    expect(page.locator(".row").nth(1)).to_contain_text("cut short")
    expect(page.locator(".card h4")).to_contain_text(["Right eye", "Left eye"])

    grader.grade("n")
    grader.press("z")
    expect(page.locator("#count")).to_contain_text("0 of 6 graded")
    for key in "na":
        grader.grade(key)
    expect(page.locator(".row").first).to_contain_text("routine")
    grader.press("k")  # a file that cannot be read takes no verdict, and stalls nothing
    expect(page.locator(".current")).to_contain_text("cut short")
    grader.press("g")
    for key in "ung":
        grader.grade(key)
    expect(page.locator("#count")).to_contain_text("6 of 6 graded")
    expect(page.locator(".row").last).to_contain_text("refer")  # the same file as 2's
    expect(page.locator(".current .twins")).to_contain_text("3/left.jpg")

    grader.press("n")
    expect(page.locator("#status")).to_contain_text("Nothing is left")
    assert verdicts(out) == {
        "1/right.jpg": "normal", "1/left.jpg": "normal", "4/left.jpg": "ungradable",
        "2/right.jpg": "normal", "2/left.jpg": "glaucoma", "3/left.jpg": "glaucoma",
    }  # fmt: skip
    expect(page.locator("#lists")).to_contain_text("up to date")
    assert sorted(pd.read_csv(out / "referrals.csv")["patient"].str[-1]) == ["2", "3"]
    page.select_option("#filter", "overruled")
    expect(page.locator(".row")).to_have_count(3)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_no_key_grades_an_eye_that_was_not_meant(open_page, out):
    hook, release = holding("/rows/5/visit")
    grader = open_page(out, hook)
    page = grader.page
    for field in ("#batches", "#search", ".row >> nth=0"):
        grader.wait()
        page.focus(field) if field[0] == "#" else page.click(field)
        page.keyboard.type("agua")
        expect(page.locator("#search")).to_have_value("" if field == "#batches" else "agua")
        grader.find("")

    grader.press("ArrowDown")  # the next patient is slow to come
    page.keyboard.type("gg")
    expect(page.locator("#status")).to_contain_text("did nothing")
    release.set()
    grader.wait()
    assert not verdicts(out)
    page.click(".row >> nth=2")
    grader.grade("g")
    assert verdicts(out) == {"2/right.jpg": "glaucoma"}


def test_a_failed_save_says_so_until_it_is_mended(open_page, out):
    grader = open_page(out)
    page = grader.page
    grader.wait()
    (out / "reviews").touch()  # so that no folder can be made
    grader.press("g")
    expect(page.locator("#problems")).to_contain_text(
        "Nothing was saved for the verdict of 1, right"
    )
    for key in "jk":
        grader.press(key)
    grader.wait()
    expect(page.locator("#problems")).to_contain_text("Nothing was saved")
    (out / "reviews").unlink()
    grader.grade("g")
    expect(page.locator("#problems")).to_be_empty()


def test_every_drag_is_kept_and_a_cup_stays_in_its_disc(open_page, out):
    hook, release = holding("/outlines")
    grader = open_page(out, hook)
    page, outline = grader.page, ".current .cup-outline"
    for key in "jc":
        grader.press(key)
    before = box_of(page, outline)
    drag(page, 0, 0, -20)
    drag(page, 6, 0, 20)
    release.set()
    expect(page.locator(".current .history li")).to_have_count(2)
    kept, ratio = box_of(page, outline), page.locator(".current .ratio").inner_text()
    assert kept["height"] == pytest.approx(before["height"] + 40, abs=6)

    page.keyboard.down("Shift")
    drag(page, 0, 90, 0)
    page.keyboard.up("Shift")
    expect(page.locator("#problems")).to_contain_text("must lie inside the disc")
    is_back = "([s, x]) => Math.abs(document.querySelector(s).getBoundingClientRect().x - x) < 1"
    page.wait_for_function(is_back, arg=[outline, kept["x"]])
    expect(page.locator(".current .ratio")).to_have_text(ratio)
    for _ in range(2):
        grader.press("z")
    expect(page.locator(".current .ratio")).to_contain_text("±")


def test_a_late_answer_never_takes_a_drag_back(open_page, out):
    is_armed, is_late, release = (threading.Event() for _ in range(3))

    def deliver_late(response):
        is_late.set()
        release.wait(60)
        return response

    def hold_one_visit():
        if flask.request.path.endswith("/visit") and is_armed.is_set():
            is_armed.clear()
            flask.after_this_request(deliver_late)

    grader = open_page(out, hold_one_visit)
    page, outline = grader.page, ".current .cup-outline"
    for key in "jc":
        grader.press(key)
    grader.wait()
    is_armed.set()
    drag(page, 0, 0, -20)
    wait_until(is_late.is_set, seconds=60)
    with page.expect_response(lambda response: "/outlines" in response.url):
        drag(page, 6, 0, 20)
    page.evaluate(WATCH_HEIGHTS, outline)
    kept = box_of(page, outline)["height"]
    release.set()
    expect(page.locator(".current .history li")).to_have_count(2)
    assert min(page.evaluate("heights")) == pytest.approx(kept, abs=3)


def test_the_viewer_zooms_pans_and_changes_its_light(open_page, out):
    grader = open_page(out)
    page, viewer = grader.page, grader.page.locator(".current .viewer")
    expect(viewer).to_contain_class("has-original")
    disc, plain = ".current .viewer .disc-outline", viewer.screenshot()
    before = box_of(page, disc)
    grader.press("e")
    assert (red_free := viewer.screenshot()) != plain
    grader.press("s")  # it takes its levels from the preview, which may come after the original
    expect(viewer.locator("filter [slope]").first).not_to_have_attribute("slope", "1")
    assert viewer.screenshot() != red_free
    grader.press("+")
    zoomed = box_of(page, disc)
    assert zoomed["width"] == pytest.approx(1.4 * before["width"], rel=0.05)
    page.mouse.move(500, 400)
    page.mouse.down()
    page.mouse.move(530, 400)
    page.mouse.up()
    assert box_of(page, disc)["x"] == pytest.approx(zoomed["x"] + 30, abs=2)


def test_a_blind_grader_sees_no_answer_before_giving_one(open_page, out):
    grader = open_page(out)
    page = grader.page
    grader.grade("g")
    grader.sign_in("Grader B")
    page.check("#blind")
    expect(page.locator("#order")).to_have_value("shuffled")
    grader.wait()
    grader.find("1/right")
    expect(page.locator("#count")).to_contain_text("0 of 6 graded by you")
    shown = page.inner_text("#visit") + page.inner_text("#worklist")
    assert not [word for word in ("refer", "routine", "%", "Grader A", "ratio") if word in shown]
    expect(page.locator("#visit :is(polygon, .heat)")).to_have_count(0)
    grader.grade("n")
    expect(page.locator(".card").first).to_contain_text("Graders disagree")
    expect(page.locator(".card").last).to_contain_text("hidden until")
    page.click("#agreement")
    expect(page.locator("#agreed tr").nth(1)).to_contain_text("Grader A and Grader B")


def test_screening_again_never_puts_another_eye_under_a_row(open_page, out, screened_once):
    grader = open_page(out)
    page = grader.page
    grader.wait()
    pipeline.screen([screened_once / "in" / name for name in "32"], out)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#problems")).to_contain_text("screened again")
    expect(page.locator(".row")).to_have_count(2)
    grader.grade("g")
    assert verdicts(out) == {"right.jpg": "glaucoma"}


def test_keys_during_a_drop_grade_only_what_is_on_screen(open_page, out, put_eye, tmp_path):
    hook, release = holding("/finish")
    grader = open_page(out, hook)
    page = grader.page
    grader.wait()
    page.set_input_files("#files", put_eye(tmp_path / "9_left.jpg", "glaucoma", 14))
    expect(page.locator("#progress")).to_be_visible()
    grader.grade("n")
    page.select_option("#batches", "")
    expect(page.locator("#welcome")).to_be_visible()
    page.locator("#batches").blur()
    page.keyboard.type("nn")
    release.set()
    expect(page.locator("#progress")).to_be_hidden()
    assert len(ScreeningFolder(out).results()) == 8
    assert verdicts(out) == {"1/right.jpg": "normal"}


def test_no_key_during_a_second_drop_lands_on_its_unseen_eyes(open_page, out, put_eye, tmp_path):
    hook, release = holding("/files")
    grader = open_page(out, hook)
    page, content = grader.page, put_eye(tmp_path / "a.jpg", "glaucoma", 14).read_bytes()
    grader.wait()
    page.evaluate(DROP, list(content))
    page.click("text=Start a new batch")
    expect(page.locator("#progress")).to_contain_text("Screened 0 of 1")
    page.keyboard.type("nn")
    release.set()
    expect(page.locator("#count")).to_contain_text("0 of 1 graded")
    grader.wait()
    assert not list(tmp_path.rglob("journal.jsonl"))


@pytest.mark.parametrize("slow", ["/batches", "/patients"])
def test_files_picked_while_the_page_loads_join_its_batch(open_page, out, put_eye, tmp_path, slow):
    hook, release = holding(slow)
    page = open_page(out, hook).page
    page.set_input_files("#files", put_eye(tmp_path / "9_left.jpg", "glaucoma", 14))
    release.set()
    expect(page.locator("#count")).to_contain_text("0 of 7 graded")
    expect(page.locator("#batches option")).to_have_count(2)
    expect(page.locator("#problems")).to_be_empty()


def test_files_keep_to_their_new_batch_when_the_grader_opens_another(
    open_page, out, put_eye, tmp_path
):
    is_opening, release = threading.Event(), threading.Event()

    def hold_the_new_batch():
        if flask.request.endpoint == "batches._describe" and is_opening.is_set():
            is_opening.clear()
            release.wait(60)

    grader = open_page(out, hold_the_new_batch)
    page = grader.page
    grader.wait()
    page.select_option("#batches", "")
    expect(page.locator("#welcome")).to_be_visible()
    is_opening.set()
    page.set_input_files("#files", put_eye(tmp_path / "9_left.jpg", "glaucoma", 14))
    wait_until(lambda: not is_opening.is_set(), seconds=60)
    page.select_option("#batches", label="out")
    grader.wait()
    release.set()
    expect(page.locator("#progress")).to_be_hidden()
    (made,) = tmp_path.glob("reviews/*/")
    assert [len(ScreeningFolder(one).results()) for one in (out, made)] == [7, 1]
    expect(page.locator("#count")).to_contain_text("0 of 6 graded")


def test_a_drop_is_resumed_named_and_deleted(open_page, put_eye, tmp_path, browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot pick a folder in Firefox")
    for name, number in ("7_left", 7), ("7_right", 5):
        put_eye(tmp_path / "day" / f"{name}.jpg", "normal", number)
    pipeline.screen(tmp_path / "day", tmp_path / "day" / "results")
    is_cut_off = threading.Event()

    def cut_off():
        if flask.request.path.endswith("/finish") and not is_cut_off.is_set():
            is_cut_off.set()
            flask.abort(503)

    page = open_page(None, cut_off).page
    page.on("dialog", lambda dialog: dialog.accept("<b>Monday"))
    page.set_input_files("#folder", tmp_path / "day")
    expect(page.locator("#problems")).to_contain_text("Nothing was added")
    page.reload()
    expect(page.locator("#waiting")).to_contain_text("2 photograph(s)")
    page.click("#waiting >> text=Add to this batch")
    expect(page.locator("#count")).to_contain_text("0 of 2 graded")

    for action in "#rename", "#delete":
        page.click("summary >> text=Batch")
        page.click(action)
        expect(page.locator("#batches option").last).to_have_text(
            "<b>Monday" if action == "#rename" else "New batch"
        )
    assert not list(tmp_path.glob("reviews/*/"))


def test_a_sheet_says_whose_opinion_each_line_is(open_page, put_eye, tmp_path, printed):
    for number in 5, 7, 19:
        put_eye(tmp_path / "in" / f"8_right_{number}.jpg", "normal", number)
    put_eye(tmp_path / "in" / "8_left_1.jpg", "glaucoma", 21)
    pipeline.screen(tmp_path / "in", tmp_path / "out", name_pattern=r"(?P<patient>8)_(?P<eye>\w+)_")
    grader = open_page(tmp_path / "out")
    for key in "nngn":
        grader.grade(key)
    grader.page.evaluate("window.print = () => (document.body.dataset.printed = 1); 0")
    grader.press("t")
    grader.page.wait_for_selector("[data-printed]")
    expect(grader.page.locator("#sheet polygon")).to_have_count(8)
    expect(grader.page.locator("#sheet .card :is(.refer, .glaucoma)")).to_have_text("glaucoma")
    (text,) = printed(grader.page)
    for part in (
        "screening of 8", "model v2", "Printed on 20", "not a medical device", ": glaucoma",
        "refer Decided by graders", "Model, overruled: routine", "Model, overruled: refer",
    ):  # fmt: skip
        assert part in text
    assert text.count("Grader A, 20") == 4


def test_the_gallery_is_searched_from_disk_across_its_pages(new_page, out, monkeypatch):
    monkeypatch.setattr("pipeline.screening.gallery.PHOTOGRAPHS_A_PAGE", 4)
    folder, page = ScreeningFolder(out), new_page
    publish(folder, folder.results())
    page.goto((out / "gallery.html").as_uri())
    expect(page.locator(".patient h3")).to_have_text(["1", "4"])
    expect(page.locator(".pager b")).to_have_text(["Page 1 of 2"] * 2)
    page.select_option("[name=show]", "retake")
    expect(page.locator(".patient:visible h3")).to_have_text(["4"])
    page.select_option("[name=show]", "")
    page.fill("[name=find]", "3/LEFT")
    page.click("text=1 on page 2")
    expect(page.locator(".patient:visible h3")).to_have_text(["3"])


def test_the_gallery_prints_each_patient_on_one_page(new_page, out, printed):
    folder = ScreeningFolder(out)
    results = pd.concat([folder.results()[:2]] * 14, ignore_index=True)
    names = [f"P{row // 2}x" for row in range(28)]
    publish(folder, results.assign(patient=names, path=names))
    new_page.goto((out / "gallery.html").as_uri())
    pages = printed(new_page)
    assert len(pages) > 1
    assert sum(page.count("Decided by") for page in pages) == 14
    for page in pages:
        assert (
            2 * page.count("Decided by") == page.count("Model: ") == 2 * page.count("Right eye P")
        )
