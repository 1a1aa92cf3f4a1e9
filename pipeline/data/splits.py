"""Seeded, stratified splits that keep each group of related images on one side."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from features.storage import digest

PARTS = ("train", "validation", "test")
VALIDATION_SHARE = 0.1


def connect(count: int, links: Iterable[tuple[int, int]]) -> np.ndarray:
    """For each row, the first row that a chain of links joins it to."""
    leader = np.arange(count)

    def find(row: int) -> int:
        while leader[row] != row:
            leader[row] = row = leader[leader[row]]
        return row

    for first, second in links:
        low, high = sorted((find(first), find(second)))
        leader[high] = low
    return np.array([find(row) for row in range(count)], dtype=int)


def same(values: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Links from each row to the first with its value. An empty value links nothing."""
    first: dict[Hashable, int] = {}
    links = [(first.setdefault(value, row), row) for row, value in enumerate(values) if value]
    return [(a, b) for a, b in links if a != b]


def deal(table: pd.DataFrame, shares: Mapping[str, float], seed: int) -> pd.Series:
    """Give each `group` to a part, so that the parts get their shares of each `label`."""
    counts = pd.crosstab(table["group"], table["label"])
    wanted = np.outer(list(shares.values()), counts.sum()) / sum(shares.values())
    held = np.zeros_like(wanted)
    members = dict(zip(counts.index, counts.to_numpy(), strict=True))
    parts, part_of = list(shares), {}
    for group in sorted(members, key=lambda group: digest(seed, group)):
        # The emptiest part takes it, so every part gets each class before any gets more.
        part = int(np.argmin((held / wanted) @ members[group]))
        held[part] += members[group]
        part_of[group] = parts[part]
    return table["group"].map(part_of)


def split(table: pd.DataFrame, test_share: float, seed: int) -> pd.Series:
    """Each row's part. A `part` that the publisher gave is kept, and the others are dealt.

    A row is left without one if the publisher put it apart from the rest of its group, since
    training on it would leak into the later part.
    """
    given = table["part"].map({part: rank for rank, part in enumerate(PARTS)}).fillna(0)
    latest = given.groupby(table["group"]).transform("max")
    shares = {"train": 1 - VALIDATION_SHARE - test_share}
    shares |= {"validation": VALIDATION_SHARE, "test": test_share}
    shares = {part: share for rank, (part, share) in enumerate(shares.items())
              if rank == 0 or not (given == rank).any()}  # fmt: skip
    result = table["part"].where((latest > 0) & (given == latest), "")
    if (free := latest == 0).any():
        result[free] = deal(table[free], shares, seed)
    return result
