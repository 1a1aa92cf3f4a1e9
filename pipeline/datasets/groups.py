"""Groups of related images, which a split must keep together: a patient's, and duplicates."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

Link = tuple[int, int]


def equal_links(values: Sequence[Hashable]) -> list[Link]:
    """Link each row to the first with its value. An empty value links nothing."""
    first: dict[Hashable, int] = {}
    links = [(first.setdefault(value, row), row) for row, value in enumerate(values) if value]
    return [(a, b) for a, b in links if a != b]


def components(count: int, links: Sequence[Link]) -> np.ndarray:
    """Return a number for each row, which it shares with all that a chain of links reaches."""
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def group_names(checksums: Sequence[str], links: Sequence[Link]) -> pd.Series:
    """Name each row's group. The names come from the files' content, so they identify nobody."""
    starts = pd.Series(checksums, dtype=str).str[:12]
    return "g-" + starts.groupby(components(len(checksums), links)).transform("min")


def patient_names(checksums: Sequence[str], patients: Sequence[str]) -> pd.Series:
    """Name each row's patient in the same way, or with "" where the patient is not known."""
    names = group_names(checksums, equal_links(patients))
    # Two patients whose first file is the same photograph must not get one name.
    known = pd.Series(patients, dtype=str)
    rank = pd.Series(known.factorize(sort=True)[0]).groupby(names).rank("dense").astype(int)
    return names.where(rank == 1, names + "-" + rank.astype(str)).where(known != "", "")
