"""Recognising the photographs that trained a model, also when resized or saved again."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from features.disc import shipped
from features.recipe import Recipe
from features.registry import extractor
from pipeline.data.copies import SIDE

BITS = 256
MOST_DIFFERING_BITS = 56  # unrelated photographs differ in about half
FILE_NAME = "trained_on.csv"


def sketch(signature: np.ndarray) -> str:
    """A few bits that near-copies share, and from which no picture can be recovered."""
    pattern = signature.reshape(SIDE, SIDE).astype(np.float32)
    return np.packbits((pattern + pattern[:, ::-1]).ravel() @ _planes() > 0).tobytes().hex()


def seen(sketches: Sequence[str], trained_on: Sequence[str]) -> np.ndarray:
    """Whether each sketch is of a photograph in `trained_on`."""
    known = _words(trained_on)
    distances = (np.bitwise_count(known ^ one).sum(axis=1) for one in _words(sketches))
    return np.array([(distance <= MOST_DIFFERING_BITS).any() for distance in distances], bool)


def shipped_sketches(folder: Path = shipped.FOLDER) -> list[str]:
    return pd.read_csv(folder / FILE_NAME, dtype=str)["sketch"].tolist()


def sketches_behind(extractors: Iterable[Mapping[str, Any]]) -> list[str]:
    """Of the photographs that trained the disc networks which these stored extractors use."""
    recipes = (Recipe(**record["recipe"]) for record in extractors)
    folders = {one.disc_folder for one in recipes if extractor(one.name).uses_shipped_weights(one)}
    return [sketch for folder in folders for sketch in shipped_sketches(folder)]


def _words(sketches: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(sketches)), np.uint64).reshape(-1, BITS // 64)


@cache
def _planes() -> np.ndarray:
    # NumPy promises never to change this older generator's numbers, and sketches are stored.
    return np.random.RandomState(0).standard_normal((SIDE * SIDE, BITS)).astype(np.float32)
