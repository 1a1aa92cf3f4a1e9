"""Every metric, with intervals from resampling patients.

A resample is a row of weights, so a thousand of them cost a few matrix products.
"""

from collections.abc import Iterator, Sequence

import numpy as np

RESAMPLES = 1000
CHUNK = 100
Metrics = dict[str, np.ndarray]


def metrics(
    y: np.ndarray, score: np.ndarray, weights: np.ndarray | None = None, threshold: float = 0.5
) -> Metrics:
    """Each metric for each row of `weights`. Glaucoma is 1, and is called above `threshold`."""
    weights = np.ones((1, len(y))) if weights is None else weights
    positive, predicted = y == 1, score > threshold
    tp, fn, fp, tn = (
        weights @ (a & b) for a in (positive, ~positive) for b in (predicted, ~predicted)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
        # As in scikit-learn, a class that is never called has a precision of 0.
        precision, precision_normal = np.nan_to_num([tp / (tp + fp), tn / (tn + fn)])
        f1, f1_normal = np.nan_to_num([2 * n / (2 * n + fp + fn) for n in (tp, tn)])
        false_rate, true_rate = _roc(positive, score, weights)
    auc = np.trapezoid(true_rate, false_rate, axis=1)
    at_95 = np.where(false_rate <= 0.05 + 1e-12, true_rate, 0).max(axis=1)
    return {
        "accuracy": (tp + tn) / weights.sum(axis=1),
        "auc": auc,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": precision,
        "f1": f1,
        "precision_normal": precision_normal,
        "f1_normal": f1_normal,
        "macro_precision": (precision + precision_normal) / 2,
        "macro_recall": (sensitivity + specificity) / 2,
        "macro_f1": (f1 + f1_normal) / 2,
        "g_mean": np.sqrt(sensitivity * specificity),
        "sensitivity_at_95_specificity": np.where(np.isnan(auc), np.nan, at_95),
        "brier": weights @ (score - y) ** 2 / weights.sum(axis=1),
    }


def auc(y: np.ndarray, score: np.ndarray) -> float:
    return float(metrics(y, score)["auc"][0])


def resamples(groups: Sequence[object] | np.ndarray, seed: int = 0) -> Iterator[np.ndarray]:
    """Blocks of weights: how often each row is drawn when whole groups are drawn at random."""
    names, group_of = np.unique(np.asarray(groups, str), return_inverse=True)
    rng, odds = np.random.default_rng(seed), np.full(len(names), 1 / len(names))
    for _ in range(RESAMPLES // CHUNK):
        yield rng.multinomial(len(names), odds, CHUNK)[:, group_of].astype(float)


def bootstrap(
    y: np.ndarray, score: np.ndarray, groups: np.ndarray, seed: int = 0, threshold: float = 0.5
) -> Metrics:
    """Each metric in each resample. The same groups and seed draw the same ones, so two models'
    figures can be subtracted for a paired comparison.
    """
    blocks = [metrics(y, score, weights, threshold) for weights in resamples(groups, seed)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The middle 95%, leaving out resamples that drew one class only."""
    finite = draws[np.isfinite(draws)]
    low, high = np.percentile(finite, [2.5, 97.5]) if len(finite) else (np.nan, np.nan)
    return float(low), float(high)


def mean_with_interval(values: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    means = [weights @ values / weights.sum(axis=1) for weights in resamples(groups)]
    return float(np.mean(values)), *interval(np.concatenate(means))


def with_intervals(point: Metrics, draws: Metrics) -> dict[str, float]:
    row = {}
    for name, value in point.items():
        row[name] = float(value[0])
        row[f"{name}_low"], row[f"{name}_high"] = interval(draws[name])
    return row


def _roc(
    positive: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-score, kind="stable")
    ranked = score[order]
    last_of_tie = np.append(ranked[1:] != ranked[:-1], True)

    def rate(members: np.ndarray) -> np.ndarray:
        passed = np.cumsum((weights * members)[:, order], axis=1)[:, last_of_tie]
        return np.pad(passed / passed[:, -1:], ((0, 0), (1, 0)))

    return rate(~positive), rate(positive)
