"""Whether calibrating on a few labelled eyes helps or harms a site's other eyes.

python -m benchmarks.calibration --data-root data
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks import sets
from classifiers.calibration import PlattScaling
from pipeline.screening.settings import Settings

SETS = ("harvard", "acrima", "hygd", "drishti", "refuge", "edc")
SHIFTS = (-0.5, 0.5)  # added to Harvard's scores, as another camera might
SIZES = (20, 50, 100, 200)
DRAWS = 200


def balanced_accuracy(score: np.ndarray, y: np.ndarray, threshold: float) -> float:
    """Return the mean of sensitivity and specificity."""
    return float(np.mean([np.mean((score[y == c] > threshold) == c) for c in (0, 1)]))


def gains(rows: pd.DataFrame, default: PlattScaling, size: int) -> np.ndarray:
    """Return for each draw of `size` images what calibrating gains on the other patients."""
    score, y, groups = (rows[column].to_numpy() for column in ("score", "label", "group"))
    groups, rng = pd.factorize(groups)[0], np.random.default_rng(size)
    found: list[float] = []
    if np.bincount(y).min() < size // 2 + 10:
        return np.array([np.nan])
    while len(found) < DRAWS:
        drawn = np.concatenate(
            [rng.choice(np.flatnonzero(y == c), size // 2, replace=False) for c in (0, 1)]
        )
        rest = ~np.isin(groups, groups[drawn])
        if len(set(y[rest])) == 2:
            own = default.adapted_threshold(score[drawn], y[drawn], groups[drawn])
            new, old = (
                balanced_accuracy(score[rest], y[rest], t) for t in (own, default.threshold)
            )
            found.append(new - old)
    return np.array(found)


@click.command(help=__doc__)
@sets.data_root
@sets.artifacts
def main(data_root: Path, artifacts: Path) -> None:
    """Print the mean gain in balanced accuracy, and the gain of the worst twentieth of draws."""
    public, default = sets.Sets(data_root, artifacts), Settings().screener().point.calibration
    sites = {name: public.screened(name).dropna(subset="score") for name in SETS}
    for shift in SHIFTS:
        sites[f"harvard {shift:+}"] = sites["harvard"].assign(
            score=sites["harvard"]["score"] + shift
        )
    for name, rows in sites.items():
        scaling = default.calibration
        start = balanced_accuracy(
            rows["score"].to_numpy(), rows["label"].to_numpy(), scaling.threshold
        )
        found = [gains(rows, scaling, size) for size in SIZES]
        cells = [
            f"{g.mean():+.3f} ({np.percentile(g, 5):+.3f})" if len(g) > 1 else "" for g in found
        ]
        click.echo(f"| {name} | {len(rows)} | {start:.3f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
