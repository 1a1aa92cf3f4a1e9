import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
import skimage.data
from click.testing import CliRunner
from PIL import Image

from cdr.geometry import Ellipse, combine
from cdr.window import resize
from pipeline.cli.app import app
from pipeline.datasets.demo import demo_folder

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, str(ROOT / "run_pipeline.py")]
PHOTOGRAPH_8_BIT = "1.2.840.10008.5.1.4.1.1.77.1.5.1"


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **{"quality": 95, **options})
    return path


def glaucoma(*arguments):
    """Run a command in this process. An exception that would be a traceback fails the test."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def process(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def nerve_head(cup=(40, 40), disc=(100, 100), shift=(0, 0), size=300):
    """A mask from the horizontal and vertical radii."""
    middle = size / 2
    outer = Ellipse(middle, middle, *disc, 0).filled((size, size))
    return combine(
        outer, Ellipse(middle + shift[0], middle + shift[1], *cup, 0).filled(outer.shape)
    )


def blobs(rows, features=20, share=0.5, gap=1.5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) < share * rows).astype(int)
    X = rng.standard_normal((rows, features)).astype(np.float32)
    X[:, :4] += gap * y[:, None]
    return X, y


def dicom(pixels, photometric="RGB", bits=8, **tags):
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, bits)
    dataset.update({"SOPClassUID": PHOTOGRAPH_8_BIT, "Modality": "OP", **tags})
    return dataset


def save_dicom(path, dataset):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def half_size_retina():
    """scikit-image's CC0 photograph of a left eye, at half size. Its disc is at 114, 319."""
    return resize(skimage.data.retina(), 705, 705)


def fill_eyes(folder):
    """A user's folder of class folders, with 12 synthetic eyes in each."""
    for name in ("glaucoma", "normal"):
        (folder / name).mkdir(parents=True)
        for path in sorted((demo_folder() / name).glob("*.jpg"))[:12]:
            shutil.copy(path, folder / name)
    return folder


def fill_study(folder):
    """The files that the manual's and the docstrings' examples name."""
    eyes = fill_eyes(folder / "eyes")
    save(folder / "photos" / "eye.jpg", half_size_retina())
    files = sorted(path.relative_to(eyes) for path in eyes.rglob("*.jpg"))
    labels = pd.DataFrame({"file": files, "label": [path.parent for path in files]})
    labels.assign(age=range(45, 69), camera=["a", "b"] * 12).to_csv(
        folder / "labels.csv", index=False
    )
