"""Feature matrices on disk: `.npz` files that know what they were computed from."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from features.storage import atomic, digest
from pipeline.errors import InputError
from pipeline.outputs import check_format
from pipeline.workspace import DatasetFolder

FORMAT = 1


class StaleCacheError(InputError):
    """The images, labels or split have changed since the cache was written."""


@dataclass(frozen=True)
class Cache:
    """A row of `X` is missing (NaN) where `reason` says why. `softmax` is NaN unless trained."""

    X: np.ndarray
    path: np.ndarray
    sha256: np.ndarray
    reason: np.ndarray
    softmax: np.ndarray
    about: dict[str, Any]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = vars(self) | {
            "about": np.array(json.dumps({"format": FORMAT, **self.about}))
        }
        with atomic(path) as scratch:
            np.savez(scratch, **arrays)


def split_key(table: pd.DataFrame) -> str:
    """What a trained extractor depends on: the content, label and part of every row it sees."""
    seen = table[table["split"] != "test"]
    return digest(sorted(zip(seen["sha256"], seen["label"], seen["split"], strict=True)))


def read_about(path: Path) -> dict[str, Any]:
    return _read(path, ["about"])["about"]


def read_cache(folder: DatasetFolder, name: str, table: pd.DataFrame) -> Cache:
    """The cache's rows for `table`, in its order. They are matched by content, not by name."""
    path = folder.cache(name)
    if not path.exists():
        raise InputError(f"There is no {path}. Run `extract --features {name}` first.")
    arrays = _read(path, list(Cache.__dataclass_fields__))
    about = arrays.pop("about")
    row_of = {checksum: row for row, checksum in enumerate(arrays["sha256"])}
    trained_for = about["trained_for"]
    if not row_of.keys() >= set(table["sha256"]) or trained_for not in (None, split_key(table)):
        raise StaleCacheError(
            f"{name} was extracted for other images, labels or another split. "
            f"Run `extract --features {name}` again."
        )
    rows = [row_of[checksum] for checksum in table["sha256"]]
    return Cache(**{field: array[rows] for field, array in arrays.items()}, about=about)


def _read(path: Path, names: list[str]) -> dict[str, Any]:
    try:
        with np.load(path) as file:
            about = json.loads(str(file["about"]))
            check_format(path, about.get("format"), FORMAT)
            return {name: file[name] for name in names} | {"about": about}
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise StaleCacheError(f"{path} is damaged ({error}). Run `extract` again.") from error
