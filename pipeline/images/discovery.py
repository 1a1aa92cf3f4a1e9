"""Which files below a folder are photographs."""

import logging
import os
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.files import MARKER
from pipeline.images.formats import format_of

log = logging.getLogger(__name__)

READABLE = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"}
    | {".jp2", ".j2k", ".jpx", ".jpf", ".ppm", ".pgm", ".dcm", ".dicom"}
)
# Pictures in formats that we cannot read get an error row, rather than vanishing.
UNREADABLE = frozenset(
    {".gif", ".avif", ".jxl", ".e2e", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2"}
)
ENDINGS = READABLE | UNREADABLE
PAPERWORK = frozenset({".csv", ".tsv", ".xlsx", ".xls", ".txt", ".md", ".json", ".html", ".xml"})
CLUTTER = frozenset(
    {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", "dicomdir"}
    | {".git", ".ipynb_checkpoints"}
)


def is_clutter(name: str) -> bool:
    """Tell whether a file or folder is one that systems and tools leave lying about."""
    return name.lower() in CLUTTER or name.startswith(("._", ".partial-", "~$"))


def find_files(folder: Path) -> list[Path]:
    """Every file below `folder`, in order. Links are followed, to each folder once."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot look inside {error.filename}: {error.strerror}.")

    found: list[Path] = []
    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or MARKER in files:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        found += [Path(parent, name) for name in sorted(files) if not is_clutter(name)]
    return found


def find_images(folder: Path) -> list[Path]:
    """Every picture below `folder`, in order, with a warning about any unexpected files."""
    images, others = [], []
    for path in find_files(folder):
        if is_image(path):
            images.append(path)
        elif path.suffix.lower() not in PAPERWORK and not path.name.startswith("."):
            others.append(path.name)
    if others:
        log.warning(
            "Passed over %d file(s) that are not images, such as %r.", len(others), others[0]
        )
    return images


def is_image(path: Path) -> bool:
    """Tell by its ending, or else by its content, whether a file is a picture."""
    ending = path.suffix.lower()
    if ending in ENDINGS or ending in PAPERWORK or not path.is_file():
        return ending in ENDINGS
    try:
        return bool(format_of(path))
    except OSError:
        return True  # it may be one, so let its row say why it cannot be read
