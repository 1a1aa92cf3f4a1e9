"""Files, folders and arrays, as users hand them to a function or a command."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.images.discovery import find_images
from pipeline.images.reading import ImageSource

Inputs = ImageSource | Iterable[ImageSource]


@dataclass(frozen=True)
class Input:
    """`path` is as the user would type it. `name` is unique, and relative to the given folder."""

    source: Path | np.ndarray
    path: str
    name: str


def gather(images: Inputs) -> list[Input]:
    is_stack = isinstance(images, np.ndarray) and images.ndim == 4
    single = isinstance(images, str | os.PathLike | np.ndarray) and not is_stack
    given: list[ImageSource] = [images] if single else list(images)  # type: ignore[list-item,arg-type]
    found: dict[object, Input] = {}
    taken: set[str] = set()
    for position, one in enumerate(given):
        if isinstance(one, np.ndarray):
            members = {position: Input(one, f"array-{position}", f"array-{position}")}
        else:
            members = _files(Path(one).expanduser(), alone=len(given) == 1)  # type: ignore[assignment]
        for key, member in members.items():
            if key not in found:
                found[key] = _renamed(member, taken)
    if not found:
        raise InputError(f"There are no images in {listed(given) or 'an empty list'}.")
    return list(found.values())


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
