"""Which files below a folder are photographs."""

import logging
import os
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.files import MARKER

log = logging.getLogger(__name__)

READABLE = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"}
    | {".jp2", ".j2k", ".jpx", ".jpf", ".ppm", ".dcm", ".dicom"}
)
# Pictures in formats that we cannot read get an error row, rather than vanishing.
UNREADABLE = frozenset({".gif", ".heic", ".heif", ".avif", ".jxl", ".dng", ".cr2", ".nef", ".e2e"})
ENDINGS = READABLE | UNREADABLE
PAPERWORK = frozenset({".csv", ".tsv", ".xlsx", ".xls", ".txt", ".md", ".json", ".html", ".xml"})
CLUTTER = frozenset(
    {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", "dicomdir"}
    | {".git", ".ipynb_checkpoints"}
)
SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"\0\0\0\x0cjP")


def is_clutter(name: str) -> bool:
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
    images, others = [], []
    for path in find_files(folder):
        if is_image(path):
            images.append(path)
        elif path.suffix.lower() not in PAPERWORK and not path.name.startswith("."):
            others.append(path.name)
    if others:
        log.warning(
            f"Passed over {len(others)} file(s) that are not images, such as {others[0]!r}."
        )
    return images


def is_image(path: Path) -> bool:
    ending = path.suffix.lower()
    if ending in ENDINGS or ending in PAPERWORK or not path.is_file():
        return ending in ENDINGS
    try:
        with path.open("rb") as file:
            head = file.read(132)
    except OSError:
        return True  # it may be one, so let its row say why it cannot be read
    return head.startswith(SIGNATURES) or head[128:] == b"DICM"
