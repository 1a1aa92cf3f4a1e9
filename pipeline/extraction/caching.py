"""Filling one extractor's matrix: from the photographs, or from a table."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from features.extractors.networks import Deep
from features.extractors.own import Tabular
from features.files import digest, file_digest
from features.recipe import Recipe
from features.registry import extractor
from pipeline.core.errors import ExtractorError, InputError, StaleError, listed
from pipeline.core.parallel import common_arithmetic
from pipeline.datasets.recognition import seen_before
from pipeline.extraction.columns import feature_names, feature_values
from pipeline.extraction.runner import Extraction, ExtractorRunner, vector_in
from pipeline.extraction.tables import read_features
from pipeline.extraction.training import trained_network
from pipeline.extraction.variants import make_room
from pipeline.storage.feature_cache import FeatureCache, FeatureMetadata
from pipeline.storage.identity import ExtractorIdentity, split_key, training_hashes
from pipeline.storage.image_cache import Failure, ImageCache, Job
from pipeline.storage.runs import SHEET_COLUMNS
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)


def update_cache(
    recipe: Recipe, folder: DatasetFolder, image_cache: ImageCache, scheduler: str | None
) -> None:
    """Write a completed recipe's matrix into `folder`, unless the one there is current."""
    manifest, target = folder.usable(), folder.cache(recipe.name)
    if isinstance(extractor(recipe.name), Tabular):
        cache = _from_table(recipe, folder, manifest)
        make_room(recipe, folder, manifest)
    else:
        runner = _runner(recipe, folder, manifest, scheduler)
        make_room(recipe, folder, manifest)
        wanted = _metadata(runner.identity, manifest)
        with suppress(FileNotFoundError, StaleError):
            stored = FeatureCache.read(target).metadata
            if (stored.extractor, stored.key) == (wanted.extractor, wanted.key):
                log.info("%s: up to date in %s.", recipe.name, target)
                return
        cache = _from_photographs(runner, folder, manifest, image_cache, scheduler)
        seen = seen_before(folder.files(manifest), training_hashes([runner.identity]), image_cache)
        cache = replace(cache, metadata=replace(cache.metadata, seen=cache.sha256[seen].tolist()))
    cache.save(target)
    log.info("%s: %d rows of %d features in %s.", recipe.name, *cache.X.shape, target)
    for reason, count in pd.Series(cache.reason[cache.reason != ""]).value_counts().items():
        log.warning("  %d not measured, because %s.", count, reason)


def features_trained_on(
    manifest: pd.DataFrame, recipe: Recipe, folder: DatasetFolder, image_cache: ImageCache
) -> np.ndarray:
    """Return every image's features from a network that was trained on this manifest's split."""
    runner = _runner(recipe, folder, manifest, None)
    return _from_photographs(runner, folder, manifest, image_cache, None).X


def frozen_jobs(
    recipes: Sequence[Recipe], folder: DatasetFolder, scheduler: str | None
) -> list[Job[Extraction]]:
    """Return the work on photographs that needs no training, and so need not wait for the split."""
    return [
        _runner_with(None, one, folder, scheduler).job
        for one in recipes
        if not (one.epochs or isinstance(extractor(one.name), Tabular))
    ]


def _runner(
    recipe: Recipe, folder: DatasetFolder, manifest: pd.DataFrame, scheduler: str | None
) -> ExtractorRunner:
    kind, network = extractor(recipe.name), None
    if isinstance(kind, Deep) and recipe.epochs:
        network = trained_network(kind, recipe, folder, manifest)
    return _runner_with(network, recipe, folder, scheduler)


def _runner_with(
    network: str | None, recipe: Recipe, folder: DatasetFolder, scheduler: str | None
) -> ExtractorRunner:
    runs_networks = extractor(recipe.name).runs_networks
    arithmetic = common_arithmetic(recipe.precision, scheduler) if runs_networks else None
    identity = ExtractorIdentity.of(recipe, folder.path, network, arithmetic)
    return ExtractorRunner(identity, identity.trained_weights([folder.path]))


def _metadata(identity: ExtractorIdentity, manifest: pd.DataFrame) -> FeatureMetadata:
    kind = extractor(identity.recipe.name)
    trained_for = split_key(manifest) if identity.network else None
    return FeatureMetadata(
        digest(trained_for, manifest["path"].tolist(), manifest["sha256"].tolist()),
        identity,
        trained_for,
        kind.columns,
        from_scratch=isinstance(kind, Deep) and not kind.starts_pretrained(identity.recipe),
        extract_ms=0.0,
        seen=[],
    )


def _from_photographs(
    runner: ExtractorRunner,
    folder: DatasetFolder,
    manifest: pd.DataFrame,
    image_cache: ImageCache,
    scheduler: str | None,
) -> FeatureCache:
    metadata, files = _metadata(runner.identity, manifest), folder.files(manifest)
    X = np.full((len(files), len(metadata.columns)), np.nan, np.float32)
    outcomes: list[Extraction] = []
    rows = image_cache.rows(runner.job, files, manifest["sha256"].tolist(), scheduler)
    for position, row in enumerate(rows):
        if isinstance(row, Failure):
            raise InputError(f"{files[position]} changed meanwhile ({row.reason}). Run again.")
        outcomes.append(row.record)
        if row.data:
            vector = vector_in(row)
            if not X.shape[1]:
                X = np.full((len(files), len(vector)), np.nan, np.float32)
            if len(vector) != X.shape[1]:
                raise ExtractorError(
                    f"{runner.identity.recipe.name} gave {len(vector)} features for "
                    f"{files[position]}, and {X.shape[1]} were expected."
                )
            X[position] = np.where(np.isfinite(vector), vector, np.nan)
    median_ms = float(pd.Series([one.ms for one in outcomes], dtype=float).median())
    return _cache(X, manifest, outcomes, replace(metadata, extract_ms=median_ms))


def _from_table(recipe: Recipe, folder: DatasetFolder, manifest: pd.DataFrame) -> FeatureCache:
    labels = manifest.loc[manifest["split"] != "test", "label"]
    if recipe.file:
        X, names = read_features(Path(recipe.file), manifest["path"].tolist(), labels)
    else:
        sheet = folder.sheet_columns(manifest)
        if not (names := feature_names(sheet, labels, recipe.clinical)):
            raise InputError(
                "`clinical` needs a label sheet (--labels) with columns of numbers, such as age. "
                "Name columns of words with --clinical."
            )
        log.info("%s: taking %s.", recipe.name, listed(names, 20))
        X = feature_values(sheet, names)
    metadata = _metadata(ExtractorIdentity.of(recipe, folder.path, None, None), manifest)
    source = recipe.file or SHEET_COLUMNS
    checksum = file_digest(folder.path / source)
    metadata = replace(
        metadata, key=digest(metadata.key, checksum), columns=tuple(names), source=source,
        source_sha256=checksum,
    )  # fmt: skip
    return _cache(X, manifest, [Extraction()] * len(X), metadata)


def _cache(
    X: np.ndarray, manifest: pd.DataFrame, outcomes: list[Extraction], metadata: FeatureMetadata
) -> FeatureCache:
    names, checksums = (np.array(manifest[column].tolist()) for column in ("path", "sha256"))
    reasons = np.array([one.reason for one in outcomes])
    softmax = np.array([one.softmax for one in outcomes], float)
    return FeatureCache(X, names, checksums, reasons, softmax, metadata)
