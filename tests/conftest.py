import json
import logging
import os
import shutil
from pathlib import Path

import hypothesis
import numpy as np
import pytest
import skimage.data

import pipeline
from features.disc import bundle
from pipeline.extraction.runner import ExtractorRunner
from pipeline.images.reading import DecodedFile
from pipeline.storage.workspace import Workspace
from tests.helpers import ROOT, fill_eyes, half_size_retina, save

hypothesis.settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_salt(tmp_path_factory):
    os.environ["GLAUCOMA_CONFIG"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def real_data():
    root = Path(os.environ.get("GLAUCOMA_DATA", ROOT.parent / "shared" / "data"))
    if not (root / "drishti").is_dir():
        pytest.skip("needs the public data sets: name their folder in GLAUCOMA_DATA")
    return root


@pytest.fixture(scope="session")
def public_workspace(tmp_path_factory):
    """Artifacts that the tests on the public sets share, so that each set is read only once."""
    return Workspace.at(tmp_path_factory.mktemp("public"))


@pytest.fixture(scope="session")
def retina():
    return half_size_retina()


@pytest.fixture
def eyes(tmp_path):
    return fill_eyes(tmp_path / "eyes")


@pytest.fixture
def artifacts(tmp_path):
    return tmp_path / "artifacts"


@pytest.fixture
def classified(eyes, artifacts):
    """The artifacts folder of `eyes`, after both stages on the handcrafted features."""
    folder = pipeline.extract(eyes, "cdr", artifacts=artifacts)
    pipeline.classify(artifacts=artifacts)
    return folder


@pytest.fixture
def clinic(tmp_path, retina):
    """One patient's two eyes, a picture of something else, and a file cut short."""
    folder = tmp_path / "clinic"
    save(folder / "a" / "7_left.jpg", retina)
    save(folder / "a" / "7_right.jpg", np.fliplr(retina))
    save(folder / "cat.png", skimage.data.chelsea())
    (folder / "cut.jpg").write_bytes((folder / "a" / "7_left.jpg").read_bytes()[:9000])
    return folder


@pytest.fixture
def computed(monkeypatch):
    """The names of the files that an extractor really ran on, or the formats of decoded ones."""
    names, real = [], ExtractorRunner.__call__

    def noted(runner, source):
        names.append(source.format if isinstance(source, DecodedFile) else source.name)
        return real(runner, source)

    monkeypatch.setattr(ExtractorRunner, "__call__", noted)
    return names


@pytest.fixture(autouse=True)
def messages_reach_caplog(monkeypatch):
    """The command line takes over the package's logger, for the rest of the process."""
    monkeypatch.setattr(logging.getLogger("pipeline"), "propagate", True)


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Work in a copy of the files that release 0.2.0 wrote, with the probabilities it gave."""
    monkeypatch.chdir(shutil.copytree(ROOT / "tests" / "format-1", tmp_path / "study"))
    return json.loads(Path("probabilities.json").read_text())


@pytest.fixture
def upgrade(monkeypatch):
    """Start with v1 as the default bundle, and give a function that moves on to today's."""
    todays = bundle.DEFAULT_BUNDLE
    monkeypatch.setattr(bundle, "DEFAULT_BUNDLE", "v1")
    return lambda: monkeypatch.setattr(bundle, "DEFAULT_BUNDLE", todays)
