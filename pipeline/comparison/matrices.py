"""A cached matrix, or several joined side by side, as the classifiers take it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from features.files import file_digest
from features.registry import SCREENING, cache_name, extractor, joined
from pipeline.core.errors import InputError, StaleError
from pipeline.datasets.duplicates import is_among
from pipeline.storage.feature_cache import FeatureMetadata, read_current
from pipeline.storage.identity import ExtractorIdentity, training_hashes
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Matrix:
    """A row of features for each image. `parts` and `widths` have an entry for each extractor.

    Attributes
    ----------
    seen : array of bool
        Whether each image, or its patient, trained a bundle or a start that took part.
    learned_from : array of bool
        The same, but for a bundle that only places a crop, and so learns nothing of the diagnosis.
    """

    name: str
    X: np.ndarray
    softmax: np.ndarray
    parts: list[FeatureMetadata]
    widths: list[int]
    seen: np.ndarray
    learned_from: np.ndarray

    @classmethod
    def read(cls, folder: DatasetFolder, name: str, table: pd.DataFrame) -> "Matrix":
        """Read current caches for `table`'s rows. `name` may join extractors with a plus sign."""
        names = [cache_name(part) for part in joined(name)]
        for single in names:
            if not folder.cache(single).exists():
                extractor(single.partition("@")[0])
        return cls.joined([cls._single(folder, single, table) for single in names])

    @classmethod
    def joined(cls, matrices: Sequence["Matrix"]) -> "Matrix":
        """Return matrices of the same rows side by side."""
        if len(matrices) == 1:
            return matrices[0]
        return cls(
            "+".join(one.name for one in matrices),
            np.hstack([one.X for one in matrices]),
            np.full(len(matrices[0].X), np.nan),
            [part for one in matrices for part in one.parts],
            [width for one in matrices for width in one.widths],
            np.logical_or.reduce([one.seen for one in matrices]),
            np.logical_or.reduce([one.learned_from for one in matrices]),
        )

    @classmethod
    def _single(cls, folder: DatasetFolder, name: str, table: pd.DataFrame) -> "Matrix":
        cache = read_current(folder, name, table)
        X, part, seen = cache.X, cache.metadata, _seen(cache.metadata, table)
        measures = bool(part.extractor.recipe.start or not part.extractor.recipe.crop)
        return cls(name, X, cache.softmax, [part], [X.shape[1]], seen, seen & measures)

    @property
    def measured(self) -> np.ndarray:
        """Whether each image has all of its features."""
        return ~np.isnan(self.X).any(axis=1)

    @property
    def extractors(self) -> list[ExtractorIdentity]:
        """What made the columns, from left to right."""
        return [part.extractor for part in self.parts]

    @property
    def columns(self) -> list[str]:
        """A name for each column, such as "cdr:vcdr" or "inception:0"."""
        return [
            f"{name}:{column}"
            for name, part, width in zip(self.name.split("+"), self.parts, self.widths, strict=True)
            for column in part.columns or range(width)
        ]

    @property
    def is_trained(self) -> bool:
        """Whether an extractor has seen the training labels."""
        return any(part.trained_for for part in self.parts)

    def blocks(self) -> list[np.ndarray]:
        """Return each extractor's columns."""
        return np.split(self.X, np.cumsum(self.widths)[:-1], axis=1)


def read_matrices(folder: DatasetFolder, names: Sequence[str], table: pd.DataFrame) -> list[Matrix]:
    """Read the named matrices, or without names every current cache but the baselines'."""
    if names:
        matrices = (_read_checked(folder, name, table) for name in names)
        return list({matrix.name: matrix for matrix in matrices}.values())
    found = []
    for path in sorted((folder.path / "features").glob("[!.]*.npz")):
        try:
            if path.stem.partition("@")[0] != SCREENING:
                found.append(_read_checked(folder, path.stem, table))
        except StaleError as error:
            log.warning("Left out: %s", error)
    if not found:
        raise InputError(f"{folder.path} has no current features. Run `extract` first.")
    return found


def labelled_rows(folder: DatasetFolder) -> pd.DataFrame:
    """Return the usable images, or raise `StaleError` if their label sheet has changed since."""
    metadata = folder.metadata()
    sheet = metadata.labelling.sheet if metadata.labelling else None
    if sheet and _has_changed(Path(sheet), metadata.sheet_sha256):
        raise StaleError(
            f"{sheet} has changed since `extract` read it. Run `extract` again; it keeps the "
            "features that still hold."
        )
    return folder.usable()


def _read_checked(folder: DatasetFolder, name: str, table: pd.DataFrame) -> Matrix:
    matrix = Matrix.read(folder, name, table)
    for part in matrix.parts:
        if part.source and _has_changed(folder.path / part.source, part.source_sha256):
            raise StaleError(
                f"The values of {part.extractor.recipe.name} have changed. Run `extract` with "
                "these features again."
            )
    if np.isnan(matrix.X[table["split"] != "test"]).all():
        raise InputError(f"{matrix.name} could measure none of the training images.")
    return matrix


def _has_changed(path: Path, sha256: str | None) -> bool:
    """Caches may travel without the files behind them, so a missing file is no change."""
    return bool(sha256) and path.is_file() and file_digest(path) != sha256


def _seen(part: FeatureMetadata, table: pd.DataFrame) -> np.ndarray:
    if part.seen is None:  # 0.2.0 did not look, and the photographs may be gone
        seen = is_among(table["sketch"].tolist(), training_hashes([part.extractor]))
    else:
        seen = table["sha256"].isin(part.seen).to_numpy()
    return table["group"].isin(table["group"][seen]).to_numpy()
