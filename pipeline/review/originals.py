"""Finding a row's own file again. It may have moved, or hold another photograph by now."""

import os
from pathlib import Path

import simplejpeg

from pipeline.core.errors import UnreadableImageError
from pipeline.images.reading import read_photo
from pipeline.review.worklist import Worklist
from pipeline.storage.image_cache import checksum

JPEG_QUALITY = 95


def original(worklist: Worklist, row: int, uploads: Path) -> Path | None:
    """Return the file that was screened as `row`, if one of its likely places still holds it."""
    name, path, source = (worklist.columns[column][row] for column in ("id", "path", "source"))
    if not source and (old := worklist.of_format_1.get(name[:16])):
        name = old.sha256
    for place in (source or path, uploads / path, worklist.folder.path.parent / path):
        try:
            if checksum(Path(place))[:16] == name[:16]:
                return Path(os.path.abspath(place))
        except UnreadableImageError:
            continue
    return None


def as_jpeg(file: Path) -> bytes:
    """Return any photograph upright and at its full size, in a form that a browser shows."""
    return simplejpeg.encode_jpeg(read_photo(file).pixels.copy(), JPEG_QUALITY)
