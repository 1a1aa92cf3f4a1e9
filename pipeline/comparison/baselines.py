"""The headline figure, beside what needs no fitting: the screening score and the plain ratio."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classifiers.metrics import summarise
from classifiers.paired import Differences, holm
from features.registry import SCREENING
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.scoring import SIGNIFICANT
from pipeline.core.errors import GlaucomaError
from pipeline.storage.workspace import DatasetFolder

RECOMMENDED, SCREENING_MODEL = "recommended model", "built-in screening model"
RATIO, SHORTCUT_NAME = "vertical cup-to-disc ratio", "size, format and border"
# The column that each baseline is, and the caches that may hold it, best first.
SOURCES = {
    SCREENING_MODEL: ("score", (SCREENING,)),
    RATIO: ("vcdr", (SCREENING, "cdr-learned", "cdr")),
}


@dataclass(frozen=True)
class Baseline:
    """A score for each of the manifest's rows, and whether the networks behind it `saw` the row."""

    name: str
    source: str
    score: np.ndarray
    saw: np.ndarray

    def filled(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the scores of some rows, with their median where there is none."""
        score = self.score[rows]
        return np.nan_to_num(score, nan=0 if np.isnan(score).all() else np.nanmedian(score))


def cached_baselines(folder: DatasetFolder, table: pd.DataFrame) -> list[Baseline]:
    """Return the baselines for which the folder has a current cache."""
    found = []
    for name, (column, sources) in SOURCES.items():
        for source in sources:
            with suppress(GlaucomaError):
                matrix = Matrix.read(folder, source, table)
                score = matrix.X[:, matrix.parts[0].columns.index(column)]
                found.append(Baseline(name, source, score, matrix.seen))
                break
    return found


def headline_table(
    chosen: pd.DataFrame, baselines: list[Baseline], images: str, seed: int
) -> pd.DataFrame:
    """Return the recommended model's metrics, and then each baseline's AUC and the lead over it.

    `chosen` has the model's predictions, indexed by the manifest's row. A baseline that is below
    chance is replaced by chance in the comparison.
    """
    y, groups, own = (chosen[name].to_numpy() for name in ("label", "group", "probability"))
    images_at = chosen.index.to_numpy()
    shared = {"images": images, "n": len(y), "n_patients": len(set(groups))}
    rows = [{"model": RECOMMENDED, "source": ""} | shared | summarise(y, own, groups, seed=seed)]
    for baseline in baselines:
        filled, missing = baseline.filled(images_at), np.isnan(baseline.score[images_at])
        found = summarise(y, filled, groups, seed=seed)
        rival = filled if found["auc"] > 0.5 else np.zeros(len(y))
        lead = Differences.of_auc(y, np.column_stack([own, rival]), groups).between(0, 1)
        rows.append(
            {"model": baseline.name, "source": baseline.source, **shared}
            | {name: found[name] for name in ("auc", "auc_low", "auc_high")}
            | {"n_seen": baseline.saw[images_at].sum(), "n_missing": missing.sum()}
            | {"lead": lead["difference"], "lead_low": lead["low"], "lead_high": lead["high"]}
            | {"p": lead["p"]}
        )
    table = pd.DataFrame(rows)
    if baselines:
        table["p_holm"] = [np.nan, *holm(table["p"][1:])]
        table["differs"] = table["p_holm"] < SIGNIFICANT
    return table
