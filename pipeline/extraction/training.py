"""Training a neural extractor on a data set, unless that has been done already."""

import gc
import logging
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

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
        build = partial(deep.build, recipe, any_size=recipe.progressive)
        fine_tune(build, deep.fine_tuning(recipe), train, validation, folder.path / network)
        gc.collect()  # the trained model holds a gigabyte, in cycles
    return network


def squares_on_disk(
    square: Callable[[Path], np.ndarray], files: Sequence[Path], size: int, scratch: Path
) -> np.ndarray:
    """Return each file's square, kept on disk so that memory does not limit a cohort's size."""
    squares = track(in_threads(square, files), "preparing", len(files))
    with tempfile.TemporaryFile(dir=scratch) as file:
        file.writelines(one.tobytes() for one in squares)
        file.flush()
        return np.memmap(file, np.uint8, "r", shape=(len(files), size, size, 3))


def _prepared(
    deep: Deep, recipe: Recipe, folder: DatasetFolder, rows: pd.DataFrame
) -> LabelledImages:
    rows, prepare = rows.sort_values("sha256"), preprocessor(recipe, deep.size)

    def square(file: Path) -> np.ndarray:
        return prepare(read_photo(file, min_side=deep.min_side(recipe)).pixels)

    images = squares_on_disk(square, folder.files(rows), deep.size, folder.path)
    return LabelledImages(images, rows["label"].to_numpy(np.int32))
