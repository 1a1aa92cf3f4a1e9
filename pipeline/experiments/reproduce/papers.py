"""The tables of the two papers. Seeds count up from 0, and were fixed before any run."""

from dataclasses import replace
from functools import partial

import pandas as pd

from features.extractors.start import RECORD
from features.recipe import Recipe
from features.registry import DEFAULT_EXTRACTORS
from pipeline.comparison.results import NETWORK
from pipeline.datasets.manifest import Protocol
from pipeline.experiments.reproduce.bench import Bench, summarised
from pipeline.extraction.pretraining import STEPS, pretrain

TRAINED_SEEDS = range(3)
THEIRS, LEAK_FREE = Protocol(split="random"), Protocol()
LONGER = Recipe(name="inception-cbam", epochs=6, progressive=True)
PRETRAINING_SETS = ("acrima", "drishti", "edc-fair", "harvard", "hygd", "refuge")
CBAM_STEPS = 1000


def ensemble_edc(bench: Bench) -> pd.DataFrame:
    """The ensemble paper's table on EDC, under its split and under two fairer ones."""
    runs = [("edc", THEIRS), ("edc", LEAK_FREE), ("edc-fair", LEAK_FREE)]
    return summarised([bench.predictions(name, DEFAULT_EXTRACTORS, how) for name, how in runs])


def ensemble_longer(bench: Bench) -> pd.DataFrame:
    """Its headline: InceptionV3+CBAM on EDC, trained for longer, over three of its splits."""
    return _on_their_edc_splits(bench, LONGER)


def ensemble_pretrained(bench: Bench) -> pd.DataFrame:
    """The same on the disc's crop, after pretraining on the other sets."""
    start = _start(bench, Recipe(name=LONGER.name, crop="disc"), "edc-fair", CBAM_STEPS)
    return _on_their_edc_splits(bench, replace(LONGER, start=start, learning_rate=1e-4))


def ensemble_beh(bench: Bench) -> pd.DataFrame:
    """Its table on BEH, with and without balancing."""
    cbam = partial(bench.predictions, "beh", ["inception-cbam"])
    runs = [
        cbam(how, balance) for how in (THEIRS, LEAK_FREE) for balance in ("none", "smote-tomek")
    ]
    return summarised(runs)


def attention_cnn(bench: Bench) -> pd.DataFrame:
    """The headline: ACRIMA at 80:20, over three splits."""
    protocols = (Protocol(split="random", test_share=0.2, seed=seed) for seed in TRAINED_SEEDS)
    return _by_softmax([bench.predictions("acrima", ["attention-cnn"], how) for how in protocols])


def attention_leak_free(bench: Bench) -> pd.DataFrame:
    """The same network on splits that keep patients and duplicates together."""
    protocol = Protocol(test_share=0.2)
    return _by_softmax(
        [bench.predictions(n, ["attention-cnn"], protocol) for n in ("acrima", "drishti")]
    )


def attention_pretrained(bench: Bench) -> pd.DataFrame:
    """The same network on Drishti's published split, after pretraining on the other sets."""
    start = _start(bench, Recipe(name="attention-cnn", crop="disc", standardise=True), "drishti")
    recipe = partial(Recipe, name="attention-cnn", start=start)
    runs = [bench.predictions("drishti", [recipe(seed=s)], Protocol(seed=s)) for s in TRAINED_SEEDS]
    chosen = [run[run["recommended"]].assign(classifier="recommended") for run in runs]
    return pd.concat([_by_softmax(runs), summarised(chosen, ["features", "classifier"])])


def attention_baselines(bench: Bench, test_share: float) -> pd.DataFrame:
    """The attention CNN beside AlexNet and ResNet-50."""
    networks = ["attention-cnn", "alexnet", "resnet50"]
    protocol = Protocol(split="random", test_share=test_share)
    return _by_softmax([bench.predictions(n, networks, protocol) for n in ("acrima", "drishti")])


def _on_their_edc_splits(bench: Bench, recipe: Recipe) -> pd.DataFrame:
    runs = [
        bench.predictions("edc", [replace(recipe, seed=seed)], replace(THEIRS, seed=seed))
        for seed in TRAINED_SEEDS
    ]
    return summarised(runs)


def _start(bench: Bench, recipe: Recipe, without: str, steps: int = STEPS) -> str:
    """The folder of the network that was pretrained on every set but one."""
    folder = bench.workspace.path / f"{recipe.name}-start"
    if not (folder / RECORD).exists():
        pretrain(
            [name for name in PRETRAINING_SETS if name != without], recipe, out=folder,
            steps=steps, data_root=bench.data_root, artifacts=bench.workspace,
        )  # fmt: skip
    return str(folder)


def _by_softmax(runs: list[pd.DataFrame]) -> pd.DataFrame:
    return summarised([run[run["classifier"] == NETWORK] for run in runs])
