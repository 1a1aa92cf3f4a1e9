"""Views of the examples, passed through the frozen trunk once for all folds."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classifiers.calibration import even_weights
from features.disc import gradability
from features.disc.appearance_training import trunk_network
from features.disc.fine_tuned import look
from features.disc.quality import signs
from features.disc.samples import Example, wide_sample, wide_turn
from features.disc.spoiling import spoiled
from features.disc.views import CLOSE_UP_DISC
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.experiments.retrain.examples import Examples

WITHOUT_DISC = 0.15  # how often a spoiled view is tried elsewhere on the retina
LEAST_CLEAR = 0.3  # this share of each set is too poor to stand for sound photographs


@dataclass(frozen=True)
class Views:
    """An array for each view, and a table of the `set`, `example` and `label` that it shows."""

    table: pd.DataFrame
    values: np.ndarray

    def rows_of(self, sets: Collection[str]) -> np.ndarray:
        """Return the positions of the views from these sets."""
        return np.flatnonzero(self.table["set"].isin(list(sets)))


def listing(examples: Examples) -> pd.DataFrame:
    """Return a row for each example. One without a diagnosis has no `label`."""
    return pd.DataFrame(
        {"set": name, "example": index, "label": one.label, "share": one.disc_share}
        for name, many in examples.items()
        for index, one in enumerate(many)
    ).astype({"label": float})


def diagnosis_views(examples: Examples, count: int) -> Views:
    """Return the tokens of changed views. Each set gives both classes equally often."""
    trunk, labelled = trunk_network(), listing(examples).dropna()
    weights = even_weights(labelled["label"].to_numpy(int), labelled["set"].to_numpy())

    def tokens(example: Example, rng: np.random.Generator) -> np.ndarray:
        return trunk(wide_sample(example, rng))["tokens"].astype(np.float16)

    return _views(examples, _drawn(labelled, weights, count), tokens, "describing")


def spoiled_views(examples: Examples, count: int) -> Views:
    """Return the severities of spoiled views' faults, each followed by the view's description."""
    trunk, table = trunk_network(), listing(examples)
    everyone = (one for many in examples.values() for one in many)
    clarity = pd.Series([signs(one.close_up, CLOSE_UP_DISC).clarity for one in everyone])
    table = table[clarity.groupby(table["set"]).rank(pct=True) > LEAST_CLEAR]
    weights = table.groupby("set")["set"].transform("size").to_numpy() ** -0.5

    def row(example: Example, rng: np.random.Generator) -> np.ndarray:
        no_disc = example.elsewhere(rng) if rng.random() < WITHOUT_DISC else None
        close_up, disc, severities = spoiled(
            example.unextended() if no_disc is None else no_disc, rng
        )
        if no_disc is not None:
            severities[list(gradability.FAULTS).index("hidden")] = 1
        tokens = look(trunk, close_up, wide_turn(rng, disc))[0]["tokens"]
        described = gradability.description(tokens, signs(close_up, disc))
        return np.concatenate([severities, described], dtype=np.float32)

    return _views(examples, _drawn(table, weights, count), row, "spoiling")


def _drawn(table: pd.DataFrame, weights: np.ndarray, count: int) -> pd.DataFrame:
    """Rows repeated by their weights. Unlike drawing at random, this misses the fewest."""
    places = (np.arange(count) + 0.5) * weights.sum() / count
    return table.iloc[np.searchsorted(weights.cumsum(), places)].reset_index(drop=True)


def _views(
    examples: Examples,
    table: pd.DataFrame,
    view: Callable[[Example, np.random.Generator], np.ndarray],
    doing: str,
) -> Views:
    def one(row: int) -> np.ndarray:
        example = examples[table["set"][row]][table["example"][row]]
        return view(example, np.random.default_rng(row))

    return Views(table, np.stack(list(track(in_threads(one, table.index), doing, len(table)))))
