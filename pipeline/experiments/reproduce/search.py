"""The best configuration for each set, as `classify` recommends it afresh on each split."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from features.disc.bundle import TRAINING_LIST
from features.recipe import Recipe
from pipeline.core.errors import MissingDataError
from pipeline.datasets.manifest import Protocol
from pipeline.experiments.reproduce.bench import Bench, summarised
from pipeline.experiments.reproduce.papers import LONGER, TRAINED_SEEDS
from pipeline.experiments.retrain.settings import fold_folder
from pipeline.storage.workspace import SplitMethod

SEEDS = range(5)
SETS: dict[str, SplitMethod] = {
    "acrima": "grouped", "edc": "random", "edc-fair": "grouped", "drishti": "grouped",
}  # fmt: skip


def frozen(bench: Bench) -> pd.DataFrame:
    """Among the frozen features that need no network but the shipped and the public ones."""
    return _search(bench, _frozen)


def averaged(bench: Bench) -> pd.DataFrame:
    """Among three unlike extractors that saw no fundus in training, and their average."""
    networks = [Recipe(name=name, crop="none") for name in ("dinov2", "inception-mixed7")]
    return _search(bench, lambda _: [Recipe(name="cdr"), *networks], ["acrima", "edc", "edc-fair"])


def best(bench: Bench) -> pd.DataFrame:
    """DINOv2 and the screening model's own features, from a bundle trained without the set."""
    folders = {name: fold_folder(bench.retrained, name.removesuffix("-fair")) for name in SETS}
    for folder in folders.values():
        if not (folder / TRAINING_LIST).exists():
            raise MissingDataError(f"{folder} has no networks. Run `retrain` first.")

    def candidates(dataset: str) -> list[Recipe]:
        bundle = str(folders[dataset])
        if dataset == "drishti":  # too few images to learn from DINOv2's features
            return [Recipe(name=name, disc_weights=bundle) for name in ("screening", "appearance")]
        joined = Recipe(name="dinov2+appearance", crop="none", disc_weights=bundle)
        return [Recipe(name="dinov2", crop="none"), joined]

    return _search(bench, candidates, seeds=TRAINED_SEEDS)


def fine_tuned(bench: Bench) -> pd.DataFrame:
    """DINOv2 and InceptionV3+CBAM, each fine-tuned, and then joined."""

    def both(dataset: str) -> list[Recipe]:
        cbam, epochs = (LONGER, 2) if dataset == "edc" else (Recipe(name="inception-cbam"), 3)
        return [Recipe(name="dinov2", crop="none", epochs=epochs), cbam]

    return _search(bench, both, ["acrima", "edc"], TRAINED_SEEDS, join=True)


def _frozen(dataset: str) -> list[Recipe]:
    # Drishti's is the only test part that the shipped disc networks have seen none of.
    if dataset == "drishti":
        return [Recipe(name="cdr-learned"), Recipe(name="cdr-learned+dinov2")]
    return [Recipe(name=name, crop="none") for name in ("dinov2", "dinov2+inception-mixed7")]


def _search(
    bench: Bench,
    candidates: Callable[[str], Sequence[Recipe]],
    datasets: Iterable[str] = SETS,
    seeds: range = SEEDS,
    join: bool = False,
) -> pd.DataFrame:
    winners = []
    for dataset, seed in product(datasets, seeds):
        protocol = Protocol(split=SETS[dataset], seed=seed)
        recipes = [replace(one, seed=seed) for one in candidates(dataset)]
        tried = bench.predictions(dataset, recipes, protocol, join=join)
        winners.append(tried[tried["recommended"]])
    chosen = pd.concat(winner.head(1) for winner in winners)
    names = (chosen["features"] + " " + chosen["classifier"]).groupby(chosen["dataset"].to_numpy())
    table = summarised(winners, by=[])
    return table.assign(chosen=table["dataset"].map(names.agg(", ".join)))
