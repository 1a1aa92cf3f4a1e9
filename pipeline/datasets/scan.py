"""One look at every file: whether it can be read, what it is like, and its vessel pattern."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from cdr.field import field_mask
from cdr.window import resize
from pipeline.datasets.duplicates import SIDE, signature
from pipeline.images.reading import read_photo
from pipeline.storage.image_cache import ImageCache, Item, Job, Row

VERSION = "1"


@dataclass(frozen=True)
class ImageMetadata:
    """What a file is like, apart from the eye. `border` is the share outside the field of view."""

    width: int
    height: int
    format: str
    border: float


def scan(
    paths: Sequence[Path], checksums: Sequence[str], cache: ImageCache, scheduler: str | None = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return each file's `ImageMetadata` or `error` as a table, and each file's signature."""
    signatures = np.zeros((len(paths), SIDE * SIDE), np.int8)
    found = []
    for index, row in enumerate(cache.rows(JOB, paths, checksums, scheduler)):
        if isinstance(row, Row):
            found.append(vars(row.record) | {"error": ""})
            signatures[index] = np.frombuffer(row.data, np.int8)
        else:
            found.append({"error": row.reason})
    columns = [*(field.name for field in fields(ImageMetadata)), "error"]
    return pd.DataFrame(found, columns=columns), signatures


def _scan_one(path: Item) -> Row[ImageMetadata]:
    photo = read_photo(path, min_side=200)
    border = round(1 - float(field_mask(resize(photo.pixels, 128, 128)).mean()), 3)
    metadata = ImageMetadata(photo.width, photo.height, photo.format, border)
    return Row(metadata, signature(photo.pixels).tobytes())


JOB = Job("reading", VERSION, ImageMetadata, _scan_one)
