import re
import shutil

import pandas as pd
import pytest

import pipeline
from tests.helpers import process

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture
def open_page(artifacts):
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser_path:
        pytest.skip("needs Chromium on the PATH")
    servers, problems = [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=browser_path, args=QUIET)

        def opened(*earlier):
            servers.append(process("serve", *earlier, "--port", 0, "--artifacts", artifacts))
            address = next(
                m[0] for line in servers[-1].stderr if (m := re.search(r"http://127\S+", line))
            )
            page = browser.new_page()
            page.on("pageerror", lambda error: problems.append(error))
            page.on("request", lambda r: r.url.startswith(address) or problems.append(r.url))
            page.goto(address)
            return page

        yield opened
        browser.close()
    for server in servers:
        server.kill()
        server.communicate()
    assert not problems


def test_a_grader_works_through_a_dropped_folder(open_page, clinic):
    page = open_page()
    page.set_input_files("#folder", clinic)
    expect(page.locator("#eye .finding")).to_contain_text(
        "below the referral threshold", timeout=60_000
    )
    expect(page.locator("#tabs button")).to_have_text(["By risk (2)", "Not judged (2)"])

    expect(page.locator("#eye .heat")).to_be_hidden()
    page.keyboard.type("hc")
    expect(page.locator("#eye .heat")).to_be_visible()
    ratio = page.locator("#eye td").first.inner_text()
    handle = page.locator("#eye circle").first.bounding_box()
    page.mouse.move(handle["x"] + 4, handle["y"] + 4)
    page.mouse.down()
    page.mouse.move(handle["x"] + 4, handle["y"] - 30)
    page.mouse.up()
    expect(page.locator("#eye .verdict")).to_contain_text("corrected")
    assert float(page.locator("#eye td").first.inner_text()) > float(ratio[:4]) + 0.05

    page.keyboard.type("ga")
    expect(page.locator(".row")).to_contain_text(["✓ glaucoma", "✓ normal"])
    with page.expect_download() as download:
        page.click("#export")
    assert sorted(pd.read_csv(download.value.path())["label"]) == ["glaucoma", "normal"]

    page.evaluate("window.print = () => {}; 0")
    page.keyboard.type("t")
    expect(page.locator("#sheet article")).to_have_count(2)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1

    page.click("text=Not judged")
    page.keyboard.type("j")
    expect(page.locator("#eye .finding")).to_contain_text("cut short")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_five_thousand_rows_draw_only_those_in_view(open_page, clinic, tmp_path):
    table = pipeline.screen(clinic / "a", tmp_path / "out").sample(
        5000, replace=True, random_state=0
    )
    table = table.assign(
        path=[f"<b>{n}.jpg" for n in range(5000)], patient="", score=range(5000, 0, -1)
    )
    table.to_csv(tmp_path / "out" / "results.csv", index=False)
    page = open_page(tmp_path / "out")
    expect(page.locator("#eye h2")).to_contain_text("<b>0.jpg")
    page.evaluate("document.querySelector('#worklist').scrollTop = 1e9")
    page.click("text=4999.jpg")
    expect(page.locator("#eye h2")).to_contain_text("4999.jpg")
    assert page.locator(".row").count() < 40
