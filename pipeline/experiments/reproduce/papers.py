"""The tables of the two papers. Seeds count up from 0, and were fixed before any run."""

from functools import partial

import pandas as pd

from features.registry import DEFAULT_EXTRACTORS
from pipeline.comparison.results import NETWORK
from pipeline.datasets.manifest import Protocol
from pipeline.experiments.reproduce.bench import Bench, summarised

TRAINED_SEEDS = range(3)
THEIRS, LEAK_FREE = Protocol(split="random"), Protocol()


def ensemble_edc(bench: Bench) -> pd.DataFrame:
    """The ensemble paper's table on EDC, under its split and under two fairer ones."""
    runs = [("edc", THEIRS), ("edc", LEAK_FREE), ("edc-fair", LEAK_FREE)]
    return summarised([bench.predictions(name, DEFAULT_EXTRACTORS, how) for name, how in runs])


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


def attention_baselines(bench: Bench, test_share: float) -> pd.DataFrame:
    """The attention CNN beside AlexNet and ResNet-50."""
    networks = ["attention-cnn", "alexnet", "resnet50"]
    protocol = Protocol(split="random", test_share=test_share)
    return _by_softmax([bench.predictions(n, networks, protocol) for n in ("acrima", "drishti")])


def _by_softmax(runs: list[pd.DataFrame]) -> pd.DataFrame:
    return summarised([run[run["classifier"] == NETWORK] for run in runs])
