"""The tables that `classify` writes, from its fitted candidates."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classifiers.intervals import auc_estimate
from classifiers.metrics import metrics
from pipeline.comparison import scoring, shortcuts
from pipeline.comparison.baselines import SHORTCUT_NAME, Baseline, headline_table
from pipeline.comparison.nested import is_too_small, nested_predictions
from pipeline.comparison.saving import model_file, save
from pipeline.comparison.scoring import KEY, SHORTCUT, Key
from pipeline.comparison.selection import Selection, fair_rows, scoring_rows, select
from pipeline.comparison.validation import Candidate
from pipeline.datasets.splits import out_of_fold
from pipeline.storage.runs import RunSettings
from pipeline.storage.workspace import DatasetFolder

NETWORK = "softmax"  # a trained network's own verdict, as a row beside the classifiers


@dataclass(frozen=True)
class Comparison:
    """The candidates of one run, which share a manifest."""

    run: DatasetFolder
    settings: RunSettings
    candidates: Sequence[Candidate]
    baselines: list[Baseline]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Fit and save the models, and return each table by the name of its file."""
        table, seed = self._table, self.settings.seed
        validated, tested, details = [], [], []
        for one in self.candidates:
            models = one.models()
            validated.append(self._offered(one.validated()))
            tested.append(self._with_network(one, self._offered(one.tested())))
            details += self._details(one, models, validated[-1], tested[-1])
        selection, scores = select(self.candidates, validated), pd.concat(tested, axis=1)
        is_test = self.candidates[0].folds.is_test
        shortcut = self._shortcut(is_test)
        everything = pd.concat([scores, pd.DataFrame({SHORTCUT: shortcut}, scores.index)], axis=1)
        pairs = scoring.pair_table(everything, table, selection.ranked[0])
        found = scoring.metrics_table(everything.rename_axis(columns=KEY), table, seed)
        results = _beside_shortcut(found.reset_index(), pairs).join(pd.DataFrame(details))
        predictions = scoring.long_table(scores, table).drop(columns=["repeat", "fold"])
        measured = {one.matrix.name: one.matrix.measured for one in self.candidates}
        predictions["measured"] = [measured[f][row] for row, f in predictions["features"].items()]
        folded = pd.concat(scoring.long_table(one, table) for one in validated)
        return {
            "results.csv": _with_ranks(results, pairs, selection),
            "predictions.csv": predictions,
            "comparisons.csv": pairs,
            "out_of_fold.csv": folded,
            "folds.csv": scoring.fold_table(folded),
            **self._headline(selection, predictions, shortcut),
        }

    @property
    def _table(self) -> pd.DataFrame:
        return self.candidates[0].table

    def _offered(self, scores: pd.DataFrame) -> pd.DataFrame:
        return scores.loc[:, scores.columns.isin(self.settings.classifiers, level="classifier")]

    def _with_network(self, one: Candidate, scores: pd.DataFrame) -> pd.DataFrame:
        if not np.isnan(softmax := one.matrix.softmax).any():
            scores[one.matrix.name, "none", NETWORK] = softmax[scoring.rows_of(scores)].round(6)
        return scores

    def _details(
        self, one: Candidate, models: dict, validated: pd.DataFrame, tested: pd.DataFrame
    ) -> list[dict[str, object]]:
        """Save each model, and return its columns of the results that are not test metrics."""
        matrix, is_test, details = one.matrix, one.folds.is_test, []
        shared = {
            "n_missing": int((~matrix.measured[is_test]).sum()),
            "n_seen": int(matrix.seen[is_test].sum()),
            "from_scratch": any(part.from_scratch for part in matrix.parts),
            "extract_ms": sum(part.extract_ms for part in matrix.parts),
        }
        for key in tested.columns:
            row = {"predict_ms": 0.0, "model": ""}
            if key[2] != NETWORK:
                model, started = models[key[1]][key[2]], time.perf_counter()
                model.predict_proba(matrix.X[is_test])
                row["predict_ms"] = 1000 * (time.perf_counter() - started) / is_test.sum()
                row["model"] = file = model_file(key, self.settings)
                save(self.run.path / file, key, model, one, validated, self.run)
            details.append(_validation(one, key, validated) | shared | row)
        return details

    def _shortcut(self, held_out: np.ndarray) -> np.ndarray:
        confounder, y = shortcuts.confounders(self._table)["picture"], self._table["label"]
        return shortcuts.baseline(confounder, y.to_numpy(), held_out, self.settings.seed)

    def _headline(
        self, selection: Selection, predictions: pd.DataFrame, test_shortcut: np.ndarray
    ) -> dict[str, pd.DataFrame]:
        table, seed, is_test = self._table, self.settings.seed, self.candidates[0].folds.is_test
        nested = None
        if is_too_small(table[is_test]):
            nested = nested_predictions(selection, self.settings.classifiers)
        if nested is None:
            chosen = predictions[scoring.is_model(predictions, selection.ranked[0])]
            shortcut, extra = np.full(len(table), np.nan), {}
            shortcut[is_test] = test_shortcut
        else:
            chosen, extra = nested[nested["chosen"]], {"nested.csv": nested}
            shortcut = out_of_fold(table, 3, seed, self._shortcut)
        baselines = [*self.baselines, Baseline(SHORTCUT_NAME, "", shortcut, np.zeros(len(table)))]
        images = "test" if nested is None else "all"
        return {"headline.csv": headline_table(chosen, baselines, images, seed), **extra}


def _validation(one: Candidate, key: Key, validated: pd.DataFrame) -> dict[str, object]:
    if key[2] == NETWORK:
        rows = (one.table["split"] == "validation").to_numpy()
        y, groups = (one.table[name][rows].to_numpy() for name in ("label", "group"))
        score, repeats, is_folded = one.matrix.softmax[rows], None, False
    else:
        rows, is_folded = scoring_rows(one), one.folds.is_cross_validation
        scores = validated[rows[scoring.rows_of(validated)]]
        score, (y, groups, repeats) = (
            scores[key].to_numpy(),
            scoring.beside_labels(scores, one.table),
        )
    found, (auc, low, high) = metrics(y, score), auc_estimate(y, score, groups, repeats)
    method = "folds" if is_folded else "validation split"
    return {
        "validation_accuracy": found["accuracy"][0],
        "validation_auc": auc,
        "validation_brier": found["brier"][0],
        "validation_auc_low": low,
        "validation_auc_high": high,
        "n_validation": int(rows.sum()),
        "validated_on": method if fair_rows(one).any() else "seen images",
    }


def _beside_shortcut(results: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Turn the last row, which is the shortcut's, into columns. A model must beat chance too."""
    models, shortcut = results.iloc[:-1], results.iloc[-1]
    leads = pairs.loc[pairs["second"] == " ".join(SHORTCUT), "auc_low"].to_numpy()
    columns = {f"shortcut_{m}": shortcut[m] for m in ("accuracy", "auc", "auc_low", "auc_high")}
    return models.assign(**columns, beats_shortcut=(leads > 0) & (models["auc_low"] > 0.5))


def _with_ranks(results: pd.DataFrame, pairs: pd.DataFrame, selection: Selection) -> pd.DataFrame:
    names, ranked = scoring.model_names(results), [" ".join(key) for key in selection.ranked]
    apart = pairs[(pairs["family"] == "recommended") & pairs["auc_differs"]]
    differs = names.isin([*apart["first"], *apart["second"]]) & (names != ranked[0])
    return results.assign(
        recommended=names == ranked[0],
        differs_from_recommended=differs,
        rank=names.map({name: place for place, name in enumerate(ranked, 1)}).astype("Int64"),
        contender=results["features"].isin([one.matrix.name for one in selection.contenders]),
    )
