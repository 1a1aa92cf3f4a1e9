"""Where things lie under the artifacts folder."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd

from features.files import digest
from pipeline.core.errors import InputError, listed
from pipeline.core.files import (
    StrPath,
    locked,
    own_folder,
    without_apostrophe,
    write_csv,
    write_text,
)
from pipeline.core.records import read_record, write_record
from pipeline.storage.image_cache import ImageCache

log = logging.getLogger(__name__)

RESERVED = ("reproduce", "screening", "reviews")
SplitMethod = Literal["grouped", "random"]


@dataclass(frozen=True)
class LabellingRecord:
    """The fields of `pipeline.Labelling` that a manifest was made with, the sheet by full path."""

    sheet: str | None = None
    treat: tuple[str, ...] = ()
    file_column: str | None = None
    label_column: str | None = None
    skip_unclear: bool = False
    patient_column: str | None = None
    name_pattern: str | None = None


@dataclass(frozen=True)
class DatasetMetadata:
    """A data set's `dataset.json`.

    Attributes
    ----------
    identity : str
        A built-in set's name, or the full path of the user's folder.
    root : str
        The folder that the manifest's paths start from.
    key : str or None
        Covers the files, the labels and the protocol. None while the manifest is being written.
    raw_names : dict
        The real names of files whose names are not valid text, by how the manifest shows them.
    labelling : LabellingRecord or None
        How the labels were read. 0.2.0 did not record it.
    patients : str
        How the patients were recognised, in a sentence.
    """

    identity: str
    name: str = ""
    root: str = ""
    key: str | None = None
    raw_names: dict[str, str] = field(default_factory=dict)
    split: SplitMethod = "grouped"
    test_share: float = 0.1
    seed: int = 0
    labelling: LabellingRecord | None = None
    sheet_sha256: str | None = None
    patients: str = ""
    format: int = 1


@dataclass(frozen=True)
class DatasetFolder:
    """One data set's manifest, caches and results. A run's own folder has the same layout."""

    path: Path

    def metadata(self) -> DatasetMetadata:
        """Read `dataset.json`."""
        return read_record(self.path / "dataset.json", DatasetMetadata)

    def save_metadata(self, metadata: DatasetMetadata) -> None:
        """Write `dataset.json`."""
        write_record(self.path / "dataset.json", metadata)

    def images(self) -> pd.DataFrame:
        """Read the manifest, `images.csv`, which has a row for every file."""
        path = self.path / "images.csv"
        if not path.exists():
            raise InputError(f"{path} is missing. Run `extract` again.")
        numbers = {"label": "Int64", "width": "Int64", "height": "Int64", "border": "Float64"}
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        for column, kind in numbers.items():
            table[column] = pd.to_numeric(table[column]).astype(kind)
        return table.assign(path=table["path"].map(without_apostrophe))

    def usable(self) -> pd.DataFrame:
        """Return the manifest's rows for the images that are readable and labelled."""
        table = self.images()
        return table[table["status"] == "ok"].astype({"label": int}).reset_index(drop=True)

    def sheet_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the label sheet's other columns for some of the manifest's rows, as text."""
        path = self.path / "columns.csv"
        if not path.exists():
            return pd.DataFrame(index=table.index)
        cells = pd.read_csv(path, dtype=str, keep_default_na=False).map(without_apostrophe)
        by_file = cells.set_index(cells.columns[0]).rename(columns=without_apostrophe)
        return by_file.reindex(table["path"], fill_value="").set_axis(table.index)

    def save_sheet_columns(self, table: pd.DataFrame, columns: pd.DataFrame) -> None:
        """Keep the label sheet's other columns, which have a row for each of `table`'s."""
        path = self.path / "columns.csv"
        if columns.empty:
            path.unlink(missing_ok=True)
        else:
            write_csv(path, pd.concat([table["path"].rename("(file)"), columns], axis=1))

    def files(self, table: pd.DataFrame) -> list[Path]:
        """Return the photographs of some of the manifest's rows."""
        metadata = self.metadata()
        return [Path(metadata.root, metadata.raw_names.get(name, name)) for name in table["path"]]

    def cache(self, name: str) -> Path:
        """Return where the feature matrix of this name belongs."""
        return self.path / "features" / f"{name}.npz"


@dataclass(frozen=True)
class Workspace:
    """An artifacts folder, with a folder for each data set and one image cache for all."""

    path: Path
    image_cache: ImageCache

    @classmethod
    def at(cls, artifacts: "StrPath | Workspace") -> "Workspace":
        """Return the workspace in the folder `artifacts`."""
        if isinstance(artifacts, Workspace):
            return artifacts
        return cls(Path(artifacts), ImageCache(Path(artifacts, ".memo")))

    def below(self, *names: str) -> "Workspace":
        """Return a workspace for another protocol, which shares this one's image cache."""
        return Workspace(self.path.joinpath(*names), self.image_cache)

    def claim(self, identity: str, name: str, reserved: tuple[str, ...] = ()) -> DatasetFolder:
        """Return a data set's own folder. If `name` is taken or reserved, it gets a longer one."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path, tidy=False):
            if folder := self._known().get(identity):
                return folder
            name = name or "dataset"
            is_reserved = identity != name and name.lower() in (*reserved, *RESERVED)
            if is_reserved or _is_taken(self.path / name):
                name = f"{name}-{digest(identity)[:6]}"
            folder = DatasetFolder(own_folder(self.path / name))
            folder.save_metadata(DatasetMetadata(identity))
            return folder

    def find(self, dataset: StrPath | None) -> DatasetFolder:
        """Find an extracted set by its name or by either of its folders, or else the latest."""
        known = self._known()
        if dataset is None:
            if not (self.path / ".latest").exists():
                raise InputError(f"Nothing has been extracted into {self.path}. Run `extract`.")
            dataset = (self.path / ".latest").read_text("utf-8")
            log.info("Using %s, the data set extracted last.", dataset)
            known = {folder.path.name: folder for folder in known.values()}
        name, by_name = str(dataset), {folder.path.name: folder for folder in known.values()}
        known |= {str(folder.path.resolve()): folder for folder in known.values()}
        found = known.get(name.lower()) or known.get(str(Path(name).expanduser().resolve()))
        if found := found or by_name.get(name):
            return found
        have = f" It holds {listed(by_name, 12)}." if by_name else ""
        raise InputError(f"{name!r} has not been extracted into {self.path}. Run `extract`.{have}")

    def mark_latest(self, folder: DatasetFolder) -> None:
        """Make `folder` the data set that commands use when none is named."""
        write_text(self.path / ".latest", folder.path.name)

    def _known(self) -> dict[str, DatasetFolder]:
        folders = (DatasetFolder(path.parent) for path in self.path.glob("*/dataset.json"))
        return {folder.metadata().identity: folder for folder in folders}


def _is_taken(path: Path) -> bool:
    return path.exists() and any(not child.name.startswith(".") for child in path.iterdir())
