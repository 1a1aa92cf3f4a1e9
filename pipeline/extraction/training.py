"""Training a neural extractor on a data set, unless that has been done already."""

import logging
import tempfile

import numpy as np
import pandas as pd

from features.extractors.networks import Deep
from features.extractors.preprocessing import preprocessor
from features.recipe import Recipe
from features.training.settings import LabelledImages
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.images.reading import read_photo
from pipeline.storage.identity import network_path
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)


def trained_network(
    deep: Deep, recipe: Recipe, folder: DatasetFolder, manifest: pd.DataFrame
) -> str:
    """Return where below `folder` the weights lie that `recipe` trains on this split."""
    network = network_path(deep, recipe, manifest)
    if not (folder.path / network).exists():
        from features.training.fine_tuning import fine_tune

        log.info("Training %s for up to %d epoch(s).", recipe.name, recipe.epochs)
        train, validation = (
            _prepared(deep, recipe, folder, manifest[manifest["split"] == split])
            for split in ("train", "validation")
        )
        settings = deep.fine_tuning(recipe)
        fine_tune(lambda: deep.build(recipe), settings, train, validation, folder.path / network)
    return network


def _prepared(
    deep: Deep, recipe: Recipe, folder: DatasetFolder, rows: pd.DataFrame
) -> LabelledImages:
    rows = rows.sort_values("sha256")
    prepare, min_side = preprocessor(recipe, deep.size), deep.min_side(recipe)
    squares = in_threads(
        lambda file: prepare(read_photo(file, min_side=min_side).pixels), folder.files(rows)
    )
    # On disk, so that memory does not limit the size of a cohort.
    with tempfile.TemporaryFile(dir=folder.path) as file:
        file.writelines(square.tobytes() for square in track(squares, "preparing", len(rows)))
        file.flush()
        images = np.memmap(file, np.uint8, "r", shape=(len(rows), deep.size, deep.size, 3))
    return LabelledImages(images, rows["label"].to_numpy(np.int32))
