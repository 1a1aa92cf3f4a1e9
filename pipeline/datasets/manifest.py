"""The manifest, `images.csv`: each file's label, group and split, fixed before anything trains."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from features.files import digest, file_digest
from pipeline.core.errors import InputError, listed
from pipeline.core.files import write_csv
from pipeline.datasets import scan
from pipeline.datasets.duplicates import duplicates_among, perceptual_hash
from pipeline.datasets.groups import equal_links, group_names, patient_names
from pipeline.datasets.labels import CLASSES
from pipeline.datasets.sources import Dataset
from pipeline.datasets.splits import SPLITS, split
from pipeline.images import reading
from pipeline.patients.model import id_key
from pipeline.patients.recognition import how_recognised
from pipeline.storage.image_cache import ImageCache, Job
from pipeline.storage.workspace import DatasetFolder, DatasetMetadata, LabellingRecord, SplitMethod

log = logging.getLogger(__name__)

VERSION = 2  # raise it when a change to the code changes any manifest
MIN_IMAGES = {"train": 3, "validation": 1, "test": 1}  # of each class


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a data set is split into training, validation and test images.

    Parameters
    ----------
    split : {"grouped", "random"}, default="grouped"
        "grouped" keeps a patient's images, and duplicates of a photograph, on one side, and keeps
        a published test split. "random" is the papers' split by image, which can leak.
    test_share : float, default=0.1
        The share of the images to test on. A further tenth is kept for validation.
    seed : int, default=0
        The seed of the split, and of all training on it.

    Examples
    --------
    >>> import pandas, pipeline
    >>> folder = pipeline.extract("eyes", "cdr", protocol=pipeline.Protocol(test_share=0.25))
    >>> int((pandas.read_csv(folder / "images.csv")["split"] == "test").sum())
    6
    """

    split: SplitMethod = "grouped"
    test_share: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.split not in ("grouped", "random"):
            raise InputError(f"The split is 'grouped' or 'random', not {self.split!r}.")
        if not 0.01 <= self.test_share <= 0.6:
            raise InputError(f"The test share must be from 0.01 to 0.6, not {self.test_share}.")


def update_manifest(
    dataset: Dataset,
    folder: DatasetFolder,
    cache: ImageCache,
    protocol: Protocol,
    scheduler: str | None = None,
    along: Sequence[Job[Any]] = (),
) -> None:
    """Write the manifest into `folder`, unless the one there is current.

    The jobs `along` will be run on the labelled files, and can share their first decoding.
    """
    sheet = Path(dataset.labelling.sheet).resolve() if dataset.labelling.sheet else None
    labelling = replace(
        LabellingRecord(**vars(dataset.labelling)), sheet=str(sheet) if sheet else None
    )
    sheet_sha256 = file_digest(sheet) if sheet else None
    given = asdict(protocol), asdict(labelling), sheet_sha256, dataset.root
    key = digest(_fingerprint(dataset, cache), given)
    is_current = folder.metadata().key == key and (folder.path / "images.csv").exists()
    # A file that failed may be readable now.
    if not is_current or (folder.images()["status"] == "error").any():
        if along:
            labelled = [entry.path for entry in dataset.entries if entry.label is not None]
            cache.fill([scan.JOB, *along], labelled, scheduler)
        table, pairs = tabulate(dataset, cache, scheduler)
        table = _with_split(table, protocol)
        check_class_counts(table, dataset.name)
        # Until the key is written back, a killed run's files are not believed.
        folder.save_metadata(replace(folder.metadata(), key=None))
        write_csv(folder.path / "images.csv", table)
        write_csv(folder.path / "copies.csv", pairs)
        columns = pd.DataFrame([entry.columns for entry in dataset.entries], dtype=str)
        folder.save_sheet_columns(table, columns)
        shown = {name: name.encode(errors="backslashreplace").decode() for name in table["path"]}
        raw_names = {text: name for name, text in shown.items() if text != name}
        folder.save_metadata(
            DatasetMetadata(
                dataset.identity, dataset.name, str(dataset.root), key, raw_names,
                **asdict(protocol), labelling=labelling, sheet_sha256=sheet_sha256,
                patients=how_recognised(table.loc[table["status"] == "ok", "recognised_by"]),
            )
        )  # fmt: skip
    _log_counts(dataset.name, folder.images())
    log.info("  %s", folder.metadata().patients)


def tabulate(
    dataset: Dataset, cache: ImageCache, scheduler: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each file, before any split, and a row for each pair of duplicates."""
    entries, checksums = dataset.entries, cache.checksums(dataset.paths)
    scanned, signatures = scan.scan(dataset.paths, checksums, cache, scheduler)
    duplicates = duplicates_among(checksums, signatures)
    acquisitions = dataset.acquisitions()
    patients = [id_key(one.patient) for one in acquisitions]
    fellows = equal_links(patients)
    table = pd.DataFrame(
        {
            "path": [path.relative_to(dataset.root).as_posix() for path in dataset.paths],
            "label": pd.array([entry.label for entry in entries], dtype="Int64"),
            "group": group_names(checksums, fellows + [pair[:2] for pair in duplicates]),
            "published_split": [entry.split for entry in entries],
            "status": ["excluded" if entry.label is None else "ok" for entry in entries],
            "reason": [entry.reason for entry in entries],
            "patient": patient_names(checksums, patients),
            "recognised_by": [one.recognised_by for one in acquisitions],
            "eye": [one.eye for one in acquisitions],
            "sha256": checksums,
            "sketch": [perceptual_hash(signature) for signature in signatures],
        }
    )
    failed = scanned["error"] != ""
    table.loc[failed, "status"], table.loc[failed, "reason"] = "error", scanned["error"][failed]
    pairs = pd.DataFrame(duplicates, columns=["first", "second", "similarity"])
    return table.join(scanned.drop(columns="error")), pairs


def check_class_counts(table: pd.DataFrame, name: str) -> None:
    """Raise `InputError` unless every split has enough images of each class."""
    usable = table[table["status"] == "ok"]
    failed = table[table["status"] == "error"]
    causes = listed(failed["reason"].unique(), 2)
    also = f" {len(failed)} file(s) cannot be read: {causes}." if len(failed) else ""
    for label, word in CLASSES.items():
        rows = usable[usable["label"] == label]
        if rows.empty:
            raise InputError(f"{name} has no {word} images, and both classes are needed.{also}")
        for side, least in MIN_IMAGES.items():
            if (rows["split"] == side).sum() < least:
                raise InputError(
                    f"{name} has too few {word} images to fill the {side} split: {len(rows)}, in "
                    f"{rows['group'].nunique()} group(s) of one patient or photograph. "
                    f"Each class needs at least {sum(MIN_IMAGES.values())} such groups.{also}"
                )


def _fingerprint(dataset: Dataset, cache: ImageCache) -> str:
    """Changes with any file's name or content, and with all that its sheet says of it."""
    entries = [
        vars(entry) | {"path": entry.path.relative_to(dataset.root)} for entry in dataset.entries
    ]
    versions = VERSION, scan.VERSION, reading.VERSION
    return digest(versions, entries, cache.checksums(dataset.paths))


def _with_split(table: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    usable = table[table["status"] == "ok"]
    if protocol.split == "random":
        usable = usable.assign(group=usable["path"], published_split="")
    splits = split(usable, protocol.test_share, protocol.seed) if len(usable) else pd.Series()
    table = table.drop(columns="published_split")
    table.insert(3, "split", splits.reindex(table.index, fill_value=""))
    leaking = (table["status"] == "ok") & (table["split"] == "")
    table.loc[leaking, "status"] = "excluded"
    table.loc[leaking, "reason"] = "its patient or a copy of it is in a later published split"
    return table


def _log_counts(name: str, table: pd.DataFrame) -> None:
    usable = table[table["status"] == "ok"]
    classes = ", ".join(f"{(usable['label'] == c).sum()} {word}" for c, word in CLASSES.items())
    splits = ", ".join(f"{(usable['split'] == side).sum()} {side}" for side in SPLITS)
    log.info("%s: %s; %s.", name, classes, splits)
    for reason, rows in list(table[table["status"] != "ok"].groupby("reason"))[:11]:
        log.warning("  %d left out, because %s: %s", len(rows), reason, listed(rows["path"], 3))
