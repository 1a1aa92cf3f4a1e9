"""A finished run of `classify`, read back from its folder."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from pipeline.comparison.baselines import headline_table
from pipeline.comparison.results import NETWORK
from pipeline.comparison.saving import model_file
from pipeline.comparison.scoring import KEY, is_model
from pipeline.core.files import without_apostrophe
from pipeline.storage.runs import RunSettings, read_settings
from pipeline.storage.workspace import DatasetFolder


@dataclass(frozen=True)
class Outcome:
    """A run's settings and tables.

    Attributes
    ----------
    headline : DataFrame
        The figure to quote, and below it the baselines on the same images.
    predictions : DataFrame
        Each model's probabilities for the headline's images. Those `chosen` make the headline.
    """

    run: DatasetFolder
    settings: RunSettings
    results: pd.DataFrame
    headline: pd.DataFrame
    predictions: pd.DataFrame

    @classmethod
    def read(cls, run: DatasetFolder) -> "Outcome":
        """Read a run's folder, which 0.2.0 may have written."""
        read = partial(_read, run)
        settings, results = read_settings(run), read("results.csv")
        if (run.path / "nested.csv").exists():
            predictions = read("nested.csv")
        else:
            predictions, best = read("predictions.csv"), results[results["recommended"]].iloc[0]
            predictions["chosen"] = is_model(predictions, best[KEY])
        if settings.folds:
            return cls(run, settings, results, read("headline.csv"), predictions)
        headline = headline_table(predictions[predictions["chosen"]], [], "test", settings.seed)
        return cls(run, settings, _completed(results, settings), headline, predictions)

    def table(self, name: str) -> pd.DataFrame:
        """Read another of the run's tables."""
        return _read(self.run, name)

    @property
    def recommended(self) -> pd.Series:
        """The recommended model's row of the results."""
        return self.results[self.results["recommended"]].iloc[0]

    @property
    def is_nested(self) -> bool:
        """Whether the headline is the nested estimate over all images."""
        return self.headline["images"].iloc[0] == "all"

    def leaders(self) -> pd.DataFrame:
        """Return the results of the model that ranks first for each matrix, in their order."""
        ranked = self.results.dropna(subset="rank").sort_values("rank")
        return ranked.drop_duplicates("features")


def _read(run: DatasetFolder, name: str) -> pd.DataFrame:
    texts = dict.fromkeys(("path", "group", "features", "model"), without_apostrophe)
    return pd.read_csv(run.path / name, converters=texts)


def _completed(results: pd.DataFrame, settings: RunSettings) -> pd.DataFrame:
    """Add the columns that 0.2.0 did not write, as its own rule would have filled them."""
    saved = results[
        (results["balance"] == settings.balances[0]) & (results["classifier"] != NETWORK)
    ]
    order = saved.sort_values(
        ["recommended", "validation_auc", "validation_brier"], ascending=[False, False, True]
    )
    return results.assign(
        rank=pd.Series(range(1, len(order) + 1), order.index),
        model=saved[KEY].apply(lambda key: model_file(tuple(key), settings), axis=1),
        validated_on="validation split",
        contender=True,
    ).fillna({"model": ""})
