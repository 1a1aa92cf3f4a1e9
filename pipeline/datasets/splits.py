"""Seeded, stratified splits that keep each group of related images on one side."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from features.files import digest

SPLITS = ("train", "validation", "test")
VALIDATION_SHARE = 0.1


def assign_groups(table: pd.DataFrame, shares: Mapping[str, float], seed: int) -> pd.Series:
    """Assign each `group` to a split, so that the splits get their shares of each `label`.

    Users' trained networks are tied to their splits, so the order of assignment must not change.
    """
    counts = pd.crosstab(table["group"], table["label"])
    wanted = np.outer(list(shares.values()), counts.sum()) / sum(shares.values())
    filled = np.zeros_like(wanted)
    members = dict(zip(counts.index, counts.to_numpy(), strict=True))
    names, split_of = list(shares), {}
    for group in sorted(members, key=lambda group: digest(seed, group)):
        # The emptiest split takes it, so every split gets each class before any gets more.
        emptiest = int(np.argmin((filled / wanted) @ members[group]))
        filled[emptiest] += members[group]
        split_of[group] = names[emptiest]
    return table["group"].map(split_of)


def split(table: pd.DataFrame, test_share: float, seed: int) -> pd.Series:
    """Return each row's split. A `published_split` is kept, and the others are assigned.

    A row is left without one if the publisher put it apart from the rest of its group, since
    training on it would leak into the later split.
    """
    given = table["published_split"].map({name: rank for rank, name in enumerate(SPLITS)}).fillna(0)
    latest = given.groupby(table["group"]).transform("max")
    shares = {"train": 1 - VALIDATION_SHARE - test_share}
    shares |= {"validation": VALIDATION_SHARE, "test": test_share}
    shares = {name: share for rank, (name, share) in enumerate(shares.items())
              if rank == 0 or not (given == rank).any()}  # fmt: skip
    result = table["published_split"].where((latest > 0) & (given == latest), "")
    if (free := latest == 0).any():
        result[free] = assign_groups(table[free], shares, seed)
    return result


def out_of_fold(
    table: pd.DataFrame, folds: int, seed: int, predict: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Predict every row once, in folds that keep each group whole.

    Parameters
    ----------
    table : DataFrame
        The rows, with their `group` and `label`.
    folds, seed : int
        The number of folds, and the seed that assigns groups to them.
    predict : callable
        Takes a mask of the held-out rows, fits on the others, and returns an array with one entry
        for each held-out row along its first axis.
    """
    fold = assign_groups(table, dict.fromkeys(map(str, range(folds)), 1), seed).to_numpy()
    masks = [fold == name for name in np.unique(fold)]
    stacked = np.concatenate([predict(held_out) for held_out in masks])
    return stacked[np.argsort(np.concatenate([np.flatnonzero(mask) for mask in masks]))]


def with_test_rows(table: pd.DataFrame, held_out: np.ndarray, seed: int) -> pd.DataFrame:
    """Return `table` with `held_out` as its test split, and the rest divided anew."""
    shares = {"train": 1 - VALIDATION_SHARE, "validation": VALIDATION_SHARE}
    rest = assign_groups(table[~held_out], shares, seed)
    return table.assign(split=rest.reindex(table.index, fill_value="test"))
