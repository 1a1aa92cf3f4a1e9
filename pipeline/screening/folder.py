"""A screening's output folder: its tables, its masks, and each eye's pictures."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from features.disc.bundle import FIRST_BUNDLE
from features.inference.precision import Arithmetic
from pipeline.core.errors import InputError
from pipeline.core.files import (
    copy_file,
    csv_text,
    own_folder,
    without_apostrophe,
    write_csv,
    write_image,
    write_text,
)
from pipeline.core.records import read_record, write_record
from pipeline.screening.operating_point import Expectation
from pipeline.screening.pictures import EyePictures
from pipeline.screening.predictor import Prediction
from pipeline.screening.results import COLUMNS, TEXTS, patients_table
from pipeline.storage.image_cache import ImageCache, Row

OWN_NAMES = ("results.csv", "patients.csv", "gallery.html")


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
    """

    model: str
    key: str
    operating_point: Expectation
    bundle: str = FIRST_BUNDLE
    arithmetic: Arithmetic | None = None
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
    def image_cache(self) -> ImageCache:
        """What lets a rerun resume. It lies among the pictures, so that both go together."""
        return ImageCache(self.eyes)

    def claim(self) -> None:
        """Make the folder ours, unless that would overwrite somebody else's files."""
        if not self.eyes.exists() and not (self.path / "screening.json").exists():
            for name in OWN_NAMES:
                if (self.path / name).exists():
                    raise InputError(
                        f"{self.path / name} is not a screening's. Name another --out."
                    )
        own_folder(self.eyes)

    def metadata(self) -> ScreeningMetadata:
        """Read `screening.json`."""
        return read_record(self.path / "screening.json", ScreeningMetadata)

    def results(self) -> pd.DataFrame:
        """Read `results.csv`."""
        numbers = {column: [""] for column in COLUMNS if column not in TEXTS}
        table = pd.read_csv(
            self.path / "results.csv", dtype=dict.fromkeys(TEXTS, str),
            keep_default_na=False, na_values=numbers,
        )  # fmt: skip
        return table.assign(**{c: table[c].map(without_apostrophe) for c in ("path", "patient")})

    def save_tables(self, results: pd.DataFrame, metadata: ScreeningMetadata) -> None:
        """Write the tables. Other results that stood here move to `earlier`."""
        target, text = self.path / "results.csv", csv_text(results)
        if target.exists() and target.read_bytes() != text.encode(errors="backslashreplace"):
            stamp = datetime.datetime.now().strftime("%Y%m%d-%H%M%S-%f")
            for name in ("results.csv", "patients.csv", "screening.json"):
                if (self.path / name).exists():
                    copy_file(self.path / name, self.path / "earlier" / stamp / name)
        write_record(self.path / "screening.json", metadata)
        write_csv(self.path / "patients.csv", patients_table(results))
        write_text(target, text)

    def save_mask(self, name: str, row: Row[Prediction]) -> None:
        """Write a gradable photograph's mask, at the photograph's own size."""
        target = self.path / "masks" / f"{name}.png"
        if row.data:
            write_image(target, row.record.full_mask(row.data))
        else:
            target.unlink(missing_ok=True)  # an earlier photograph of this name may have had one
