"""Inputs of chosen sizes, made from the public sets. They serve for timing and nothing else."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pydicom
import skimage.data

from cdr.window import Window, resize
from features.training.augmentation import Augmentation, warp
from pipeline import read_photo
from pipeline.core.parallel import in_threads
from pipeline.datasets.labels import CLASSES
from pipeline.datasets.sources import open_dataset
from pipeline.storage.workspace import DatasetFolder


def sample(name: str, size: int, data_root: Path, target: Path) -> Path:
    """`size` of a set's photographs, with the classes in turn for as long as both last."""
    entries = open_dataset(name, data_root).entries
    by_class = ([entry for entry in entries if entry.label == label] for label in CLASSES)
    in_turn = sorted((rank, e.label, e.path) for same in by_class for rank, e in enumerate(same))
    for _, label, path in in_turn[:size]:
        folder = target / CLASSES[label or 0]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path.name)
    return target


def enlarged(source: Path, target: Path, ending: str = ".jpg") -> Path:
    """At 12 megapixels, with a sensor's noise, which sets the cost of decoding."""
    noise = np.random.default_rng(0).integers(0, 5, (3200, 3750, 3), np.uint8)

    def enlarge(path: Path) -> None:
        pixels = cv2.add(resize(read_photo(path).pixels, 3750, 3200), noise)
        _save(target / path.relative_to(source).with_suffix(ending), pixels)

    list(in_threads(enlarge, source.rglob("*.*")))
    return target


def multiplied(source: Path, size: int, target: Path, side: int = 400) -> Path:
    """`size` different files: the photographs over and over, each time turned another way."""
    paths, turn = sorted(source.rglob("*.*")), Augmentation(degrees=180, zoom=0.05, mirror=True)

    def make(number: int) -> None:
        path, rng = paths[number % len(paths)], np.random.default_rng(number)
        pixels = read_photo(path).pixels
        turned = warp(pixels, turn.matrix(rng, Window.whole(pixels), side), side, extend=False)
        _save(target / path.parent.name / f"{number}.jpg", turned)

    list(in_threads(make, range(size)))
    return target


def another_eye(folder: Path) -> Path:
    """Write a photograph that is in none of the sets."""
    _save(path := folder / "another.jpg", skimage.data.retina())
    return path


def patient_table(folder: Path, target: Path) -> Path:
    """Write a table that gives each four files to one patient, as two eyes at two visits."""
    files = sorted(path.relative_to(folder) for path in folder.rglob("*.*"))
    rows = [
        (file, f"P{n // 4}", ("left", "right")[n % 2], ("2020-01-15", "2022-01-15")[n // 2 % 2])
        for n, file in enumerate(files)
    ]
    pd.DataFrame(rows, columns=["file", "patient", "eye", "date"]).to_csv(target, index=False)
    return target


def yardstick_matrix(folder: Path) -> Path:
    """Write a set's `inception` features as the arrays that the yardstick classifies."""
    table, X = DatasetFolder(folder).usable(), np.load(folder / "features" / "inception.npz")["X"]
    train, test = table["split"] == "train", table["split"] == "test"
    np.savez(folder / "matrix.npz", X_train=X[train], y_train=table["label"][train], X_test=X[test])
    return folder / "matrix.npz"


def _save(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".dcm":
        _dicom(pixels).save_as(path, enforce_file_format=True)
    else:  # OpenCV compresses a TIFF by LZW
        cv2.imencode(path.suffix, pixels[..., ::-1])[1].tofile(path)


def _dicom(pixels: np.ndarray) -> pydicom.Dataset:
    dataset = pydicom.Dataset()
    dataset.set_pixel_data(pixels, "RGB", 8)
    dataset.SOPClassUID = pydicom.uid.OphthalmicPhotography8BitImageStorage
    return dataset
