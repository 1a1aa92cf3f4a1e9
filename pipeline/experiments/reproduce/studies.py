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
from classifiers.fitting import Rows, fit_all
from classifiers.members import member
from classifiers.metrics import auc, bootstrap, metrics, with_intervals
from features.recipe import Crop, Recipe
from pipeline.comparison.classification import NETWORK
from pipeline.comparison.matrices import Matrix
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
    """With CBAM less without it, on the same splits, epochs and head."""
    names = ["inception-cbam", "inception-dense"]
    runs = pd.concat(bench.predictions("acrima", names, Protocol(seed=s)) for s in TRAINED_SEEDS)
    rows = []
    for classifier in (NETWORK, "sle", "dle"):
        chosen = runs[runs["classifier"] == classifier]
        both = [over_splits(chosen[chosen["features"] == name]) for name in names]
        difference = [{m: a[m] - b[m] for m in a} for a, b in zip(*both, strict=True)]
        for name, (point, draws) in zip([*names, "difference"], [*both, difference], strict=True):
            rows.append({"features": name, "classifier": classifier} | with_intervals(point, draws))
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
        "before the split": smote_tomek(*real, 0),
    }.items():
        train, rest = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
        held, test = train_test_split(rest, test_size=0.5, stratify=y[rest], random_state=0)
        model = fit_all(Rows(X[train], y[train]), Rows(X[held], y[held]))["sle"]
        score = model.predict_proba(X[test])[:, 1]
        figures = with_intervals(metrics(y[test], score), bootstrap(y[test], score, test))
        rows.append({"balanced": when} | figures)
    return pd.DataFrame(rows)


def _linear_score(X: np.ndarray, y: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    model = make_pipeline(StandardScaler(), member("lr", X.shape, seed=0))
    return model.fit(X[~held_out], y[~held_out]).decision_function(X[held_out])
