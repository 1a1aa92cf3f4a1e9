"""Running the pipeline under many protocols, each only once."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from classifiers.metrics import Metrics, metrics, resamples, with_intervals
from classifiers.names import Balance
from features.files import digest
from features.recipe import Recipe
from pipeline.comparison.classification import classify
from pipeline.comparison.scoring import KEY
from pipeline.core.files import locked, write_csv
from pipeline.core.records import to_json
from pipeline.datasets.manifest import Protocol
from pipeline.extraction.extract import extract
from pipeline.storage.feature_cache import FeatureCache
from pipeline.storage.workspace import DatasetFolder, Workspace

METADATA = ["validation_auc", "validation_brier", "shortcut_accuracy", "shortcut_auc", "n_seen"]


@dataclass(frozen=True)
class Bench:
    """`retrained` is where `retrain` leaves its networks."""

    data_root: Path
    workspace: Workspace
    retrained: Path

    def extracted(
        self, dataset: str, features: Sequence[str | Recipe], protocol: Protocol
    ) -> DatasetFolder:
        path = extract(
            dataset, features, data_root=self.data_root, artifacts=self._for(protocol),
            protocol=protocol,
        )  # fmt: skip
        return DatasetFolder(path)

    def predictions(
        self,
        dataset: str,
        features: Sequence[str | Recipe],
        protocol: Protocol,
        balance: Balance = "smote-tomek",
    ) -> pd.DataFrame:
        """Every model's test predictions, beside its figures on the validation rows."""
        folder = self.extracted(dataset, features, protocol)
        names = [one if isinstance(one, str) else one.name for one in features]
        singles = sorted({single for name in names for single in name.split("+")})
        with locked(folder.path):  # or another run could replace the predictions unread
            caches = [FeatureCache.read(folder.cache(name)).metadata for name in singles]
            key = digest(to_json([names, caches, folder.metadata(), balance, METADATA]))
            kept = folder.path / f"predictions-{key}.csv"
            if not kept.exists():
                results = classify(dataset, names, balance=balance, artifacts=self._for(protocol))
                scores = pd.read_csv(folder.path / "predictions.csv")
                write_csv(kept, scores.merge(results[[*KEY, *METADATA]]))
        return pd.read_csv(kept).assign(dataset=dataset, **asdict(protocol))

    def _for(self, protocol: Protocol) -> Workspace:
        return self.workspace.below(f"{protocol.split}-{protocol.test_share}-seed{protocol.seed}")


def over_splits(predictions: pd.DataFrame) -> tuple[Metrics, Metrics]:
    """One model's mean figures over the splits, and the same in each resample.

    Splits share test images, so a patient is drawn once for all of them.
    """
    y, score, seeds = (predictions[c].to_numpy() for c in ("label", "probability", "seed"))

    def mean(weights: np.ndarray) -> Metrics:
        each = [
            metrics(y[seeds == seed], score[seeds == seed], weights[:, seeds == seed])
            for seed in np.unique(seeds)
        ]
        return {name: np.mean([figures[name] for figures in each], axis=0) for name in each[0]}

    blocks = [mean(weights) for weights in resamples(predictions["group"].to_numpy())]
    draws = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    return mean(np.ones((1, len(y)))), draws


def summarised(runs: Sequence[pd.DataFrame], by: Sequence[str] = KEY) -> pd.DataFrame:
    keys = ["dataset", "split", "test_share", *by]
    rows = [
        dict(zip(keys, name, strict=True))
        | {"splits": model["seed"].nunique(), "n_seen": model["n_seen"].max()}
        | {shortcut: model[shortcut].mean() for shortcut in ("shortcut_accuracy", "shortcut_auc")}
        | with_intervals(*over_splits(model))
        for name, model in pd.concat(runs).groupby(keys, sort=False)
    ]
    return pd.DataFrame(rows)
