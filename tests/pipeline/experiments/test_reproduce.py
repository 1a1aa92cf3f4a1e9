from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline.datasets.manifest import Protocol
from pipeline.experiments.reproduce import papers, search, studies
from pipeline.experiments.reproduce.bench import Bench, summarised
from pipeline.storage.workspace import Workspace

LABELS = np.arange(20) % 2


def scored(dataset, features, classifier, protocol, *, wrong=0, recommended=False):
    """A model's test predictions, of which the first `wrong` are wrong."""
    return pd.DataFrame(
        {"label": LABELS, "probability": LABELS ^ (np.arange(20) < wrong), "group": range(20)}
    ).assign(
        dataset=dataset, features=features, balance="none", classifier=classifier, n_seen=0,
        recommended=recommended, shortcut_accuracy=0.5,
        shortcut_auc=0.5, **asdict(protocol),
    )  # fmt: skip


def test_the_recommended_configuration_counts_whatever_the_test_says():
    class Misleading:
        def predictions(self, dataset, recipes, protocol, join):
            name, good = recipes[-1].name, {"wrong": 4, "recommended": True}
            return pd.concat(
                [
                    scored(dataset, name, "lr", protocol),
                    scored(dataset, name, "rf", protocol, **good),
                ]
            )

    table = search.frozen(Misleading()).set_index("dataset")
    assert table["accuracy"].tolist() == pytest.approx([0.8] * 4)
    assert table.loc["drishti", "chosen"] == ", ".join(["cdr-learned+dinov2 rf"] * 5)


def test_a_fine_tuned_candidate_trains_with_its_splits_seed():
    trained = set()

    class Recording:
        def predictions(self, dataset, recipes, protocol, join):
            assert join
            trained.update((one.seed, protocol.seed) for one in recipes if "cbam" in one.name)
            return scored(dataset, recipes[0].name, "lr", protocol, recommended=True)

    assert search.fine_tuned(Recording())["splits"].tolist() == [3, 3]
    assert trained == {(0, 0), (1, 1), (2, 2)}


@pytest.mark.parametrize("table", [papers.ensemble_pretrained, papers.attention_pretrained])
def test_no_network_is_pretrained_on_the_set_that_tests_it(table, artifacts, monkeypatch):
    learned, tested = [], set()

    def predictions(bench, dataset, recipes, protocol):
        tested.add(dataset)
        return scored(dataset, recipes[0].name, "softmax", protocol, recommended=True)

    monkeypatch.setattr(papers, "pretrain", lambda sets, *_, **__: learned.extend(sets))
    monkeypatch.setattr(Bench, "predictions", predictions)
    table(Bench(artifacts, Workspace.at(artifacts), artifacts))
    assert (len(learned), len(tested)) == (5, 1)
    assert tested.isdisjoint(name.removesuffix("-fair") for name in learned)


def test_cbams_gain_is_a_paired_difference():
    class Paired:
        def predictions(self, dataset, recipes, protocol):
            names = [recipe.name for recipe in recipes]
            return pd.concat(
                scored(dataset, name, classifier, protocol, wrong=5 if name == names[0] else 6)
                for name in names
                for classifier in ("softmax", "sle", "dle")
            )

    table = studies.cbam(Paired()).set_index(["features", "classifier"])
    gain = table.loc["difference", "sle"]
    assert gain["accuracy"] == pytest.approx(0.05)
    assert -0.1 < gain["accuracy_low"] < 0  # unpaired, it would reach -0.23


def test_a_split_is_classified_once(eyes, artifacts, monkeypatch):
    bench = Bench(eyes.parent, Workspace.at(artifacts), artifacts / "screening")
    runs = [bench.predictions("eyes", ["cdr"], Protocol(test_share=0.5, seed=s)) for s in (0, 1)]
    assert summarised(runs)["splits"].tolist() == [2] * 10
    monkeypatch.setattr("pipeline.experiments.reproduce.bench.classify", None)
    assert bench.predictions("eyes", ["cdr"], Protocol(test_share=0.5)).equals(runs[0])


def test_the_table_on_left_out_networks_says_how_to_get_them(artifacts):
    with pytest.raises(pipeline.InputError, match="Run `retrain` first"):
        pipeline.reproduce(["best"], artifacts=artifacts)
