"""The folder of masks: one for each gradable photograph, under the photograph's own name."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from features.files import digest
from pipeline.core.files import MARKER, clear_leftovers, own_folder, write_image
from pipeline.screening.predictor import Prediction
from pipeline.storage.image_cache import Row

LONGEST_NAME = 255  # bytes, on every common file system


@dataclass(frozen=True)
class MaskFolder:
    """The folder `masks` of a screening."""

    path: Path

    def claim(self) -> None:
        """Make the folder, unless somebody else's stands in its place."""
        clear_leftovers(own_folder(self.path), "**/")

    def file(self, name: str) -> Path:
        """Return where a photograph's mask belongs. A name that is too long ends in a key."""
        target = self.path / f"{name}.png"
        if len(encoded := target.name.encode(errors="surrogateescape")) > LONGEST_NAME:
            start = encoded[: LONGEST_NAME - 25].decode(errors="ignore")
            return target.with_name(f"{start}-{digest(target.name)}.png")
        return target

    def save(self, name: str, row: Row[Prediction]) -> None:
        """Write a mask, at its photograph's own size."""
        write_image(self.file(name), row.record.full_mask(row.data))

    def remove_stale(self, earlier: pd.DataFrame | None, results: pd.DataFrame) -> None:
        """Delete each mask whose name now belongs to another outline, or to no gradable eye."""
        if not (self.path / MARKER).exists():
            return
        before = set() if earlier is None else set(_outlines(earlier))
        for outline, name, status in zip(
            _outlines(results), results["name"], results["status"], strict=True
        ):
            if name and (status != "ok" or outline not in before):
                self.file(name).unlink(missing_ok=True)


def _outlines(results: pd.DataFrame) -> list[str]:
    """Each row's path and the place and shape of its disc, to the digits that a CSV file keeps."""
    rows = results[["path", "disc_x", "disc_y", "area_ratio"]].itertuples(index=False)
    return ["{} {:.6g} {:.6g} {:.6g}".format(*row) for row in rows]
