import os
import shutil
from pathlib import Path

import hypothesis
import numpy as np
import pytest
import skimage.data

import pipeline
from cdr.window import resize
from pipeline.data.demo import demo_folder
from tests.helpers import ROOT, save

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
def retina():
    """scikit-image's CC0 photograph of a left eye, at half size. Its disc is at 114, 319."""
    return resize(skimage.data.retina(), 705, 705)


@pytest.fixture
def eyes(tmp_path):
    """A user's folder of class folders, with 12 synthetic eyes in each."""
    for name in ("glaucoma", "normal"):
        (tmp_path / "eyes" / name).mkdir(parents=True)
        for path in sorted((demo_folder() / name).glob("*.jpg"))[:12]:
            shutil.copy(path, tmp_path / "eyes" / name)
    return tmp_path / "eyes"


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
