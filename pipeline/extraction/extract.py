"""`extract`: from a labelled set's photographs to cached feature matrices."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from features.extractors.networks import Deep
from features.files import digest
from features.recipe import Recipe
from features.registry import DEFAULT_EXTRACTORS, extractor
from pipeline.core.errors import InputError, StaleError
from pipeline.core.files import StrPath, locked
from pipeline.core.parallel import common_arithmetic
from pipeline.datasets.manifest import Protocol, update_manifest
from pipeline.datasets.sources import DEMO, Labelling, open_dataset
from pipeline.extraction.runner import Extraction, ExtractorRunner, vector_in
from pipeline.extraction.training import trained_network
from pipeline.extraction.variants import make_room
from pipeline.storage.feature_cache import FeatureCache, FeatureMetadata
from pipeline.storage.identity import ExtractorIdentity, split_key
from pipeline.storage.image_cache import Failure, ImageCache
from pipeline.storage.workspace import DatasetFolder, Workspace

log = logging.getLogger(__name__)


def extract(
    dataset: StrPath = DEMO,
    features: Sequence[str | Recipe] | str = DEFAULT_EXTRACTORS,
    *,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
    labelling: Labelling | None = None,
    protocol: Protocol | None = None,
    scheduler: str | None = None,
) -> Path:
    """Split a labelled set, and cache a feature matrix for each extractor.

    A repeat does no work, and new images cost a frozen extractor only themselves.

    Parameters
    ----------
    dataset : str or Path, default="demo"
        A public set's name, such as "acrima", or a folder of your own.
    features : str, or sequence of str or Recipe
        The extractors, by name or as recipes. With none, the set is only split.
    data_root : str or Path, default="data"
        Where the public sets lie, or are downloaded to.
    artifacts : str or Path, default="artifacts"
        Where the outputs go.
    labelling : Labelling, optional
        How to read the labels of your own folder.
    protocol : Protocol, optional
        How to split the set.
    scheduler : str, optional
        The address of a Dask scheduler to run on.

    Returns
    -------
    Path
        The set's folder under `artifacts`.

    Examples
    --------
    >>> import numpy, pipeline
    >>> folder = pipeline.extract("eyes", "cdr")
    >>> numpy.load(folder / "features" / "cdr.npz")["X"].shape
    (24, 9)
    """
    protocol, workspace = protocol or Protocol(), Workspace.at(artifacts)
    recipes = _recipes([features] if isinstance(features, str) else features, protocol.seed)
    opened = open_dataset(str(dataset), Path(data_root), labelling)
    folder = opened.folder_in(workspace)
    with locked(folder.path):
        update_manifest(opened, folder, workspace.image_cache, protocol, scheduler)
        manifest = folder.usable()
        for recipe in recipes:
            runner = _runner(recipe, folder, manifest, scheduler)
            make_room(recipe, folder, manifest)
            _update_cache(runner, folder, manifest, workspace.image_cache, scheduler)
            workspace.mark_latest(folder)
    return folder.path


def _recipes(features: Sequence[str | Recipe], seed: int) -> list[Recipe]:
    asked = (Recipe(name=one, seed=seed) if isinstance(one, str) else one for one in features)
    single = (replace(one, name=name) for one in asked for name in one.name.lower().split("+"))
    return list(dict.fromkeys(extractor(recipe.name).complete(recipe) for recipe in single))


def _runner(
    recipe: Recipe, folder: DatasetFolder, manifest: pd.DataFrame, scheduler: str | None
) -> ExtractorRunner:
    kind, network = extractor(recipe.name), None
    if isinstance(kind, Deep) and recipe.epochs:
        network = trained_network(kind, recipe, folder, manifest)
    arithmetic = common_arithmetic(recipe.precision, scheduler) if kind.runs_networks else None
    identity = ExtractorIdentity.of(recipe, folder.path, network, arithmetic)
    return ExtractorRunner(identity, identity.trained_weights([folder.path]))


def _update_cache(
    runner: ExtractorRunner,
    folder: DatasetFolder,
    manifest: pd.DataFrame,
    image_cache: ImageCache,
    scheduler: str | None,
) -> None:
    identity, recipe = runner.identity, runner.identity.recipe
    names, checksums = manifest["path"].tolist(), manifest["sha256"].tolist()
    trained_for = split_key(manifest) if identity.network else None
    key, target = digest(trained_for, names, checksums), folder.cache(recipe.name)
    with suppress(FileNotFoundError, StaleError):
        stored = FeatureCache.read(target).metadata
        if (stored.extractor, stored.key) == (identity, key):
            log.info("%s: up to date in %s.", recipe.name, target)
            return

    kind, files = extractor(recipe.name), folder.files(manifest)
    X = np.full((len(files), len(kind.columns)), np.nan, np.float32)
    outcomes: list[Extraction] = []
    for position, row in enumerate(image_cache.rows(runner.job, files, checksums, scheduler)):
        if isinstance(row, Failure):
            raise InputError(f"{files[position]} changed meanwhile ({row.reason}). Run again.")
        outcomes.append(row.record)
        if row.data:
            if not X.shape[1]:
                X = np.full((len(files), len(vector_in(row))), np.nan, np.float32)
            X[position] = vector_in(row)

    metadata = FeatureMetadata(
        key,
        identity,
        trained_for,
        kind.columns,
        from_scratch=isinstance(kind, Deep) and not kind.starts_pretrained(recipe),
        extract_ms=float(pd.Series([one.ms for one in outcomes], dtype=float).median()),
    )
    reasons = [one.reason for one in outcomes]
    softmax = np.array([one.softmax for one in outcomes], float)
    cache = FeatureCache(
        X, np.array(names), np.array(checksums), np.array(reasons), softmax, metadata
    )
    cache.save(target)
    log.info("%s: %d rows of %d features in %s.", recipe.name, *X.shape, target)
    for reason, count in Counter(filter(None, reasons)).most_common():
        log.warning("  %d not measured, because %s.", count, reason)
