"""Features that a user brings as a table, joined to the photographs by their file names."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.extraction.columns import feature_names, feature_values
from pipeline.patients.matching import FileIndex
from pipeline.patients.model import PatientOptions
from pipeline.patients.sheet import Sheet

FILE_ARRAYS = ("path", "file")


def read_features(
    path: Path, files: Sequence[str], labels: pd.Series
) -> tuple[np.ndarray, list[str]]:
    """Return a table's features for each of `files`, and their names where they have any."""
    if path.suffix.lower() == ".npz":
        return _from_arrays(path, files), []
    sheet = _from_sheet(path, files)
    if not (names := feature_names(sheet, labels)):
        raise InputError(f"{path} has no column of numbers.")
    return feature_values(sheet, names), names


def read_values(path: Path, files: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Return the features that a model knows by these `names`, for each of `files`."""
    if path.suffix.lower() != ".npz":
        return feature_values(_from_sheet(path, files), names)
    if (X := _from_arrays(path, files)).shape[1] != len(names):
        raise InputError(f"{path} has {X.shape[1]} columns, and the model needs {len(names)}.")
    return X


def _from_sheet(path: Path, files: Sequence[str]) -> pd.DataFrame:
    sheet = Sheet.read(path, files, PatientOptions())
    rows = _rows_for(path, files, sheet.matches)
    return pd.DataFrame(sheet.other_columns(), dtype=str).iloc[rows].reset_index(drop=True)


def _from_arrays(path: Path, files: Sequence[str]) -> np.ndarray:
    try:
        with np.load(path) as arrays:
            X = arrays["X"].astype(np.float32)
            names = arrays[next((name for name in FILE_ARRAYS if name in arrays), "path")]
        if X.ndim != 2 or names.shape != X.shape[:1]:
            raise ValueError(f"their shapes are {X.shape} and {names.shape}")
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError) as error:
        raise InputError(
            f"{path} must hold a matrix `X`, and an array of text `path` that names each row's "
            f"file: {error}."
        ) from error
    index = FileIndex(files)
    X = X[_rows_for(path, files, [index.matching(name) for name in names.astype(str).tolist()])]
    return np.where(np.isfinite(X), X, np.nan)


def _rows_for(path: Path, files: Sequence[str], matches: Sequence[list[int]]) -> list[int]:
    """Every photograph needs a row: which ones lack it could tell the label."""
    row_of: dict[int, int] = {}
    for row, found in enumerate(matches):
        if len(found) > 1:
            fitting = listed(files[file] for file in found)
            raise InputError(f"In {path}, one name fits {fitting}. Give each file's folder too.")
        if found and row_of.setdefault(found[0], row) != row:
            raise InputError(f"{path} has two rows for {files[found[0]]}.")
    if missing := [name for file, name in enumerate(files) if file not in row_of]:
        raise InputError(
            f"{path} has no row for {listed(missing)}. Add one; its cells may be empty."
        )
    return [row_of[file] for file in range(len(files))]
