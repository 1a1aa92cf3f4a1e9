"""Screened photographs with their labels, less those that shaped the model or its calibration."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pipeline.comparison.persistence import ModelMetadata
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath
from pipeline.datasets.groups import components, equal_links
from pipeline.datasets.manifest import tabulate
from pipeline.datasets.recognition import seen_before
from pipeline.datasets.sources import Labelling, open_dataset
from pipeline.images.inputs import Input
from pipeline.screening.calibration import names_score
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.results import COLUMNS, decided, results_table
from pipeline.screening.screener import Screener, as_prediction
from pipeline.screening.settings import Settings
from pipeline.storage.identity import training_hashes
from pipeline.storage.image_cache import ImageCache
from pipeline.storage.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """Rows of results with `label`, `group` and `checksum`, and the folder that they belong to."""

    results: pd.DataFrame
    screener: Screener
    home: Path
    image_cache: ImageCache


def labelled_results(
    dataset: StrPath | None,
    screening: StrPath | None,
    settings: Settings,
    labelling: Labelling | None,
    data_root: Path,
    workspace: Workspace,
) -> Labelled:
    """Screen a labelled set, or label a saved screening, which runs no network."""
    if (dataset is None) == (screening is None):
        raise InputError("Give either --dataset, or --screening for a folder that `screen` wrote.")
    if screening is None:
        return _from_dataset(str(dataset), settings.screener(), labelling, data_root, workspace)
    if settings.model:
        raise InputError("A saved screening holds its own model's scores. Leave out --model.")
    folder = ScreeningFolder(Path(screening))
    stored, screener = folder.metadata(), settings.screener(folder)
    if not names_score(stored.key, screener.predictor):
        raise InputError(f"{settings.calibration} is for another model than that of {screening}.")
    return _from_screening(folder, screener, labelling or Labelling())


def _from_dataset(
    name: str, screener: Screener, labelling: Labelling | None, root: Path, workspace: Workspace
) -> Labelled:
    dataset, cache = open_dataset(name, root, labelling), workspace.image_cache
    table = tabulate(dataset, cache)[0]
    table = table.assign(
        file=dataset.paths, checksum=table["sha256"].str[:16], acquisition=dataset.acquisitions()
    )
    table = _independent(table[table["label"].notna()], screener, cache)
    files = table["file"].tolist()
    rows = cache.rows(screener.predictor.job, files, table["sha256"].tolist())
    results = results_table(
        [Input(file, str(file), path) for file, path in zip(files, table["path"], strict=True)],
        [as_prediction(row).record for row in rows],
        table["acquisition"].tolist(),
    )
    results = _with_labels(decided(results, screener.point), table)
    return Labelled(results, screener, dataset.folder_in(workspace).path, cache)


def _from_screening(folder: ScreeningFolder, screener: Screener, labelling: Labelling) -> Labelled:
    folder.claim()
    results = folder.results()[COLUMNS]
    places = results["source"].where(results["source"] != "", results["path"])
    files = [Path(os.path.abspath(place)) for place in places]
    entries = labelling.entries(Path(os.path.commonpath([file.parent for file in files])), files)
    # The sheet's patients come before those that the screening took from tags and names.
    listed = pd.Series([entry.patient for entry in entries], results.index, object)
    links = [*equal_links(results["patient"].tolist()), *equal_links(listed.tolist())]
    is_listed = (listed != "") & (results["recognised_by"] != "table")
    results = results.assign(
        patient=results["patient"].mask(is_listed, listed),
        recognised_by=results["recognised_by"].mask(is_listed, "table"),
    )
    checksums = results["id"].str[:16].tolist()
    table = pd.DataFrame(
        {
            "file": files,
            "checksum": checksums,
            "label": pd.array([entry.label for entry in entries], "Int64"),
            "group": components(len(files), [*links, *equal_links(checksums)]),
        }
    )
    table = _independent(table[table["label"].notna()], screener, folder.image_cache)
    results = decided(results.loc[table.index].reset_index(drop=True), screener.point)
    return Labelled(_with_labels(results, table), screener, folder.path, folder.image_cache)


def _with_labels(results: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return results.assign(
        label=table["label"].to_numpy(int),
        **{column: table[column].to_numpy() for column in ("group", "checksum")},
        source=[str(file) for file in table["file"]],
    )


def _independent(table: pd.DataFrame, screener: Screener, cache: ImageCache) -> pd.DataFrame:
    if table.empty:
        raise InputError("None of the photographs has a label.")
    files, calibration = table["file"].tolist(), screener.point.calibration
    if gone := sum(not file.exists() for file in files):
        log.warning("%d photograph(s) have moved, so it was not checked if they trained it.", gone)
    uses = {
        "trained this model": seen_before(files, _trained_on(screener), cache),
        "set this calibration": table["checksum"].isin(calibration.checksums).to_numpy(),
    }
    if calibration.hashes:
        same = seen_before(files, calibration.hashes, cache)
        uses["set this calibration"] = uses["set this calibration"] | same
    kept = pd.Series(True, table.index)
    for use, images in uses.items():
        seen = pd.Series(images, table.index).groupby(table["group"]).transform("any") & kept
        kept &= ~seen
        if not kept.any():
            raise InputError(
                f"Every labelled image {use}, or its patient or a copy did. Use other photographs."
            )
        if seen.any():
            log.warning(
                "Left out %d images that %s, or whose patient or copy did.", seen.sum(), use
            )
    return table[kept]


def _trained_on(screener: Screener) -> list[str]:
    predictor = screener.predictor
    if predictor.model is None:
        return predictor.bundle.training_hashes()
    metadata = ModelMetadata.beside(predictor.model)
    return metadata.trained_on + training_hashes(metadata.extractors)
