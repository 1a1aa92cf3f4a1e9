"""A screening's output folder: its tables, and each eye's pictures and outlines."""

import datetime
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from cdr.geometry import CUP, RIM, outlines
from cdr.window import Window, resize
from features.disc.finder import MASK_SIZE, Outline
from features.heat import heat_layer
from pipeline.errors import InputError
from pipeline.memo import Memo
from pipeline.outputs import (
    copy_file,
    csv_text,
    own_folder,
    read_json,
    without_apostrophe,
    write_csv,
    write_image,
    write_json,
    write_text,
)
from pipeline.screening.results import COLUMNS, TEXTS, patients_table

FORMAT = 1
PREVIEW_SIDE = 640
HEAT_SIZE, FULL_HEAT = 48, 20.0  # one scale for all eyes, so that a normal one stays cold
OUTLINE_POINTS = 48
OWN_NAMES = ("results.csv", "patients.csv", "gallery.html")


@dataclass(frozen=True)
class ScreeningFolder:
    path: Path

    @property
    def eyes(self) -> Path:
        return self.path / "eyes"

    @property
    def memo(self) -> Memo:
        return Memo(self.eyes)  # among the pictures, so that the two are deleted together

    def claim(self) -> None:
        if not self.eyes.exists():
            for name in OWN_NAMES:
                if (self.path / name).exists() and not (self.path / "screening.json").exists():
                    raise InputError(
                        f"{self.path / name} is not a screening's. Name another --out."
                    )
        own_folder(self.eyes)

    def about(self) -> dict[str, Any]:
        return read_json(self.path / "screening.json", FORMAT)

    def results(self) -> pd.DataFrame:
        numbers = {column: [""] for column in COLUMNS if column not in TEXTS}
        table = pd.read_csv(
            self.path / "results.csv", dtype=dict.fromkeys(TEXTS, str),
            keep_default_na=False, na_values=numbers,
        )  # fmt: skip
        return table.assign(**{c: table[c].map(without_apostrophe) for c in ("path", "patient")})

    def save_tables(
        self, results: pd.DataFrame, about: dict[str, Any], *, keep: bool = True
    ) -> None:
        """With `keep`, other results that stood here move to `earlier`."""
        target, text = self.path / "results.csv", csv_text(results)
        if (
            keep
            and target.exists()
            and target.read_bytes() != text.encode(errors="backslashreplace")
        ):
            stamp = datetime.datetime.now().strftime("%Y%m%d-%H%M%S-%f")
            for name in ("results.csv", "patients.csv", "screening.json"):
                if (self.path / name).exists():
                    copy_file(self.path / name, self.path / "earlier" / stamp / name)
        write_json(self.path / "screening.json", {**about, "format": FORMAT})
        write_csv(self.path / "patients.csv", patients_table(results))
        write_text(target, text)

    def save_eye(self, name: str, pixels: np.ndarray, found: Outline | None) -> None:
        height, width = pixels.shape[:2]
        zoom = min(1, PREVIEW_SIDE / max(height, width))
        preview = resize(pixels, max(1, round(width * zoom)), max(1, round(height * zoom)))
        write_image(self.eyes / f"{name}-photo.jpg", preview)
        if found:
            close_up = found.window.crop(pixels, MASK_SIZE)
            brightened = cv2.convertScaleAbs(
                close_up, alpha=min(4, 245 / max(1, int(close_up.max())))
            )
            write_image(self.eyes / f"{name}-disc.jpg", brightened)
            mask = found.mask()
            shapes = {"disc": _polygon(mask >= RIM), "cup": _polygon(mask == CUP)}
            write_text(self.eyes / f"{name}.json", json.dumps({"format": FORMAT, **shapes}))
            heat = heat_layer(found.evidence, HEAT_SIZE, FULL_HEAT)
            write_image(self.eyes / f"{name}-heat.png", heat)

    def outlines(self, name: str) -> dict[str, list[list[float]]]:
        """Points around "disc" and "cup", in the pixels of the eye's close-up."""
        path = self.eyes / f"{name}.json"
        stored = read_json(path, FORMAT) if name and path.exists() else {}
        return {part: stored[part] for part in ("disc", "cup") if part in stored}

    def save_mask(self, name: str, facts: dict[str, Any], encoded: bytes) -> None:
        target = self.path / "masks" / f"{name}.png"
        if not encoded:
            target.unlink(missing_ok=True)  # an earlier photograph of this name may have had one
            return
        write_image(target, full_mask(encoded, facts["window"], facts["shape"]))


def full_mask(encoded: bytes, window: list[float], shape: tuple[int, int]) -> np.ndarray:
    """The close-up's mask, as an examiner stored it, in the pixels of the photograph."""
    mask: Any = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED)
    return Window(*window).paste(mask, shape)


def _polygon(region: np.ndarray) -> list[list[float]]:
    if not (found := outlines(region)):
        return []
    points = max(found, key=len)
    return (
        points[np.linspace(0, len(points), OUTLINE_POINTS, endpoint=False).astype(int)] + 0.5
    ).tolist()
