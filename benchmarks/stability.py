"""What must not change a result: a harmless edit to the photograph, or the precision.

python -m benchmarks.stability --data-root data
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import simplejpeg

import pipeline
from cdr.window import resize
from classifiers.choices import Choices
from classifiers.fitting import Fit, Plan
from classifiers.metrics import auc, proportion
from features.recipe import Recipe
from pipeline.comparison.matrices import Matrix
from pipeline.datasets.splits import out_of_fold
from pipeline.experiments.retrain.cohort import cohort
from pipeline.experiments.retrain.validation import AVERAGED
from pipeline.storage.image_cache import ImageCache
from pipeline.storage.workspace import DatasetFolder

EDITS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mirrored": np.fliplr,
    "halved": lambda image: resize(image, image.shape[1] // 2, image.shape[0] // 2),
    "JPEG 75": lambda image: simplejpeg.decode_jpeg(
        simplejpeg.encode_jpeg(image, 75, colorsubsampling="420")
    ),
}
LARGE = 800  # only photographs this tall are halved
EACH_SET = 40
FOLDS = 5


def edits(data_root: Path, scratch: Path) -> pd.DataFrame:
    """Screening, on held-out photographs of the four sets with sound labels."""
    images = cohort(data_root, ImageCache(scratch))
    images = images[images["held_out"] & images["set"].isin(AVERAGED)]
    images = images.groupby("set").sample(EACH_SET, random_state=0).reset_index(drop=True)
    photos = [pipeline.read_photo(file).pixels for file in images["file"]]
    plain = pipeline.screen(photos)
    changed = {name: pipeline.screen(map(edit, photos)) for name, edit in EDITS.items()}
    changed["float32"] = pipeline.screen(photos, precision="float32")
    rows = []
    for name, after in changed.items():
        used = (plain["status"] == "ok") & ((images["height"] >= LARGE) | (name != "halved"))
        both = used & (after["status"] == "ok")
        row = {"edit": name, "images": used.sum()}
        steady = {
            "ratio": (after["vcdr"] - plain["vcdr"]).abs() < 0.03,
            "probability": (after["probability"] - plain["probability"]).abs() < 0.05,
            "action": after["action"] == plain["action"],
        }
        for figure, holds in steady.items():
            share = proportion(holds[used].to_numpy(float), images["group"][used].to_numpy())
            row[figure] = "{:.3f} ({:.2f}-{:.2f})".format(*share)
        for when, table in ("auc_before", plain), ("auc_after", after):
            row[when] = auc(images["label"][both].to_numpy(), table["score"][both].to_numpy())
        rows.append(row)
    return pd.DataFrame(rows)


def precisions(data_root: Path, scratch: Path) -> pd.DataFrame:
    """SLE fitted on float32's features and on faster ones, over five folds of a whole set."""
    rows = []
    for dataset, name in (("edc", "inception"), ("acrima", "inception"), ("acrima", "dinov2")):
        recipes = {"float32": Recipe(name=name, precision="float32"), "auto": Recipe(name=name)}
        if name == "inception":
            recipes["int8"] = Recipe(name=name, int8=True)
        matrices = []
        for recipe in recipes.values():
            path = pipeline.extract(dataset, [recipe], data_root=data_root, artifacts=scratch)
            table = DatasetFolder(path).usable()
            matrices.append(Matrix.read(DatasetFolder(path), name, table))
        by_image = out_of_fold(table, FOLDS, 0, partial(_cross_scores, matrices, table))
        scores = np.moveaxis(by_image, 0, -1)  # fitted on, scoring, image
        y, refers = table["label"].to_numpy(), scores > 0.5
        rows += [
            {"set": dataset, "features": name, "precision": precision}
            | {"auc_float32": auc(y, scores[0, 0]), "auc": auc(y, scores[fast, fast])}
            | {"float32_model_agrees": np.mean(refers[0, 0] == refers[0, fast])}
            | {"two_models_agree": np.mean(refers[0, 0] == refers[fast, fast])}
            for fast, precision in enumerate(recipes)
            if fast
        ]
    return pd.DataFrame(rows)


def _cross_scores(matrices: list[Matrix], table: pd.DataFrame, held_out: np.ndarray) -> np.ndarray:
    y = table["label"].to_numpy()[~held_out]
    fits = (Fit.of(matrix.X[~held_out], y, Plan()) for matrix in matrices)
    models = [fit.models("smote-tomek", Choices())["sle"] for fit in fits]
    scores = [[model.predict_proba(m.X[held_out])[:, 1] for m in matrices] for model in models]
    return np.moveaxis(np.array(scores), -1, 0)


@click.command(help=__doc__)
@click.option("--data-root", type=click.Path(exists=True, path_type=Path), default="data")
def main(data_root: Path) -> None:
    """Print both studies."""
    with tempfile.TemporaryDirectory() as scratch:
        for study in (edits, precisions):
            click.echo(study(data_root, Path(scratch)).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
