"""Several extracted sets as one, in which whole sets train and whole sets test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from features.files import digest
from pipeline.core.errors import InputError
from pipeline.core.files import own_folder, write_csv
from pipeline.datasets.recognition import seen_before
from pipeline.storage.feature_cache import ARRAYS, FeatureCache, read_current
from pipeline.storage.image_cache import ImageCache
from pipeline.storage.workspace import DatasetFolder, DatasetMetadata, Workspace


@dataclass(frozen=True)
class Member:
    """One set of a study: its usable rows, less the `removed` ones that another set holds too."""

    folder: DatasetFolder
    table: pd.DataFrame
    removed: int

    @property
    def name(self) -> str:
        """The set's name, which no other set in its workspace has."""
        return self.folder.path.name


def without_duplicates(folders: Sequence[DatasetFolder], image_cache: ImageCache) -> list[Member]:
    """Leave each photograph, with its patient, only in the first of the sets that has it."""
    members = []
    known: list[str] = []
    for folder in folders:
        table = folder.usable()
        seen = seen_before(folder.files(table), known, image_cache)
        kept = table[~table["group"].isin(table["group"][seen])].reset_index(drop=True)
        if kept["label"].nunique() < 2:
            raise InputError(
                f"Without the photographs that it shares with the other sets, {folder.path.name} "
                "lacks a class. Leave it out."
            )
        known += kept["sketch"].tolist()
        members.append(Member(folder, kept, len(table) - len(kept)))
    return members


def pool(
    train: Sequence[Member], test: Sequence[Member], caches: Sequence[str], study: Workspace
) -> DatasetFolder:
    """Write a data set's folder that `classify` takes like any other. Its column is `set`."""
    name, members = "+".join(one.name for one in train), [*train, *test]
    folder = DatasetFolder(own_folder(study.path / name))
    splits = [one.table["split"].replace("test", "train") for one in train] + ["test"] * len(test)
    table = pd.concat(
        one.table.assign(path=f"{one.name}/" + one.table["path"], split=split, set=one.name)
        for one, split in zip(members, splits, strict=True)
    ).reset_index(drop=True)
    files = [str(file) for one in members for file in one.folder.files(one.table)]
    raw_names = dict(zip(table["path"], files, strict=True))
    folder.save_metadata(DatasetMetadata(name, name, raw_names=raw_names))
    write_csv(folder.path / "images.csv", table)
    write_csv(folder.path / "copies.csv", pd.DataFrame(columns=["first", "second", "similarity"]))
    folder.save_sheet_columns(table, table[["set"]])
    for cache in caches:
        replace(_stacked(members, cache), path=table["path"].to_numpy(str)).save(
            folder.cache(cache)
        )
    return folder


def _stacked(members: Sequence[Member], name: str) -> FeatureCache:
    parts = [read_current(one.folder, name, one.table) for one in members]
    if len({(part.metadata.columns, part.X.shape[1]) for part in parts}) > 1:
        raise InputError(f"{name} does not have the same columns in every set.")
    arrays = {array: np.concatenate([getattr(part, array) for part in parts]) for array in ARRAYS}
    seen = [checksum for part in parts for checksum in part.metadata.seen or ()]
    key = digest([part.metadata.key for part in parts])
    return FeatureCache(
        **arrays, metadata=replace(parts[0].metadata, key=key, seen=seen, source="")
    )
