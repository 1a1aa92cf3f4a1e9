"""One look at every file: whether it reads, what it is like, and which others it belongs with."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cdr.field import field_mask
from cdr.window import resize
from pipeline.data.copies import SIDE, Pair, near_copies, signature
from pipeline.data.splits import connect, same
from pipeline.images.reading import read_photo
from pipeline.memo import Memo, Row

VERSION = "1"
FACTS = ["width", "height", "format", "border", "error"]


def survey(
    paths: Sequence[Path], checksums: Sequence[str], memo: Memo, scheduler: str | None = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row of `FACTS` and a signature for each file."""
    signatures = np.zeros((len(paths), SIDE * SIDE), np.int8)
    facts = []
    rows = memo.rows("reading", VERSION, _look, paths, checksums, scheduler=scheduler)
    for index, row in enumerate(rows):
        facts.append({"error": "", **row.facts})
        if row.data:
            signatures[index] = np.frombuffer(row.data, np.int8)
    return pd.DataFrame(facts, columns=FACTS), signatures


def copies_among(checksums: Sequence[str], signatures: np.ndarray) -> list[Pair]:
    """Identical files, each linked to the first of them, and near-copies among the rest."""
    identical = same(checksums)
    distinct = np.setdiff1d(np.arange(len(checksums)), [later for _, later in identical])
    near = near_copies(signatures[distinct])
    return [
        *(Pair(first, later, 1.0) for first, later in identical),
        *(Pair(int(distinct[a]), int(distinct[b]), similarity) for a, b, similarity in near),
    ]


def groups(checksums: Sequence[str], patients: Sequence[str], copies: list[Pair]) -> pd.Series:
    """Names for sets of related images. They come from content, so they identify nobody."""
    links = [*same(patients), *((pair.first, pair.second) for pair in copies)]
    leaders = connect(len(checksums), links)
    return "g-" + pd.Series(checksums, dtype=str).str[:12].groupby(leaders).transform("min")


def _look(path: Path) -> Row:
    photo = read_photo(path, enough=200)
    facts = {
        "width": photo.width,
        "height": photo.height,
        "format": photo.format,
        "border": round(1 - float(field_mask(resize(photo.pixels, 128, 128)).mean()), 3),
    }
    return Row(facts, signature(photo.pixels).tobytes())
