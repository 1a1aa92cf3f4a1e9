import shutil
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import waitress

import pipeline
from pipeline.datasets.demo import demo_folder
from pipeline.patients.model import PatientOptions
from pipeline.review.batches import Batches
from pipeline.review.server import create_app
from pipeline.screening.settings import Settings
from tests.helpers import save

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
BROWSERS = {"chromium": ("chromium", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
# The demo's clearest eyes. Patient 3's left eye is patient 2's very file.
EYES = {
    "1/right.jpg": ("glaucoma", 21), "1/left.jpg": ("normal", 7), "2/right.jpg": ("normal", 5),
    "2/left.jpg": ("normal", 19), "3/left.jpg": ("normal", 19),
}  # fmt: skip


@pytest.fixture(scope="session")
def put_eye():
    def put(path, kind="normal", number=25):
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(demo_folder() / kind / f"synthetic_{number:02}.jpg", path)

    return put


@pytest.fixture(scope="session")
def screened_once(tmp_path_factory, put_eye):
    home = tmp_path_factory.mktemp("programme")
    for name, eye in EYES.items():
        put_eye(home / "in" / name, *eye)
    save(home / "in" / "4" / "left.jpg", np.zeros((99, 99, 3), np.uint8))
    (home / "in" / "4" / "right.jpg").write_bytes((home / "in/1/left.jpg").read_bytes()[:900])
    pipeline.screen(home / "in", home / "out")
    return home


@pytest.fixture
def out(screened_once, tmp_path):
    """A screening of four patients: 1 to refer, 4 to call back, and 2 and 3 routine."""
    return shutil.copytree(screened_once / "out", tmp_path / "out")


@pytest.fixture
def start(tmp_path):
    """A function that starts the application, as `serve` would on a folder or on none."""
    started = []

    def app(folder=None):
        started.append(batches := Batches(tmp_path / "reviews", Settings()))
        return create_app(batches, PatientOptions(), batches.open(Path(folder)) if folder else "")

    yield app
    for batches in started:
        for batch in batches.listing():
            batches.get(batch["key"]).cancel_writing()


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, BROWSERS[request.param])), None)
    if not path:
        pytest.skip(f"needs {request.param} on the PATH")
    playwright.expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        if request.param == "chromium":
            launched = driver.chromium.launch(executable_path=path, args=QUIET)
        else:  # an ordinary Firefox, over WebDriver BiDi
            launched = driver.firefox.launch(executable_path=path, channel="moz-firefox")
            try:
                launched.new_context().close()
            except playwright.Error as error:  # 1.66 needs a command that Firefox 153 lacks
                pytest.skip(f"this Playwright cannot drive this Firefox; try 1.63: {error}")
        yield launched
        launched.close()


@dataclass
class Grader:
    page: object

    def wait(self):
        """Look at the eye on screen."""
        self.page.wait_for_selector("#visit[data-seen]")

    def press(self, key):
        self.wait()
        self.page.keyboard.press(key)

    def grade(self, key):
        """Give a verdict, and wait for the page to take it in."""
        self.wait()
        with self.page.expect_response(lambda response: "since=" in response.url):
            self.page.keyboard.press(key)
            self.page.wait_for_function("() => /^Saved/.test(document.all.status.textContent)")
            self.page.evaluate("document.all.status.textContent = ''")

    def find(self, text):
        self.page.fill("#search", text)
        self.page.keyboard.press("Enter")
        self.wait()

    def sign_in(self, name):
        """Type a name. In Firefox, `fill` sets it by script, which fires no change."""
        self.page.locator("#grader").select_text()
        self.page.keyboard.type(name)
        self.page.keyboard.press("Enter")
        self.page.wait_for_function("(name) => localStorage.grader === name", arg=name)
        self.wait()


@pytest.fixture
def new_page(browser):
    """A page that fails its test if a script does, or if it asks for anything elsewhere."""
    context, problems = browser.new_context(viewport={"width": 1200, "height": 800}), []
    page, own = context.new_page(), ("http://127.0.0.1:", "file:", "blob:", "data:")
    # For a screenshot, the driver adds a style sheet that the page's policy refuses.
    page.on("pageerror", lambda error: "style-src-elem" in str(error) or problems.append(error))
    page.on("request", lambda asked: asked.url.startswith(own) or problems.append(asked.url))
    yield page
    context.close()
    assert not problems


@pytest.fixture
def open_page(start, new_page):
    servers = []

    def opened(folder=None, before_request=None):
        app = start(folder)
        if before_request:
            app.before_request(before_request)
        servers.append(server := waitress.create_server(app, host="127.0.0.1", port=0, threads=8))
        threading.Thread(target=server.run, daemon=True).start()
        new_page.add_init_script("if (location.host) localStorage.grader ??= 'Grader A'")
        new_page.goto(f"http://127.0.0.1:{server.effective_port}/")
        return Grader(new_page)

    yield opened
    for server in servers:
        server.task_dispatcher.shutdown()
        with suppress(OSError):  # the server may close its pipe before this has written to it
            server.trigger.pull_trigger(server.close)


@pytest.fixture
def printed(browser, tmp_path):
    """A function that prints a page on A4, and returns the text of each of the PDF's pages."""
    if browser.browser_type.name != "chromium" or not shutil.which("pdftotext"):
        pytest.skip("needs Chromium and pdftotext")

    def texts(page):
        page.pdf(path=tmp_path / "printed.pdf", format="A4")
        text = subprocess.check_output(
            ["pdftotext", "-raw", tmp_path / "printed.pdf", "-"], text=True
        )
        return [" ".join(one.split()) for one in text.split("\f")[:-1]]

    return texts
