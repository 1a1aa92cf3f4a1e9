"""Feature matrices on disk: `.npz` files that know what they were computed from."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from features.files import atomic
from pipeline.core.errors import ExtractorError, InputError, MissingNetworkError, StaleError
from pipeline.core.records import from_json, to_json
from pipeline.storage.identity import ExtractorIdentity, split_key
from pipeline.storage.workspace import DatasetFolder

ARRAYS = ("X", "path", "sha256", "reason", "softmax")


@dataclass(frozen=True)
class FeatureMetadata:
    """What a matrix was computed from.

    Attributes
    ----------
    key : str
        Covers the name and content of every image, and `trained_for`.
    trained_for : str or None
        The `split_key` of the images that trained the extractor, if any did.
    extract_ms : float
        The median time for one image.
    seen : list of str or None
        The SHA-256 of each image that trained a bundle that took part. 0.2.0 did not store it.
    source, source_sha256 : str
        The table that the values came from, if they did, as a path from the data set's folder.
    """

    key: str
    extractor: ExtractorIdentity
    trained_for: str | None
    columns: tuple[str, ...]
    from_scratch: bool
    extract_ms: float
    seen: list[str] | None = None
    source: str = ""
    source_sha256: str = ""
    format: int = 1


@dataclass(frozen=True)
class FeatureCache:
    """A row for each image. `X` is NaN where `reason` says why, and `softmax` unless trained."""

    X: np.ndarray
    path: np.ndarray
    sha256: np.ndarray
    reason: np.ndarray
    softmax: np.ndarray
    metadata: FeatureMetadata

    @classmethod
    def read(cls, path: Path) -> "FeatureCache":
        """Read a whole cache, which checks every array against its checksum."""
        try:
            with np.load(path) as file:
                metadata = from_json(str(file["about"]), FeatureMetadata, path)
                return cls(**{name: file[name] for name in ARRAYS}, metadata=metadata)
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise StaleError(f"{path} is damaged ({error}). Run `extract` again.") from error

    def save(self, path: Path) -> None:
        """Write the cache, whole or not at all."""
        arrays = {name: getattr(self, name) for name in ARRAYS}
        with atomic(path) as scratch:
            np.savez(scratch, **arrays, about=np.array(to_json(self.metadata)))

    def rows_for(self, manifest: pd.DataFrame) -> "FeatureCache":
        """Return the rows of `manifest`'s images in its order, matched by their content."""
        row_of = {checksum: row for row, checksum in enumerate(self.sha256)}
        same_split = self.metadata.trained_for in (None, split_key(manifest))
        if not (same_split and row_of.keys() >= set(manifest["sha256"])):
            name = self.metadata.extractor.recipe.name
            raise StaleError(
                f"{name} was extracted for other images, labels or another split. "
                f"Run `extract --features {name}` again."
            )
        # Two identical files may have different rows in a table.
        own_row = {pair: row for row, pair in enumerate(zip(self.path, self.sha256, strict=True))}
        wanted = zip(manifest["path"], manifest["sha256"], strict=True)
        rows = [own_row.get(pair, row_of[pair[1]]) for pair in wanted]
        arrays = {name: getattr(self, name)[rows] for name in ARRAYS}
        return FeatureCache(**arrays, metadata=self.metadata)


def read_current(folder: DatasetFolder, name: str, manifest: pd.DataFrame) -> FeatureCache:
    """Return the named cache's rows for `manifest`, or raise `StaleError` if it is out of date."""
    path = folder.cache(name)
    if not path.exists():
        raise InputError(f"There is no {path}. Run `extract --features {name}` first.")
    cache = FeatureCache.read(path)
    # Comparing classifiers needs no weights, so a cache that travels without them is believed.
    with suppress(ExtractorError, MissingNetworkError):
        cache.metadata.extractor.check([folder.path])
    return cache.rows_for(manifest)
