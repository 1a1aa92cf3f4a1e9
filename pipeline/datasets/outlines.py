"""The experts' disc and cup outlines of Drishti-GS1 and REFUGE."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from cdr.geometry import combine
from pipeline.core.errors import InputError
from pipeline.datasets.public import is_outline
from pipeline.images.discovery import find_files
from pipeline.images.reading import read_photo

THREE_OF_FOUR_EXPERTS = 191


def _drishti(root: Path, photograph: Path) -> np.ndarray:
    disc, cup = (_grey(root, f"{photograph.stem}_{part}segSoftmap") for part in ("OD", "cup"))
    return combine(disc >= THREE_OF_FOUR_EXPERTS, cup >= THREE_OF_FOUR_EXPERTS)


def _refuge(root: Path, photograph: Path) -> np.ndarray:
    grey = _grey(root, photograph.stem)
    return combine(grey < 192, grey < 64)


OUTLINES: dict[str, Callable[[Path, Path], np.ndarray]] = {"drishti": _drishti, "refuge": _refuge}


def _grey(root: Path, stem: str) -> np.ndarray:
    path = _outline_files(root).get(stem.lower())
    if path is None:
        raise InputError(f"The outline {stem} is missing from {root}.")
    return read_photo(path).pixels[..., 0]


@cache
def _outline_files(root: Path) -> dict[str, Path]:
    files = (path for path in find_files(root) if path.suffix.lower() in (".png", ".bmp"))
    return {p.stem.lower(): p for p in files if is_outline(root, p) or p.suffix.lower() == ".bmp"}
