"""`extract`: from a labelled set's photographs to cached feature matrices."""

import logging
from collections.abc import Sequence
from pathlib import Path

from features.recipe import Recipe as Recipe
from features.registry import DEFAULT_EXTRACTORS, SCREENING
from features.registry import register as register
from pipeline.core.errors import ExtractorError
from pipeline.core.files import StrPath, locked
from pipeline.datasets.manifest import Protocol, update_manifest
from pipeline.datasets.sources import DEMO, Labelling, open_dataset
from pipeline.extraction.caching import frozen_jobs, update_cache
from pipeline.extraction.recipes import completed
from pipeline.storage.workspace import Workspace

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
        The extractors, by name or as recipes. A name may be the path of your own table of
        features or network. With none, the set is only split.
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
    recipes = completed([features] if isinstance(features, str) else features, protocol.seed)
    opened = open_dataset(str(dataset), Path(data_root), labelling)
    folder = opened.folder_in(workspace)
    with locked(folder.path):
        frozen = frozen_jobs(recipes, folder, scheduler)
        update_manifest(opened, folder, workspace.image_cache, protocol, scheduler, frozen)
        for recipe in recipes:
            update_cache(recipe, folder, workspace.image_cache, scheduler)
            workspace.mark_latest(folder)
    return folder.path


def extract_baselines(
    dataset: StrPath, *, artifacts: StrPath | Workspace, scheduler: str | None = None
) -> None:
    """Score an extracted set with the screening model. Without its weights, the rest goes on."""
    workspace = Workspace.at(artifacts)
    folder = workspace.find(dataset)
    with locked(folder.path):
        try:
            update_cache(completed([SCREENING], 0)[0], folder, workspace.image_cache, scheduler)
        except ExtractorError as error:
            log.warning("The screening model cannot be a baseline: %s", error)
