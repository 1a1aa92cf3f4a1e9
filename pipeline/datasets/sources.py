"""From a data set's name or folder to its labelled files."""

import logging
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.files import StrPath
from pipeline.datasets.demo import demo_folder
from pipeline.datasets.download import obtain, present
from pipeline.datasets.folders import entries_from_folders
from pipeline.datasets.labels import Entry, Vocabulary
from pipeline.datasets.public import PUBLIC_SETS, is_outline
from pipeline.datasets.sheets import entries_from_sheet
from pipeline.images.discovery import find_images
from pipeline.storage.workspace import DatasetFolder, Workspace

log = logging.getLogger(__name__)

DEMO = "demo"
NAMES = (DEMO, *PUBLIC_SETS)


@dataclass(frozen=True, kw_only=True)
class Labelling:
    """How to read the labels of your own folder.

    Parameters
    ----------
    sheet : Path, optional
        A CSV, TSV or Excel sheet of labels. Without one, the labels come from class folders.
    treat : tuple of str, default=()
        Rules such as "suspect=glaucoma", which read a word as glaucoma, normal or ignore.
    file_column, label_column : str, optional
        The headers of the sheet's columns, where they are not among the usual ones.
    skip_unclear : bool, default=False
        Leave out the sheet's unclear rows, where they would otherwise stop the run.

    Examples
    --------
    >>> import pipeline
    >>> labelling = pipeline.Labelling(sheet="labels.csv", treat=("suspect=ignore",))
    >>> pipeline.extract("eyes", "cdr", labelling=labelling).name
    'eyes'
    """

    sheet: StrPath | None = None
    treat: tuple[str, ...] = ()
    file_column: str | None = None
    label_column: str | None = None
    skip_unclear: bool = False


@dataclass(frozen=True)
class Dataset:
    """A set's labelled files. `identity` is a built-in set's name, or a folder's full path."""

    name: str
    identity: str
    root: Path
    entries: list[Entry]

    @property
    def paths(self) -> list[Path]:
        """The files, in the order of `entries`."""
        return [entry.path for entry in self.entries]

    def folder_in(self, workspace: Workspace) -> DatasetFolder:
        """Return the set's own folder among the artifacts."""
        return workspace.claim(self.identity, self.name, reserved=NAMES)


def open_dataset(dataset: str, data_root: Path, labelling: Labelling | None = None) -> Dataset:
    """Open a built-in set by its name, or a folder. A missing public set is downloaded."""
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
            root, images, Path(labelling.sheet), vocabulary, file_column=labelling.file_column,
            label_column=labelling.label_column, skip_unclear=labelling.skip_unclear,
        )  # fmt: skip
    else:
        entries = entries_from_folders(root, images, vocabulary)
    return Dataset(*((DEMO, DEMO) if is_demo else (root.name, str(root))), root, entries)


def _folder(dataset: str, data_root: Path) -> Path:
    for folder in (Path(dataset).expanduser(), data_root / dataset):
        if dataset and folder.is_dir():
            return folder.resolve()
    raise InputError(f"{dataset!r} is neither a folder nor one of {', '.join(NAMES)}.")


def _public(name: str, data_root: Path, typed: Path) -> Dataset:
    public = PUBLIC_SETS[name]
    # A folder of that name right here is meant, sooner than a download.
    is_here = typed.is_dir() and not present(public, data_root)
    root = (typed if is_here else obtain(public, data_root)).resolve()
    entries = public.read(root, [path for path in find_images(root) if not is_outline(root, path)])
    if not entries:
        raise InputError(f"{root} holds none of {name}'s photographs. Get them from {public.home}.")
    found = tuple(sum(entry.label == label for entry in entries) for label in (1, 0))
    if found not in public.counts:
        log.warning(
            f"{root} holds {found[0]} glaucoma and {found[1]} normal images, but {name} "
            f"was published with {public.counts[0][0]} and {public.counts[0][1]}."
        )
    return Dataset(name, name, root, entries)
