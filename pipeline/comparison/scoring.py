"""From predictions to the tables of results and of paired differences."""

from itertools import combinations

import numpy as np
import pandas as pd

from classifiers.metrics import Metrics, bootstrap, interval, metrics, with_intervals

KEY = ["features", "balance", "classifier"]
SHORTCUT = ("size+format+border", "none", "rf")
COMPARED = ("auc", "accuracy")
Key = tuple[str, ...]


def score(predictions: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row of metrics for each model, and a row for each pair of models."""
    points: dict[Key, Metrics] = {}
    draws: dict[Key, Metrics] = {}
    rows = []
    for name, model in predictions.groupby(KEY, sort=False):
        key = tuple(map(str, name))
        y, probability = model["label"].to_numpy(), model["probability"].to_numpy()
        points[key] = metrics(y, probability)
        draws[key] = bootstrap(y, probability, model["group"].to_numpy(), seed)
        named = dict(zip(KEY, key, strict=True))
        rows.append(named | {"n_test": len(y)} | with_intervals(points[key], draws[key]))

    pairs = []
    for first, second in combinations(points, 2):
        pair: dict[str, object] = {"first": " ".join(first), "second": " ".join(second)}
        for metric in COMPARED:
            low, high = interval(draws[first][metric] - draws[second][metric])
            pair[f"{metric}_difference"] = (points[first][metric] - points[second][metric])[0]
            pair |= {f"{metric}_low": low, f"{metric}_high": high}
            pair[f"{metric}_differs"] = bool(low > 0 or high < 0)
        pairs.append(pair)
    return pd.DataFrame(rows), pd.DataFrame(pairs)


def model_names(results: pd.DataFrame) -> pd.Series:
    return results["features"] + " " + results["balance"] + " " + results["classifier"]


def beside_shortcut(results: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Turn the last row, which is the shortcut's, into columns: the figure for each to beat."""
    models, shortcut = results.iloc[:-1], results.iloc[-1]
    gains = pairs.loc[pairs["second"] == " ".join(SHORTCUT), "auc_low"].to_numpy()
    figures = {f"shortcut_{m}": shortcut[m] for m in ("accuracy", "auc", "auc_low", "auc_high")}
    return models.assign(**figures, beats_shortcut=gains > 0)


def ranked(results: pd.DataFrame) -> pd.DataFrame:
    """Sort models by highest validation AUC, then least Brier score. Test rows have no say."""
    by = ["validation_auc", "validation_brier"]
    return results.sort_values(by, ascending=[False, True], kind="stable")


def best_on_validation(results: pd.DataFrame) -> str:
    """Return the name of the model that ranks first."""
    return model_names(ranked(results)).iloc[0]


def with_recommendation(
    results: pd.DataFrame, pairs: pd.DataFrame, candidates: pd.Series
) -> pd.DataFrame:
    names, best = model_names(results), best_on_validation(results[candidates])
    against = pairs[(pairs["first"] == best) | (pairs["second"] == best)]
    apart = against.loc[against["auc_differs"], ["first", "second"]].to_numpy().ravel()
    return results.assign(
        recommended=names == best, differs_from_recommended=names.isin(apart) & (names != best)
    )


def with_range(row: pd.Series | dict[str, float], metric: str, digits: int = 3) -> str:
    value, low, high = (row[metric + end] for end in ("", "_low", "_high"))
    return "" if np.isnan(value) else f"{value:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def with_ranges(table: pd.DataFrame, names: list[str], figures: list[str]) -> pd.DataFrame:
    """The `names` columns, then each figure with its interval, as text."""
    texts = {name: [with_range(row, name) for _, row in table.iterrows()] for name in figures}
    return table[names].assign(**texts)
