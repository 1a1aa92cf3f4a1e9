"""From probabilities to the tables of metrics and of paired differences.

A table of probabilities has a column for each model, and an index that names the manifest's `row`.
"""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from classifiers.metrics import metrics, summarise
from classifiers.paired import Differences, holm

KEY = ["features", "balance", "classifier"]
SHORTCUT = ("size+format+border", "none", "rf")
SIGNIFICANT = 0.05
Key = tuple[str, ...]


def rows_of(scores: pd.DataFrame) -> np.ndarray:
    """Return the manifest's row for each row of a table of probabilities."""
    return scores.index.get_level_values("row").to_numpy()


def beside_labels(scores: pd.DataFrame, table: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """Return the label, group and repeat of each row of a table of probabilities."""
    y, groups = table["label"].to_numpy(), pd.factorize(table["group"])[0]
    repeats = scores.index.get_level_values("repeat").to_numpy()
    return y[rows_of(scores)], groups[rows_of(scores)], repeats


def long_table(scores: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each model and image, indexed by the manifest's row."""
    images = table.iloc[rows_of(scores)][["path", "group", "label"]]
    places = {name: scores.index.get_level_values(name) for name in ("repeat", "fold")}
    return pd.concat(
        images.assign(**dict(zip(KEY, key, strict=True)), probability=values.to_numpy(), **places)
        for key, values in scores.items()
    )


def metrics_table(scores: pd.DataFrame, table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return each model's metrics with their intervals, averaged over any repeats."""
    y, groups, repeats = beside_labels(scores, table)
    rows = [summarise(y, one, groups, seed=seed, strata=repeats) for one in scores.to_numpy().T]
    found = pd.DataFrame(rows, scores.columns)
    found.insert(0, "n_test", len(set(rows_of(scores))))
    return found


def fold_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return each model's metrics in each fold of a long table of predictions."""
    by, rows = [*KEY, "repeat", "fold"], []
    for name, fold in predictions.groupby(by, sort=False):
        found = metrics(fold["label"].to_numpy(), fold["probability"].to_numpy())
        named = dict(zip(by, name, strict=True))
        rows.append(named | {"n": len(fold)} | {key: one[0] for key, one in found.items()})
    return pd.DataFrame(rows)


def pair_table(scores: pd.DataFrame, table: pd.DataFrame, recommended: Key) -> pd.DataFrame:
    """Return a paired test of every two models.

    The comparisons with the recommended model are one `family`, and all the others a second. Holm's
    correction is made within each.
    """
    (y, groups, _), keys = beside_labels(scores, table), list(scores.columns)
    pairs = list(combinations(range(len(keys)), 2))
    found = pd.DataFrame(
        {
            "first": " ".join(keys[first]),
            "second": " ".join(keys[second]),
            "family": "recommended" if recommended in (keys[first], keys[second]) else "others",
        }
        for first, second in pairs
    )
    for metric, test in ("auc", Differences.of_auc), ("accuracy", Differences.of_accuracy):
        differences = test(y, scores.to_numpy(), groups)
        tests = pd.DataFrame(differences.between(*pair) for pair in pairs)
        tests["p_holm"] = tests.groupby(found["family"])["p"].transform(holm)
        tests["differs"] = tests["p_holm"] < SIGNIFICANT
        found = found.join(tests.add_prefix(f"{metric}_"))
    return found


def model_names(results: pd.DataFrame) -> pd.Series:
    """Return each row's model, as `comparisons.csv` names it."""
    return results["features"] + " " + results["balance"] + " " + results["classifier"]


def is_model(rows: pd.DataFrame, key: Iterable[str]) -> pd.Series:
    """Tell which rows of a long table belong to the model `key`."""
    return (rows[KEY] == list(key)).all(axis=1)


def with_range(row: pd.Series | dict[str, float], metric: str, digits: int = 3) -> str:
    """Return a metric with its interval, as text."""
    value, low, high = (row[metric + end] for end in ("", "_low", "_high"))
    between = " to " if low < 0 else "-"
    return (
        ""
        if np.isnan(value)
        else f"{value:.{digits}f} ({low:.{digits}f}{between}{high:.{digits}f})"
    )


def with_ranges(table: pd.DataFrame, names: list[str], figures: list[str]) -> pd.DataFrame:
    """Return the `names` columns, then each of the metrics with its interval, as text."""
    texts = {name: [with_range(row, name) for _, row in table.iterrows()] for name in figures}
    return table[names].assign(**texts)
