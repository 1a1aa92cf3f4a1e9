"""Questions that the papers leave open."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cdr.errors import MeasurementError
from cdr.method import segment
from classifiers.balancing import smote_tomek
from classifiers.choices import Choices
from classifiers.fitting import Fit, Plan
from classifiers.members import member
from classifiers.metrics import auc, summarise
from classifiers.paired import Differences
from features.recipe import Crop, Recipe
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.results import NETWORK
from pipeline.datasets.manifest import Protocol
from pipeline.datasets.outlines import OUTLINES
from pipeline.datasets.sources import open_dataset
from pipeline.datasets.splits import out_of_fold
from pipeline.experiments.reproduce.bench import Bench, over_splits
from pipeline.experiments.reproduce.papers import TRAINED_SEEDS
from pipeline.experiments.retrain.validation import agreement, mean_agreement
from pipeline.images.reading import read_photo

CROPS: tuple[Crop, ...] = ("none", "disc")


def handcrafted(bench: Bench) -> pd.DataFrame:
    """The handcrafted outlines against the experts', on Drishti's test half."""
    source, rows = open_dataset("drishti", bench.data_root), []
    for entry in source.entries:
        if entry.split == "test":
            image = read_photo(entry.path).pixels
            try:
                found = segment(image)
                mask = found.window.paste(found.mask, image.shape)
            except MeasurementError:
                mask = None
            rows.append(agreement(mask, OUTLINES["drishti"](source.root, entry.path)))
    each = pd.DataFrame(rows)
    counts = {"n_test": len(each), "n_missing": each["vcdr_error"].isna().sum()}
    return pd.DataFrame([counts | mean_agreement(each, np.arange(len(each)))])


def cbam(bench: Bench) -> pd.DataFrame:
    """With CBAM less without it on `edc-fair`, with the same splits, epochs and head."""
    names = ["inception-cbam", "inception-dense"]

    def trained(seed: int) -> pd.DataFrame:
        recipes = [Recipe(name=name, progressive=True, seed=seed) for name in names]
        return bench.predictions("edc-fair", recipes, Protocol(seed=seed))

    runs = pd.concat(map(trained, TRAINED_SEEDS))
    rows = []
    for classifier in (NETWORK, "sle", "dle"):
        chosen = runs[runs["classifier"] == classifier]
        both = [chosen[chosen["features"] == name] for name in names]
        found = [*map(over_splits, both), _difference(both)]
        for name, metrics in zip([*names, "difference"], found, strict=True):
            rows.append({"features": name, "classifier": classifier, **metrics})
    return pd.DataFrame(rows)


def preparation(bench: Bench) -> pd.DataFrame:
    """Cropping and equalising, by a logistic regression's AUC in five folds of non-test rows."""
    rows = []
    for name, crop, equalise in product(("inception", "dinov2"), CROPS, (False, True)):
        row: dict[str, object] = {"features": name, "crop": crop, "equalise": equalise}
        for dataset in ("acrima", "edc-fair", "drishti"):
            recipe = Recipe(name=name, crop=crop, equalise=equalise)
            folder = bench.extracted(dataset, [recipe], Protocol())
            table = folder.usable().query("split != 'test'")
            X, y = Matrix.read(folder, name, table).X, table["label"].to_numpy()
            row[dataset] = auc(y, out_of_fold(table, 5, 0, partial(_linear_score, X, y)))
        rows.append(row)
    return pd.DataFrame(rows)


def resampling(bench: Bench) -> pd.DataFrame:
    """How much balancing before the split inflates SLE's score, on the uneven `edc-fair`."""
    folder = bench.extracted("edc-fair", ["inception"], Protocol())
    table = folder.usable()
    X = StandardScaler().fit_transform(Matrix.read(folder, "inception", table).X)
    real = X, table["label"].to_numpy()
    rows = []
    for when, (X, y) in {
        "after the split": real,
        "before the split": smote_tomek(real[1], 0).fit_resample(*real),
    }.items():
        train, test = train_test_split(np.arange(len(y)), test_size=0.1, stratify=y, random_state=0)
        model = Fit.of(X[train], y[train], Plan()).models("smote-tomek", Choices())["sle"]
        score = model.predict_proba(X[test])[:, 1]
        rows.append({"balanced": when, **summarise(y[test], score, test)})
    return pd.DataFrame(rows)


def _difference(both: list[pd.DataFrame]) -> dict[str, float]:
    y, groups, seeds = (both[0][column].to_numpy() for column in ("label", "group", "seed"))
    scores = np.column_stack([one["probability"] for one in both])
    tests = {
        "accuracy": Differences.of_accuracy(y, scores, groups).between(0, 1),
        "auc": Differences.of_auc(y, scores, groups, seeds).between(0, 1),
    }
    endings = {"difference": "", "low": "_low", "high": "_high"}
    return {name + end: test[key] for name, test in tests.items() for key, end in endings.items()}


def _linear_score(X: np.ndarray, y: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    model = make_pipeline(StandardScaler(), member("lr", X.shape, seed=0))
    return model.fit(X[~held_out], y[~held_out]).decision_function(X[held_out])
