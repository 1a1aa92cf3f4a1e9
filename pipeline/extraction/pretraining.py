"""`pretrain`: a start for a neural extractor, learned from other sets than the one under study."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cdr.errors import MeasurementError
from cdr.geometry import measure
from features.disc.bundle import Bundle
from features.disc.views import MIN_SIDE
from features.extractors.networks import GENTLE, Deep
from features.extractors.preprocessing import cropper, toner
from features.extractors.start import RECORD, WEIGHTS, Start
from features.files import changed_fields, digest
from features.networks.serialization import save_weights
from features.recipe import Recipe
from features.registry import extractor
from features.training.settings import PooledImages
from pipeline.core.errors import InputError, listed
from pipeline.core.files import StrPath, locked, own_folder
from pipeline.datasets.manifest import tabulate
from pipeline.datasets.sources import open_dataset
from pipeline.extraction.training import squares_on_disk
from pipeline.images.reading import read_photo
from pipeline.storage.image_cache import ImageCache
from pipeline.storage.workspace import Workspace

log = logging.getLogger(__name__)

STEPS = 6000
NOT_FOR_PRETRAINING = {"epochs", "grid", "progressive", "int8", "clinical", "scaling", "file"}


def pretrain(
    datasets: Sequence[StrPath],
    features: str | Recipe = "attention-cnn",
    *,
    out: StrPath,
    steps: int = STEPS,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
) -> Path:
    """Train a network on all images of some sets, as a start for training it on a small one.

    It learns each image's diagnosis and its model-labelled cup-to-disc ratio. A rerun resumes.

    Parameters
    ----------
    datasets : sequence of str or Path
        Public sets by name, or folders of class folders. Each needs both classes.
    features : str or Recipe, default="attention-cnn"
        A neural extractor. By default it sees the disc's crop, in standardised colour.
    out : str or Path
        A new folder, for `Recipe(start=...)`.
    steps : int, default=6000
        How many batches to train on.
    data_root, artifacts : str or Path
        Where the public sets lie, and where the record of their files is kept.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> import pipeline
    >>> start = pipeline.pretrain(["eyes"], out="start", steps=2)
    >>> sorted(path.name for path in start.glob("[!.]*"))
    ['start.json', 'weights.safetensors']
    """
    recipe, folder = _completed(features), Path(out)
    deep = extractor(recipe.name)
    assert isinstance(deep, Deep)
    if steps < 1 or not datasets:
        raise InputError("Give at least one set and one step.")
    with locked(own_folder(folder)):
        if (folder / RECORD).exists():
            raise InputError(f"{folder} holds a network that others may rest on. Name a new one.")
        cache = Workspace.at(artifacts).image_cache
        table = pd.concat(_rows(str(name), Path(data_root), cache) for name in datasets)
        from features.training.loop import checkpoint_for
        from features.training.pretraining import pretrained

        log.info("Pretraining %s on %d images.", recipe.name, len(table))
        key = digest(recipe, steps, table[["set", "sha256", "label"]].to_csv())
        pooled = _pooled(table, recipe, deep.size, folder)
        settings = replace(deep.fine_tuning(recipe), augmentation=GENTLE)
        with checkpoint_for(folder / key) as checkpoint:
            build = partial(deep.build, recipe, any_size=recipe.progressive)
            model = pretrained(build, settings, pooled, toner(recipe), steps, checkpoint)
            save_weights(model, folder / WEIGHTS, trained=model.trainable_weights)
            Start(recipe, [*table["set"].unique()], steps, [*table["sketch"]]).save(folder)
    return folder


def _completed(features: str | Recipe) -> Recipe:
    if isinstance(features, str):
        features = Recipe(name=features, crop="disc", standardise=True)
    if not isinstance(kind := extractor(features.name), Deep):
        raise InputError(f"{features.name} is no network that can be trained.")
    if features.start:
        raise InputError("A pretrained network cannot be pretrained again. Name all of the sets.")
    if unused := NOT_FOR_PRETRAINING & changed_fields(features).keys():
        raise InputError(f"Pretraining would ignore the recipe's {listed(unused)}. Leave that out.")
    return kind.complete(replace(features, epochs=1, progressive=True))


def _rows(name: str, data_root: Path, cache: ImageCache) -> pd.DataFrame:
    dataset = open_dataset(name, data_root)
    table = tabulate(dataset, cache)[0].assign(set=dataset.name, file=dataset.paths)
    table = table[table["status"] == "ok"].drop_duplicates("sha256")
    counts = table["label"].value_counts()
    if len(counts) < 2:
        raise InputError(f"{name} lacks a class, so the network would only learn its camera.")
    # Each set gives both classes equally often, or its camera would tell the diagnosis.
    return table.assign(odds=counts.min() ** 0.5 / table["label"].map(counts).astype(float))


def _pooled(table: pd.DataFrame, recipe: Recipe, size: int, scratch: Path) -> PooledImages:
    crop, find, ratios = cropper(recipe), Bundle.open(recipe.disc_weights).disc_finder(), {}

    def square(file: Path) -> np.ndarray:
        image = read_photo(file, min_side=MIN_SIDE).pixels
        try:
            ratios[file] = measure(find(image)[1].mask).vcdr
        except MeasurementError:
            ratios[file] = np.nan
        return crop(image, size)

    images = squares_on_disk(square, table["file"].tolist(), size, scratch)
    labels, odds = table["label"].to_numpy(np.int32), table["odds"].to_numpy()
    return PooledImages(images, labels, table["file"].map(ratios).to_numpy(), odds / odds.sum())
