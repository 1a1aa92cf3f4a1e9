"""The experts' outlines: disc and cup in Drishti-GS1 and REFUGE, the disc in ORDS and DRIONS."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cdr.geometry import combine
from pipeline.core.errors import InputError
from pipeline.datasets.labels import Entry
from pipeline.datasets.public import is_outline
from pipeline.datasets.sources import Dataset
from pipeline.images.discovery import find_files, find_images
from pipeline.images.reading import read_photo

THREE_OF_FOUR_EXPERTS = 191
# The sets without cups or diagnoses: their folder of photographs, and of each expert's discs.
DISC_SETS = {"ords": ("originalImages", "Expert1", "Expert2"), "drions": ("images", "discs")}


def _drishti(root: Path, photograph: Path) -> np.ndarray:
    disc, cup = (_grey(root, f"{photograph.stem}_{part}segSoftmap") for part in ("OD", "cup"))
    return combine(disc >= THREE_OF_FOUR_EXPERTS, cup >= THREE_OF_FOUR_EXPERTS)


def _refuge(root: Path, photograph: Path) -> np.ndarray:
    grey = _grey(root, photograph.stem)
    return combine(grey < 192, grey < 64)


def _disc(root: Path, photograph: Path) -> np.ndarray:
    """The disc whose edge runs midway between its experts'."""
    depth = np.zeros((), np.float32)
    for expert in DISC_SETS[root.name][1:]:
        path = photograph.parent.with_name(expert) / f"{photograph.stem}.png"
        disc = (read_photo(path).pixels[..., 0] > 127).astype(np.uint8)
        inward, outward = (cv2.distanceTransform(r, cv2.DIST_L2, 5) for r in (disc, 1 - disc))
        depth = depth + inward - outward
    return (depth > 0).astype(np.uint8)


OUTLINES: dict[str, Callable[[Path, Path], np.ndarray]] = {
    "drishti": _drishti,
    "refuge": _refuge,
    **dict.fromkeys(DISC_SETS, _disc),
}


def open_disc_set(name: str, data_root: Path) -> Dataset:
    """Open one of `DISC_SETS`. Its label of 0 only lets it be split, and is no diagnosis."""
    root, (photographs, *experts) = (data_root / name).absolute(), DISC_SETS[name]
    images = find_images(root) if root.is_dir() else []
    entries = [Entry(path, 0) for path in images if path.parent.name == photographs]
    if not entries:
        raise InputError(
            f"{root} must hold a folder {photographs}, and beside it the discs as PNG masks of "
            f"the same names, in {' and '.join(experts)}."
        )
    return Dataset(name, name, root, entries)


def _grey(root: Path, stem: str) -> np.ndarray:
    path = _outline_files(root).get(stem.lower())
    if path is None:
        raise InputError(f"The outline {stem} is missing from {root}.")
    return read_photo(path).pixels[..., 0]


@cache
def _outline_files(root: Path) -> dict[str, Path]:
    files = (path for path in find_files(root) if path.suffix.lower() in (".png", ".bmp"))
    return {p.stem.lower(): p for p in files if is_outline(root, p) or p.suffix.lower() == ".bmp"}
