"""Files, folders and pictures, as users hand them to a function or a command."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pipeline.core.errors import InputError, UnreadableImageError, listed
from pipeline.images.discovery import find_images
from pipeline.images.reading import ImageSource, check_source, read_photo

Inputs = ImageSource | Iterable[ImageSource]


@dataclass(frozen=True)
class Input:
    """`path` is as the user would type it. `name` is unique, and relative to the given folder."""

    source: Path | np.ndarray
    path: str
    name: str


def gather(images: Inputs) -> list[Input]:
    """List the photographs among the given files, folders and pictures, each file once."""
    is_stack = isinstance(images, np.ndarray) and images.ndim == 4
    single = isinstance(images, str | bytes | np.ndarray) or not isinstance(images, Iterable)
    given: list[Any] = [images] if single and not is_stack else list(images)  # type: ignore[arg-type]
    found: dict[str, Input] = {}
    taken: set[str] = set()
    for position, one in enumerate(given):
        check_source(one)
        if isinstance(one, np.ndarray | Image.Image):
            name = f"array-{position}"
            members = {name: Input(_in_memory(one), name, name)}
        else:
            members = _files(Path(one).expanduser(), alone=len(given) == 1)
        for key, member in members.items():
            if key not in found:
                found[key] = _renamed(member, taken)
    if not found:
        raise InputError(f"There are no images in {listed(given) or 'an empty list'}.")
    return list(found.values())


def _in_memory(picture: np.ndarray | Image.Image) -> Path | np.ndarray:
    if isinstance(picture, np.ndarray):
        return picture
    try:
        return read_photo(picture).pixels
    except UnreadableImageError:
        # Pillow opens files lazily. Handing on the file lets a bad one cost only its own row.
        if file := getattr(picture, "filename", ""):
            return Path(file).absolute()
        raise


def _files(path: Path, alone: bool) -> dict[str, Input]:
    # One missing file among many costs its row; a missing folder would hide many rows.
    if not path.exists() and (alone or not path.suffix):
        raise InputError(f"There is no file or folder {path}.")
    root, files = (path, find_images(path)) if path.is_dir() else (path.parent, [path])
    return {
        os.path.abspath(file): Input(file.absolute(), str(file), file.relative_to(root).as_posix())
        for file in files
    }


def _renamed(one: Input, taken: set[str]) -> Input:
    """Two given folders may hold the same name, and their masks must not overwrite each other."""
    name, number = one.name, 1
    while name.casefold() in taken:
        number += 1
        name = f"{number}/{one.name}"
    taken.add(name.casefold())
    return Input(one.source, one.path, name)
