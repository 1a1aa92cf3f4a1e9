"""Every metric, with intervals that respect patients. `summarise` gives them all."""

from collections.abc import Iterator, Sequence

import numpy as np

from classifiers.intervals import DRAWS, Rate, auc_estimate, effective_size, melded, placements
from classifiers.intervals import proportion as proportion

RESAMPLES = 1000
CHUNK = 100
Metrics = dict[str, np.ndarray]


def summarise(
    y: np.ndarray,
    score: np.ndarray,
    groups: np.ndarray,
    *,
    threshold: float = 0.5,
    seed: int = 0,
    strata: np.ndarray | None = None,
) -> dict[str, float]:
    """Return each metric, and the ends of its 95% interval as `_low` and `_high`.

    Parameters
    ----------
    y, score, groups : array
        Each row's label (1 is glaucoma), score and patient.
    threshold : float, default=0.5
        Glaucoma is predicted above it.
    seed : int, default=0
        The seed of the draws behind the intervals of the macro averages.
    strata : array, optional
        Each row's repeat or split, where several are stacked. The AUC is the mean over them.

    Returns
    -------
    dict
        A metric that these rows do not define, such as the AUC of one class, is NaN. So is the
        Brier score of scores that are no probabilities.

    Examples
    --------
    >>> found = summarise([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.8, 0.9], range(6))
    >>> found["auc"], round(found["auc_low"], 2)
    (1.0, 0.45)
    """
    y, score, groups = np.asarray(y, int), np.asarray(score, float), np.asarray(groups)
    values = {name: one[0] for name, one in metrics(y, score, threshold=threshold).items()}
    rng = np.random.default_rng(seed)
    ends = _decision_intervals(y == 1, score > threshold, groups, rng)
    values["auc"], low, high = auc_estimate(y, score, groups, strata)
    ends["auc"] = low, high
    if not np.isnan(values["auc"]):
        ends["sensitivity_at_95_specificity"] = _at_95_interval(y == 1, score, groups, rng)
    if ((score >= 0) & (score <= 1)).all():
        ends["brier"] = proportion((score - y) ** 2, groups)[1:]
    else:
        values["brier"] = np.nan
    row: dict[str, float] = {}
    for name, value in values.items():
        low, high = (value, value) if np.isnan(value) else ends[name]
        row |= {name: value, f"{name}_low": min(low, value), f"{name}_high": max(high, value)}
    return {name: float(value) for name, value in row.items()}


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
    """Return the area under the ROC curve, or NaN if a class is missing."""
    y = np.asarray(y, int)
    return float(placements(y, np.asarray(score, float))[y == 1].mean()) if y.any() else np.nan


def resamples(groups: Sequence[object] | np.ndarray, seed: int = 0) -> Iterator[np.ndarray]:
    """Blocks of weights: how often each row is drawn when whole groups are drawn at random."""
    names, group_of = np.unique(np.asarray(groups, str), return_inverse=True)
    rng, odds = np.random.default_rng(seed), np.full(len(names), 1 / len(names))
    for _ in range(RESAMPLES // CHUNK):
        yield rng.multinomial(len(names), odds, CHUNK)[:, group_of].astype(float)


def _middle_95(draws: np.ndarray) -> tuple[float, float]:
    """The middle 95%, leaving out resamples that drew one class only."""
    finite = draws[np.isfinite(draws)]
    low, high = np.percentile(finite, [2.5, 97.5]) if len(finite) else (np.nan, np.nan)
    return float(low), float(high)


def mean_with_interval(values: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    """Return the mean of a measurement, such as Dice, with an interval from resampling groups."""
    means = [weights @ values / weights.sum(axis=1) for weights in resamples(groups)]
    return float(np.mean(values)), *_middle_95(np.concatenate(means))


def _decision_intervals(
    positive: np.ndarray, predicted: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> dict[str, tuple[float, float]]:
    def right_among(rows: np.ndarray) -> Rate:
        return Rate.of((positive == predicted)[rows], groups[rows])

    rates = {
        "accuracy": Rate.of(positive == predicted, groups),
        "sensitivity": right_among(positive),
        "specificity": right_among(~positive),
        "precision": right_among(predicted),
        "precision_normal": right_among(~predicted),
    }
    ends = {name: rate.estimate()[1:] for name, rate in rates.items()}
    for name, rows in ("f1", positive | predicted), ("f1_normal", ~positive | ~predicted):
        _, low, high = right_among(rows).estimate()  # Jaccard's index, which F1 rises with
        ends[name] = 2 * low / (1 + low), 2 * high / (1 + high)
    _, sensitivity, specificity, precision, precision_normal = (
        rate.draws(rng) for rate in rates.values()
    )
    return ends | {
        "macro_precision": melded((precision + precision_normal) / 2),
        "macro_recall": melded((sensitivity + specificity) / 2),
        "macro_f1": tuple(np.mean([ends["f1"], ends["f1_normal"]], axis=0)),
        "g_mean": melded(np.sqrt(sensitivity * specificity)),
    }


def _at_95_interval(
    positive: np.ndarray, score: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """The threshold is uncertain too: a binomial number of normal eyes lie above the true one."""
    normals, size = np.sort(score[~positive])[::-1], int(effective_size(groups[~positive]))
    thresholds = np.r_[np.inf, normals[np.arange(size) * len(normals) // size], -np.inf]
    above, diseased = rng.binomial(size, 0.05, DRAWS), np.sort(score[positive])
    strict, lenient = (
        Rate(
            1 - diseased.searchsorted(thresholds[rank], "right") / len(diseased),
            effective_size(groups[positive]),
        ).draws(rng)
        for rank in (above, above + 1)
    )
    return melded(np.array([strict[0], lenient[1]]))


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
