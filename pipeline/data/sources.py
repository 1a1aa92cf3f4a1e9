"""From a data set's name or folder to its labelled files, surveyed and grouped."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from features.storage import digest
from pipeline.data import survey
from pipeline.data.demo import demo_folder
from pipeline.data.download import obtain, present
from pipeline.data.folders import entries_from_folders
from pipeline.data.labels import Entry, Vocabulary
from pipeline.data.public import PUBLIC_SETS, is_outline
from pipeline.data.sheets import entries_from_sheet
from pipeline.errors import InputError
from pipeline.images.finding import find_images
from pipeline.images.pairing import patient_and_eye
from pipeline.memo import Memo
from pipeline.progress import say
from pipeline.provenance import sketch

DEMO = "demo"
NAMES = (DEMO, *PUBLIC_SETS)


@dataclass(frozen=True, kw_only=True)
class Labelling:
    """How to read the labels of a user's own folder."""

    sheet: Path | None = None
    treat: tuple[str, ...] = ()
    file_column: str | None = None
    label_column: str | None = None
    skip_unclear: bool = False


@dataclass(frozen=True)
class Source:
    """`identity` is a built-in set's name, or a folder's full path."""

    name: str
    identity: str
    root: Path
    entries: list[Entry]

    @property
    def paths(self) -> list[Path]:
        return [entry.path for entry in self.entries]


def open_source(dataset: str, data_root: Path, labelling: Labelling | None = None) -> Source:
    labelling = labelling or Labelling()
    name = dataset.lower()
    if name in PUBLIC_SETS and not labelling.sheet:
        return _public(name, data_root, typed=Path(dataset))
    is_demo = name == DEMO and not labelling.sheet
    root = demo_folder() if is_demo else _folder(dataset, data_root)
    images = find_images(root)
    if not images:
        raise InputError(f"{root} holds no images.")
    vocabulary = Vocabulary.parse(labelling.treat)
    if labelling.sheet:
        entries = entries_from_sheet(
            root, images, labelling.sheet, vocabulary, file_column=labelling.file_column,
            label_column=labelling.label_column, skip_unclear=labelling.skip_unclear,
        )  # fmt: skip
    else:
        entries = entries_from_folders(root, images, vocabulary)
    return Source(*((DEMO, DEMO) if is_demo else (root.name, str(root))), root, entries)


def tabulate(
    source: Source, memo: Memo, scheduler: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each file, and a row for each pair of copies among them."""
    checksums = memo.checksums(source.paths)
    facts, signatures = survey.survey(source.paths, checksums, memo, scheduler)
    copies = survey.copies_among(checksums, signatures)
    patients = [
        entry.patient or patient_and_eye(entry.path, across_folders=True)[0]
        for entry in source.entries
    ]
    table = pd.DataFrame(
        {
            "path": [path.relative_to(source.root).as_posix() for path in source.paths],
            "label": pd.array([entry.label for entry in source.entries], dtype="Int64"),
            "group": survey.groups(checksums, patients, copies),
            "part": [entry.part for entry in source.entries],
            "status": ["excluded" if entry.label is None else "ok" for entry in source.entries],
            "reason": [entry.reason for entry in source.entries],
            "patient": survey.groups(checksums, patients, []).where(list(map(bool, patients)), ""),
            "sha256": checksums,
            "sketch": [sketch(signature) for signature in signatures],
        }
    )
    failed = facts["error"] != ""
    table.loc[failed, "status"], table.loc[failed, "reason"] = "error", facts["error"][failed]
    pairs = pd.DataFrame(copies, columns=["first", "second", "similarity"])
    return table.join(facts.drop(columns="error")), pairs


def fingerprint(source: Source, memo: Memo) -> str:
    """Changes with any file's name, content, label, patient or published part."""
    entries = [
        (entry.path.relative_to(source.root), entry.label, entry.patient, entry.part, entry.reason)
        for entry in source.entries
    ]
    return digest(survey.VERSION, entries, memo.checksums(source.paths))


def _folder(dataset: str, data_root: Path) -> Path:
    for folder in (Path(dataset).expanduser(), data_root / dataset):
        if dataset and folder.is_dir():
            return folder.resolve()
    raise InputError(f"{dataset!r} is neither a folder nor one of {', '.join(NAMES)}.")


def _public(name: str, data_root: Path, typed: Path) -> Source:
    public = PUBLIC_SETS[name]
    # A folder of that name right here is meant, sooner than a download.
    is_here = typed.is_dir() and not present(public, data_root)
    root = (typed if is_here else obtain(public, data_root)).resolve()
    entries = public.read(root, [path for path in find_images(root) if not is_outline(root, path)])
    if not entries:
        raise InputError(f"{root} holds none of {name}'s photographs. Get them from {public.home}.")
    found = tuple(sum(entry.label == label for entry in entries) for label in (1, 0))
    if found not in public.counts:
        say(
            f"Warning: {root} holds {found[0]} glaucoma and {found[1]} normal images, but {name} "
            f"was published with {public.counts[0][0]} and {public.counts[0][1]}."
        )
    return Source(name, name, root, entries)
