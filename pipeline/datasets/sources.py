"""From a data set's name or folder to its labelled files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.files import StrPath
from pipeline.datasets.demo import demo_folder
from pipeline.datasets.download import obtain, present
from pipeline.datasets.folders import entries_from_folders, without_class_folders
from pipeline.datasets.labels import Entry, Vocabulary
from pipeline.datasets.public import PUBLIC_SETS, is_outline
from pipeline.datasets.sheets import entries_from_sheet
from pipeline.images.discovery import find_images
from pipeline.patients.model import Acquisition, PatientOptions
from pipeline.patients.names import from_names
from pipeline.patients.recognition import recognise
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
    file_column, label_column, patient_column : str, optional
        The headers of the sheet's columns, where they are not among the usual ones.
        `patient_column="none"` says that no column names the patient.
    name_pattern : str, optional
        A regular expression for the files' paths, with a group named `patient`, and optionally
        `eye`, `date` and `visit`.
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
    patient_column: str | None = None
    name_pattern: str | None = None

    @property
    def patient_options(self) -> PatientOptions:
        """Those of the options that are about files and patients."""
        return PatientOptions(
            file_column=self.file_column,
            patient_column=self.patient_column,
            name_pattern=self.name_pattern,
            date_order="day-first",  # here a date only tells visits apart, so either order will do
        )

    def entries(self, root: Path, images: Sequence[Path]) -> list[Entry]:
        """Return an entry for each image below `root`, labelled by the sheet or by its folder."""
        vocabulary = Vocabulary.parse(self.treat)
        if not self.sheet:
            if self.file_column or self.label_column or self.patient_column or self.skip_unclear:
                raise InputError("An option about the sheet's columns or rows needs --labels.")
            return entries_from_folders(root, list(images), vocabulary)
        return entries_from_sheet(
            root, images, Path(self.sheet), vocabulary, options=self.patient_options,
            label_column=self.label_column, skip_unclear=self.skip_unclear,
        )  # fmt: skip


@dataclass(frozen=True)
class Dataset:
    """A set's labelled files. `identity` is a built-in set's name, or a folder's full path."""

    name: str
    identity: str
    root: Path
    entries: list[Entry]
    labelling: Labelling = field(default_factory=Labelling)

    @property
    def paths(self) -> list[Path]:
        """The files, in the order of `entries`."""
        return [entry.path for entry in self.entries]

    def acquisitions(self) -> list[Acquisition]:
        """Return each file's patient, eye and visit, as far as they can be told."""
        vocabulary = Vocabulary.parse(self.labelling.treat)
        names = [path.relative_to(self.root).as_posix() for path in self.paths]
        names = [without_class_folders(name, vocabulary) for name in names]
        named = from_names([""] * len(names), names, self.labelling.patient_options, for_split=True)
        listed = [Acquisition(e.patient, e.eye, "", "table") for e in self.entries]
        return recognise(listed, self.paths, named)

    def folder_in(self, workspace: Workspace) -> DatasetFolder:
        """Return the set's own folder among the artifacts."""
        return workspace.claim(self.identity, self.name, reserved=NAMES)


def open_dataset(dataset: str, data_root: Path, labelling: Labelling | None = None) -> Dataset:
    """Open a built-in set by its name, or a folder. A missing public set is downloaded."""
    labelling = labelling or Labelling()
    name = dataset.lower()
    if name in PUBLIC_SETS and not labelling.sheet:
        return replace(_public(name, data_root, typed=Path(dataset)), labelling=labelling)
    is_demo = name == DEMO and not labelling.sheet
    root = demo_folder() if is_demo else _folder(dataset, data_root)
    images = find_images(root)
    if not images:
        raise InputError(f"{root} holds no images.")
    name, identity = (DEMO, DEMO) if is_demo else (root.name, str(root))
    return Dataset(name, identity, root, labelling.entries(root, images), labelling)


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
            "%s holds %d glaucoma and %d normal images, but %s was published with %d and %d.",
            root, *found, name, *public.counts[0],
        )  # fmt: skip
    return Dataset(name, name, root, entries)
