"""A screening's output folder: its record, its tables, and each eye's pictures."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from features.disc.bundle import FIRST_BUNDLE
from features.inference.precision import Arithmetic
from pipeline.core.errors import InputError
from pipeline.core.files import MARKER, own_folder, without_apostrophe, write_text
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.core.records import read_record, to_json, write_record
from pipeline.screening.change import with_pictures
from pipeline.screening.masks import MaskFolder
from pipeline.screening.operating_point import Expectation, OperatingPoint
from pipeline.screening.pictures import EyePictures
from pipeline.screening.results import COLUMNS, FLAGS, TEXTS, own_columns, typed, with_patients
from pipeline.screening.sheets import Output, SheetWriter, Written
from pipeline.screening.tables import Tables
from pipeline.storage.image_cache import ImageCache

OWN_PICTURE = re.compile(r"[0-9a-f]{16}-[0-9a-f]{6}-(photo|disc)\.jpg")
OWN_NAMES = (
    "results.csv", "patients.csv", "visits.csv", "changes.csv", "unmatched.csv", "referrals.csv",
    "referrals.xlsx", "retakes.csv", "retakes.xlsx", "gallery.html",
)  # fmt: skip


@dataclass(frozen=True)
class ScreeningMetadata:
    """A screening's `screening.json`.

    Attributes
    ----------
    model : str
        "built-in", or the path of a saved model or of a folder that `retrain` wrote.
    key : str
        Covers what computed the scores.
    bundle : str
        The bundle that found, checked and measured the discs.
    is_running : bool
        Whether photographs have been added to it, so that later ones are added too.
    written : dict
        Each table as it was last written, which tells whether a user has typed into it since.
    """

    model: str
    key: str
    operating_point: Expectation
    bundle: str = FIRST_BUNDLE
    arithmetic: Arithmetic | None = None
    is_running: bool = False
    written: dict[str, Written] = field(default_factory=dict)
    format: int = 1


@dataclass(frozen=True)
class _Record:
    """The results and their operating point, exact, and out of reach of any spreadsheet."""

    point: OperatingPoint
    columns: dict[str, list]
    format: int = 1


@dataclass(frozen=True)
class ScreeningFolder:
    """The folder that `screen --out` names."""

    path: Path

    @property
    def eyes(self) -> Path:
        """The folder of the eyes' pictures."""
        return self.path / "eyes"

    @property
    def pictures(self) -> EyePictures:
        """The eyes' pictures and outlines."""
        return EyePictures(self.eyes)

    @property
    def masks(self) -> MaskFolder:
        """The photographs' masks."""
        return MaskFolder(self.path / "masks")

    @property
    def image_cache(self) -> ImageCache:
        """What lets a rerun resume. It lies among the pictures, so that both go together."""
        return ImageCache(self.eyes)

    @property
    def record_file(self) -> Path:
        """The file that `results` reads. 0.2.0 kept no record beside its table."""
        record = self.path / "record.json"
        return record if record.exists() else self.path / "results.csv"

    @property
    def is_screened(self) -> bool:
        """Whether a screening into this folder has ended."""
        return (self.path / "screening.json").is_file() and self.record_file.is_file()

    def claim(self) -> None:
        """Make the folder ours, unless that would overwrite somebody else's files."""
        if (self.path / "screening.json").exists() or self._has_own_pictures():
            self.eyes.mkdir(exist_ok=True)
            (self.eyes / MARKER).touch()
        elif not (self.eyes / MARKER).exists():
            for name in (*OWN_NAMES, "record.json"):
                if (self.path / name).exists():
                    raise InputError(
                        f"{self.path / name} is not a screening's. Name another --out."
                    )
        own_folder(self.eyes)

    def metadata(self) -> ScreeningMetadata:
        """Read `screening.json`."""
        if not self.is_screened:
            raise InputError(f"{self.path} is not a folder that `screen` wrote.")
        return read_record(self.path / "screening.json", ScreeningMetadata)

    def point(self) -> OperatingPoint | None:
        """Return the operating point in use, which 0.2.0 did not record in full."""
        is_recorded = self.record_file.suffix == ".json"
        return read_record(self.record_file, _Record).point if is_recorded else None

    def results(self) -> pd.DataFrame:
        """Return the model's row for each image, whatever has been typed into `results.csv`."""
        if self.record_file.suffix == ".json":
            return typed(pd.DataFrame(read_record(self.record_file, _Record).columns))
        numbers = {column: [""] for column in COLUMNS if column not in TEXTS | FLAGS}
        try:
            table = pd.read_csv(
                self.record_file, usecols=lambda name: name in COLUMNS, keep_default_na=False,
                dtype=dict.fromkeys(TEXTS, str), na_values=numbers,
            )  # fmt: skip
            names = {
                column: table[column].map(without_apostrophe) for column in ("path", "patient")
            }
            table = typed(table.assign(**names))
        except (ValueError, KeyError) as error:
            raise InputError(f"{self.record_file} is not as `screen` wrote it: {error}") from error
        source = (
            table["patient"].str.fullmatch(r"p-[0-9a-f]{12}").map({True: "DICOM", False: "name"})
        )
        return with_patients(table.assign(recognised_by=source))

    def save_record(
        self, results: pd.DataFrame, point: OperatingPoint, metadata: ScreeningMetadata
    ) -> None:
        """Store the model's results, from which `save_tables` writes everything else."""
        written = self.metadata().written if self.is_screened else {}
        write_record(self.path / "screening.json", replace(metadata, written=written))
        columns = {str(name): column.tolist() for name, column in results.items()}
        write_text(self.path / "record.json", to_json(_Record(point, columns)))

    def archive(self) -> None:
        """Copy the present tables to `earlier`."""
        writer = SheetWriter(self.path, {})
        for name in ("results.csv", "patients.csv", "visits.csv", "screening.json", "record.json"):
            writer.archive(name)

    def save_tables(self, tables: Tables, unmatched: pd.DataFrame | None = None) -> None:
        """Write the tables and the lists for the clinic, keeping whatever a user typed in them."""
        metadata, person, results = self.metadata(), ("patient",), tables.results
        outputs = {
            "patients.csv": Output(tables.patients, person),
            "visits.csv": Output(tables.visits, ("patient", "visit")),
            "changes.csv": Output(tables.changes, ("patient", "eye", "visit")),
            "results.csv": Output(results[[*COLUMNS, *own_columns(results)]], ("path",)),
        }
        for name, rows in ("referrals", tables.referrals()), ("retakes", tables.retakes()):
            outputs |= {f"{name}.{ending}": Output(rows, person) for ending in ("csv", "xlsx")}
        if unmatched is not None:
            outputs["unmatched.csv"] = Output(unmatched.reset_index(drop=True), ("file",))
        writer = SheetWriter(self.path, metadata.written)
        for name, output in outputs.items():
            writer.write(name, output)
        written = metadata.written | writer.written
        write_record(self.path / "screening.json", replace(metadata, written=written))

    def with_aligned_discs(self, changes: pd.DataFrame) -> pd.DataFrame:
        """Register each later disc onto its eye's first, and name the pictures in `changes`."""

        def picture(ids: tuple[str, str]) -> str:
            name = f"{ids[0]}-disc.jpg" if ids[0] == ids[1] else self.pictures.aligned(*ids)
            return name and f"{self.eyes.name}/{name}"

        pictures = in_threads(picture, zip(changes["id"], changes["baseline_id"], strict=True))
        return with_pictures(changes, list(track(pictures, "aligning", len(changes))))

    def _has_own_pictures(self) -> bool:
        """A run goes on writing pictures after their folder, with its marker, has been deleted."""
        return any(OWN_PICTURE.fullmatch(path.name) for path in self.eyes.glob("*.jpg"))
