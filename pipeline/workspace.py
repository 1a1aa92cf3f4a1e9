"""Where things lie under the artifacts folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from features.storage import digest
from pipeline.data.sources import NAMES, Source
from pipeline.errors import InputError, listed
from pipeline.memo import Memo
from pipeline.outputs import (
    locked,
    own_folder,
    read_json,
    without_apostrophe,
    write_json,
    write_text,
)
from pipeline.progress import say

FORMAT = 1
StrPath = str | Path


@dataclass(frozen=True)
class DatasetFolder:
    """One data set's index, caches and results. A run's own folder has the same layout."""

    path: Path

    def about(self) -> dict[str, Any]:
        return read_json(self.path / "dataset.json", FORMAT)

    def describe(self, **facts: object) -> None:
        write_json(self.path / "dataset.json", {"format": FORMAT, **facts})

    def images(self) -> pd.DataFrame:
        path = self.path / "images.csv"
        if not path.exists():
            raise InputError(f"{path} is missing. Run `extract` again.")
        numbers = {"label": "Int64", "width": "Int64", "height": "Int64", "border": "Float64"}
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        for column, kind in numbers.items():
            table[column] = pd.to_numeric(table[column]).astype(kind)
        return table.assign(path=table["path"].map(without_apostrophe))

    def usable(self) -> pd.DataFrame:
        table = self.images()
        return table[table["status"] == "ok"].astype({"label": int}).reset_index(drop=True)

    def files(self, table: pd.DataFrame) -> list[Path]:
        about = self.about()
        # A name that is not valid text cannot stand in a CSV file as it is.
        return [Path(about["root"], about["raw_names"].get(name, name)) for name in table["path"]]

    def cache(self, extractor: str) -> Path:
        return self.path / "features" / f"{extractor}.npz"

    def latest_run(self) -> "DatasetFolder":
        if not (self.path / "run.json").exists():
            raise InputError(f"{self.path} has no results yet. Run `classify` first.")
        return DatasetFolder(self.path / "runs" / read_json(self.path / "run.json", FORMAT)["run"])


@dataclass(frozen=True)
class Workspace:
    path: Path
    memo: Memo

    @classmethod
    def at(cls, artifacts: "StrPath | Workspace") -> "Workspace":
        if isinstance(artifacts, Workspace):
            return artifacts
        return cls(Path(artifacts), Memo(Path(artifacts, ".memo")))

    def below(self, *names: str) -> "Workspace":
        """A workspace for another protocol, which shares this one's per-image results."""
        return Workspace(self.path.joinpath(*names), self.memo)

    def claim(self, source: Source) -> DatasetFolder:
        """The source's own folder. A second source of the same name gets a longer one."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path, tidy=False):
            if folder := self._known().get(source.identity):
                return folder
            name = source.name or "dataset"
            reserved = source.identity != name and name.lower() in (*NAMES, *RESERVED)
            if reserved or _is_taken(self.path / name):
                name = f"{name}-{digest(source.identity)[:6]}"
            folder = DatasetFolder(own_folder(self.path / name))
            folder.describe(identity=source.identity)
            return folder

    def find(self, dataset: StrPath | None) -> DatasetFolder:
        """The folder of a set that was extracted: by name, by either folder, or the last."""
        known = self._known()
        if dataset is None:
            if not (self.path / ".latest").exists():
                raise InputError(f"Nothing has been extracted into {self.path}. Run `extract`.")
            dataset = (self.path / ".latest").read_text("utf-8")
            say(f"Using {dataset}, the data set extracted last.")
            known = {folder.path.name: folder for folder in known.values()}
        name, by_name = str(dataset), {folder.path.name: folder for folder in known.values()}
        known |= {str(folder.path.resolve()): folder for folder in known.values()}
        found = known.get(name.lower()) or known.get(str(Path(name).expanduser().resolve()))
        if found := found or by_name.get(name):
            return found
        have = f" It holds {listed(by_name, 12)}." if by_name else ""
        raise InputError(f"{name!r} has not been extracted into {self.path}. Run `extract`.{have}")

    def mark_latest(self, folder: DatasetFolder) -> None:
        write_text(self.path / ".latest", folder.path.name)

    def _known(self) -> dict[str, DatasetFolder]:
        folders = (DatasetFolder(path.parent) for path in self.path.glob("*/dataset.json"))
        return {folder.about()["identity"]: folder for folder in folders}


RESERVED = ("reproduce", "screening", "reviews")


def _is_taken(path: Path) -> bool:
    return path.exists() and any(not child.name.startswith(".") for child in path.iterdir())
