"""How quickly the review page opens a large screening and answers a key, in headless Chromium.

python -m benchmarks.page

The networks run on two photographs, whose rows and pictures are then repeated under new names.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
import skimage.data
from playwright.sync_api import Page, sync_playwright

import pipeline
from benchmarks.timing import PRODUCT
from pipeline.core.files import write_image
from pipeline.review.batches import Batches
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.journal import Entry, Journal, now
from pipeline.screening.results import decided
from pipeline.screening.settings import Settings

MOST_SECONDS_TO_OPEN, MOST_MS_A_KEY = 2, 100
PICTURES = ("-photo.jpg", "-disc.jpg", "-heat.png", ".json")
# Notes when each eye has been drawn: since the key, or else since the page was asked for.
STOPWATCH = """
localStorage.setItem("grader", "benchmark");
window.times = [];
let since = 0;
addEventListener("keydown", (event) => (since = event.timeStamp), true);
document.addEventListener("shown", () => requestAnimationFrame(() => times.push(performance.now() - since)));
"""  # noqa: E501


def large_screening(home: Path, count: int) -> Path:
    """Write a screening of `count` photographs, two a patient, of which half have a verdict."""
    retina = skimage.data.retina()
    write_image(home / "photos" / "1_left.jpg", retina)
    write_image(home / "photos" / "1_right.jpg", np.fliplr(retina))
    folder = ScreeningFolder(home / "results")
    pair, point = pipeline.screen(home / "photos", folder.path), folder.point()
    assert point
    rows = pair.iloc[np.arange(count) % 2].reset_index(drop=True)
    ids = [hashlib.sha256(b"%d" % row).hexdigest()[:16] + "-000000" for row in range(count)]
    for old, new in zip(rows["id"], ids, strict=True):
        for ending in PICTURES:
            os.link(folder.eyes / f"{old}{ending}", folder.eyes / f"{new}{ending}")
    patients = [f"clinic/{row // 2}" for row in range(count)]
    rows = rows.assign(
        id=ids, patient=patients, path=patients + ("_" + rows["eye"] + ".jpg"),
        score=np.random.default_rng(0).normal(-0.7, 0.7, count),
    )  # fmt: skip
    folder.save_record(decided(rows, point), point, folder.metadata())
    Journal(folder.path / "reviews" / "journal.jsonl").append(
        [
            Entry(photograph=eye[:16], kind="verdict", grader="other", time=now(), verdict="normal")
            for eye in ids[: count // 2]
        ]
    )
    return folder.path


@contextmanager
def served(artifacts: Path, batch: str = "") -> Iterator[Page]:
    """Start `serve`, and yield its page with the stopwatch running."""
    command = [sys.executable, *map(str, (PRODUCT, "serve", "--port", 0, "--artifacts", artifacts))]
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.add_init_script(STOPWATCH)
            addresses = (re.search(r"http://\S+", line) for line in server.stderr or [])
            page.goto(f"{next(filter(None, addresses))[0]}#{batch}")
            yield page
    finally:
        server.kill()
        server.communicate()


def press(page: Page, key: str, times: int) -> np.ndarray:
    """Press a key whenever an eye has shown for a moment, and return each wait in ms."""
    page.evaluate("times.length = 0")
    for pressed in range(times):
        page.wait_for_selector("#visit[data-seen]")
        page.wait_for_timeout(250)
        page.keyboard.press(key)
        page.wait_for_function("(pressed) => times.length > pressed", arg=pressed, polling=100)
    return np.array(page.evaluate("times"))


@click.command(help=__doc__)
@click.option("--photographs", default=20_000, show_default=True)
@click.option("--presses", default=40, show_default=True)
def main(photographs: int, presses: int) -> None:
    """Start `serve`, open a large folder for the first time, and grade."""
    with tempfile.TemporaryDirectory() as scratch:
        results = large_screening(Path(scratch), photographs)
        # Named to `serve`, the folder would be read before the stopwatch starts.
        key = Batches(Path(scratch, "reviews"), Settings()).open(results)
        with served(Path(scratch), key) as page:
            page.wait_for_function("() => times.length", polling=100)
            opening = page.evaluate("times[0]") / 1000
            waits = {"next eye": press(page, "j", presses), "verdict": press(page, "n", presses)}
    click.echo(f"Opening {photographs:,} photographs: {opening:.2f} s")
    for name, times in waits.items():
        click.echo(
            f"Key for {name}: median {np.median(times):.0f} ms, "
            f"95th percentile {np.percentile(times, 95):.0f} ms, of {presses} presses"
        )
    slowest = max(np.percentile(times, 95) for times in waits.values())
    if opening > MOST_SECONDS_TO_OPEN or slowest > MOST_MS_A_KEY:
        raise SystemExit(f"The aims are {MOST_SECONDS_TO_OPEN} s and {MOST_MS_A_KEY} ms.")


if __name__ == "__main__":
    main()
