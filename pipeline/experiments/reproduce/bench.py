"""Running the pipeline under many protocols, each only once."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from classifiers.metrics import summarise
from classifiers.names import Balance
from features.files import digest
from features.recipe import Recipe
from pipeline.comparison.classification import classify
from pipeline.comparison.scoring import KEY
from pipeline.core.files import locked, write_csv
from pipeline.core.records import to_json
from pipeline.datasets.manifest import Protocol
from pipeline.extraction.extract import extract
from pipeline.extraction.recipes import completed
from pipeline.extraction.variants import variant_name
from pipeline.storage.feature_cache import FeatureCache
from pipeline.storage.workspace import DatasetFolder, Workspace

METADATA = ["recommended", "shortcut_accuracy", "shortcut_auc", "n_seen"]


@dataclass(frozen=True)
class Bench:
    """Where the experiments run. `retrained` is where `retrain` leaves its networks."""

    data_root: Path
    workspace: Workspace
    retrained: Path

    def extracted(
        self, dataset: str, features: Sequence[str | Recipe], protocol: Protocol
    ) -> DatasetFolder:
        """Extract a set into the protocol's own workspace."""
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
        join: bool = False,
    ) -> pd.DataFrame:
        """Return every model's test predictions, and whether it is the `recommended` one.

        With `join`, all of the `features` make one matrix.
        """
        folder = self.extracted(dataset, features, protocol)
        with locked(folder.path):  # or another run could replace the predictions unread
            names = [_cached_as(folder, one, protocol.seed) for one in features]
            names = ["+".join(names)] if join else names
            singles = sorted({single for name in names for single in name.split("+")})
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


def over_splits(predictions: pd.DataFrame) -> dict[str, float]:
    """Return one model's metrics over the splits. A patient counts once for all of them."""
    y, score, groups, seeds = (
        predictions[c].to_numpy() for c in ("label", "probability", "group", "seed")
    )
    return summarise(y, score, groups, strata=seeds)


def summarised(runs: Sequence[pd.DataFrame], by: Sequence[str] = KEY) -> pd.DataFrame:
    """Return a row of metrics for each set, protocol and value of the columns `by`."""
    keys = ["dataset", "split", "test_share", *by]
    rows = [
        dict(zip(keys, name, strict=True))
        | {"splits": model["seed"].nunique(), "n_seen": model["n_seen"].max()}
        | {shortcut: model[shortcut].mean() for shortcut in ("shortcut_accuracy", "shortcut_auc")}
        | over_splits(model)
        for name, model in pd.concat(runs).groupby(keys, sort=False)
    ]
    return pd.DataFrame(rows)


def _cached_as(folder: DatasetFolder, features: str | Recipe, seed: int) -> str:
    """Of two recipes of one extractor, only the later has its plain name."""
    variants = ((one.name, variant_name(one)) for one in completed([features], seed))
    return "+".join(long if folder.cache(long).exists() else plain for plain, long in variants)
