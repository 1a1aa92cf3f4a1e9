"""Which model to recommend. No test image has a say, nor one that a model's extractor has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classifiers.paired import Differences
from classifiers.ranking import ranking
from pipeline.comparison.scoring import Key, beside_labels, rows_of
from pipeline.comparison.validation import Candidate

# Candidates are ranked together if they share this much of the best placed one's fair images.
COMPARABLE = 0.8


@dataclass(frozen=True)
class Selection:
    """The outcome of the ranking.

    Attributes
    ----------
    ranked : list
        Every model, with the recommended one first.
    contenders : list of Candidate
        Those that were ranked together. Another wins only if it leads their best by more than a
        standard error, on images that are fair to both.
    rows : array of bool
        The images on which they were ranked.
    """

    ranked: list[Key]
    contenders: list[Candidate]
    rows: np.ndarray


def fair_rows(candidate: Candidate) -> np.ndarray:
    """Return the images with an honest score, or none if they lack a class."""
    rows = candidate.folds.is_scored & ~candidate.matrix.learned_from
    return rows & (candidate.table["label"][rows].nunique() == 2)


def scoring_rows(candidate: Candidate) -> np.ndarray:
    """Return the images with an honest score or, failing that, all with a score."""
    return rows if (rows := fair_rows(candidate)).any() else candidate.folds.is_scored


def select(candidates: Sequence[Candidate], validated: Sequence[pd.DataFrame]) -> Selection:
    """Rank the models by each candidate's `validated` probabilities."""
    table, counts = candidates[0].table, [fair_rows(one).sum() for one in candidates]
    best_placed = candidates[int(np.argmax(counts))]
    contenders: list[Candidate] = []
    scores: list[pd.DataFrame] = []
    rows, others = scoring_rows(best_placed), []
    enough = COMPARABLE * rows.sum()
    for one, own in zip(candidates, validated, strict=True):
        shared = rows & (fair_rows(one) if max(counts) else one.folds.is_scored)
        same_folds = np.array_equal(one.folds.of_row, best_placed.folds.of_row)
        if same_folds and shared.sum() >= enough and table["label"][shared].nunique() == 2:
            rows, contenders, scores = shared, [*contenders, one], [*scores, own]
        else:
            others.append((one, own))
    together = pd.concat(scores, axis=1)
    ranked, leads = rank(together, rows, contenders), {}
    for one, own in others:
        best, *rest = rank(own, scoring_rows(one), [one])
        pair = pd.concat([_first_repeat(own[best]), _first_repeat(together[ranked[0]])], axis=1)
        leads[best] = _clear_lead(pair, rows & fair_rows(one), table)
        ranked += [best, *rest]
    if leads and max(leads.values()) > 0:
        ranked.insert(0, ranked.pop(ranked.index(max(leads, key=leads.__getitem__))))
    return Selection(ranked, contenders, rows)


def rank(scores: pd.DataFrame, rows: np.ndarray, candidates: Sequence[Candidate]) -> list[Key]:
    """Apply the ranking rule to the models in `scores`, on the images `rows`.

    Where nothing else decides, fewer features win, and then the balanced model, whose threshold
    suits the smaller class.
    """
    scores, keys = scores[rows[rows_of(scores)]], list(scores.columns)
    y, groups, repeats = beside_labels(scores, candidates[0].table)
    widths = {one.matrix.name: sum(one.matrix.widths) for one in candidates}
    costs = [(widths[features], balance == "none", features) for features, balance, _ in keys]
    aucs = Differences.of_auc(y, scores.to_numpy(), groups, repeats)
    return [keys[model] for model in ranking(aucs, [key[2] for key in keys], costs)]


def _first_repeat(scores: pd.Series) -> pd.Series:
    return scores.loc[[0]].droplevel("fold")


def _clear_lead(pair: pd.DataFrame, rows: np.ndarray, table: pd.DataFrame) -> float:
    """The first model's lead in AUC, less its standard error."""
    pair = pair[rows[rows_of(pair)]]
    y, groups, _ = beside_labels(pair, table)
    if len(set(y)) < 2:
        return -1.0
    aucs = Differences.of_auc(y, pair.to_numpy(), groups)
    return aucs.difference[0, 1] - aucs.error[0, 1]
