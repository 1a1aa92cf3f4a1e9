"""The first stage: photographs to cached feature matrices."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from features.deep import Deep
from features.preparation import preparer
from features.recipe import Labelled, Recipe
from features.registry import DEFAULT_EXTRACTORS, extractor
from features.runtime import toolchain
from features.storage import digest
from pipeline.caches import Cache, StaleCacheError, read_about, split_key
from pipeline.data.sources import DEMO, Labelling, open_source
from pipeline.errors import InputError
from pipeline.images.reading import read_photo
from pipeline.indexing import Protocol, index
from pipeline.memo import Memo
from pipeline.outputs import locked
from pipeline.progress import say, track
from pipeline.vectors import Vectoriser, recipe_key, values_of
from pipeline.workers import in_threads
from pipeline.workspace import DatasetFolder, StrPath, Workspace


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
    """Split a data set and cache each extractor's matrix. Returns the set's artifacts folder.

    `features` holds names, or `Recipe`s for other than the default settings. With none, the set
    is only indexed.
    """
    protocol, workspace = protocol or Protocol(), Workspace.at(artifacts)
    recipes = _recipes([features] if isinstance(features, str) else features, protocol.seed)
    source = open_source(str(dataset), Path(data_root), labelling)
    folder = workspace.claim(source)
    with locked(folder.path):
        index(source, folder, workspace.memo, protocol, scheduler)
        table = folder.usable()
        for recipe in recipes:
            _extract_one(recipe, folder, table, workspace.memo, scheduler)
            workspace.mark_latest(folder)
    return folder.path


def _recipes(features: Sequence[str | Recipe], seed: int) -> list[Recipe]:
    asked = (Recipe(name=one, seed=seed) if isinstance(one, str) else one for one in features)
    single = (replace(one, name=name) for one in asked for name in one.name.lower().split("+"))
    return list(dict.fromkeys(extractor(recipe.name).complete(recipe) for recipe in single))


def _extract_one(
    recipe: Recipe, folder: DatasetFolder, table: pd.DataFrame, memo: Memo, scheduler: str | None
) -> None:
    files, target = folder.files(table), folder.cache(recipe.name)
    trained = _trained_network(recipe, folder, table, files) if recipe.epochs else None
    vectoriser = Vectoriser.of(recipe, trained)
    trained_for = split_key(table) if trained else None
    record = vectoriser.record(folder.path)
    key = digest(record, trained_for, table["path"].tolist(), table["sha256"].tolist())
    with suppress(FileNotFoundError, StaleCacheError):
        if read_about(target)["key"] == key:
            say(f"{recipe.name}: up to date in {target}.")
            return

    kind = extractor(recipe.name)
    X, facts = np.full((len(table), len(kind.columns)), np.nan, np.float32), []
    # Rows from before an upgrade are not mixed with later ones: a classifier could tell them apart.
    task = digest(vectoriser.key, toolchain())
    rows = memo.rows(
        recipe.name, task, vectoriser, files, table["sha256"].tolist(),
        prepare=vectoriser.load, scheduler=scheduler,
    )  # fmt: skip
    for position, row in enumerate(rows):
        facts.append(row.facts)
        if row.data:
            if not X.shape[1]:
                X = np.full((len(table), len(values_of(row))), np.nan, np.float32)
            X[position] = values_of(row)
    found = pd.DataFrame(facts, columns=["error", "softmax", "ms"])
    if len(lost := found["error"].dropna()):
        raise InputError(f"{files[lost.index[0]]} changed meanwhile ({lost.iloc[0]}). Run again.")
    reasons = np.array([one.get("reason", "") for one in facts])
    about = {
        "key": key,
        "extractor": record,
        "trained_for": trained_for,
        "columns": kind.columns,
        "from_scratch": isinstance(kind, Deep) and not kind.starts_pretrained(recipe),
        "extract_ms": float(found["ms"].median()),
    }
    names, checksums = table["path"].to_numpy(str), table["sha256"].to_numpy(str)
    Cache(X, names, checksums, reasons, found["softmax"].to_numpy(float), about).save(target)
    say(f"{recipe.name}: {X.shape[0]} rows of {X.shape[1]} features in {target}.")
    for reason, count in Counter(filter(None, reasons)).most_common():
        say(f"  {count} not measured, because {reason}.")


def _trained_network(
    recipe: Recipe, folder: DatasetFolder, table: pd.DataFrame, files: list[Path]
) -> Path:
    """Each recipe and split has a folder of its own, so no training overwrites another."""
    name = f"{recipe.name}-{digest(recipe_key(recipe), split_key(table))[:10]}"
    target = folder.path / "networks" / name / "weights.safetensors"
    if target.exists():
        return target
    from features.fine_tuning import fine_tune

    deep = extractor(recipe.name)
    assert isinstance(deep, Deep)
    prepare = preparer(recipe, deep.size)

    def prepared(part: str) -> Labelled:
        rows = table[table["split"] == part].sort_values("sha256")
        squares = in_threads(
            lambda row: prepare(read_photo(files[row], enough=deep.enough(recipe)).pixels),
            rows.index,
        )
        # On disk, so that memory does not limit the size of a cohort.
        with tempfile.TemporaryFile(dir=folder.path) as file:
            file.writelines(square.tobytes() for square in track(squares, "preparing", len(rows)))
            file.flush()
            images = np.memmap(file, np.uint8, "r", shape=(len(rows), deep.size, deep.size, 3))
        return Labelled(images, rows["label"].to_numpy(np.int32))

    fine_tune(deep, recipe, prepared("train"), prepared("validation"), target)
    return target
