"""Reviews as 0.2.0 stored them: a file each, named by a hash of the decoded pixels.

Those files are never altered. They are read as a journal's first entries, and when a photograph
is screened again, an entry ties its new name to the old one.
"""

import hashlib
import json
import logging
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cdr.geometry import Measurements
from cdr.window import Window
from pipeline.core.errors import UnreadableImageError
from pipeline.core.parallel import in_threads
from pipeline.core.records import read_record
from pipeline.images.reading import read_photo
from pipeline.screening.corrections import Correction
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.journal import Entry, Verdict
from pipeline.screening.pictures import Outlines
from pipeline.storage.image_cache import FILE_NAME

log = logging.getLogger(__name__)

# As they were in 0.2.0: the side at which it decoded, and its close-up in disc diameters.
MIN_SIDE, MARGIN = 1200, 1.6


@dataclass(frozen=True)
class _Stored:
    verdict: Verdict | None = None
    outlines: Outlines | None = None
    measurements: Measurements | None = None
    format: int = 1


@dataclass(frozen=True)
class Photograph:
    """What 0.2.0 kept only in its image cache: a file's checksum, close-up and size."""

    sha256: str
    pixel_hash: str
    window: Window | None
    shape: tuple[int, int] | None

    def placed(self, outlines: Outlines) -> Outlines:
        """Return outlines that were drawn on this close-up, with its place in the photograph."""
        return replace(outlines, window=self.window, shape=self.shape)


def photographs(folder: ScreeningFolder) -> list[Photograph]:
    """Return what 0.2.0 screened into `folder`, unless its image cache has been deleted."""
    query = "SELECT identity, facts FROM rows WHERE task GLOB 'screening/*-*'"
    address, found = f"{(folder.eyes / FILE_NAME).absolute().as_uri()}?mode=ro", []
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        for sha256, text in database.execute(query):
            facts = json.loads(text)
            window = Window(*facts["window"]) if "window" in facts else None
            shape = tuple(facts["shape"]) if window else None
            found.append(Photograph(sha256, facts["id"][:16], window, shape))
    return found


def entries(folder: ScreeningFolder) -> list[Entry]:
    """Return the folder's format-1 reviews as entries, which have no grader and no time."""
    files = sorted(folder.path.glob("reviews/[!.]*.json"))
    cached = {one.pixel_hash: one for one in photographs(folder)} if files else {}
    found = []
    for file in files:
        stored, name = read_record(file, _Stored), file.stem
        if stored.verdict:
            found.append(Entry(photograph=name, kind="verdict", verdict=stored.verdict))
        if stored.outlines and stored.measurements:
            outlines = cached[name].placed(stored.outlines) if name in cached else stored.outlines
            correction = Correction(outlines, stored.measurements)
            found.append(Entry(photograph=name, kind="outlines", correction=correction))
    return found


def renamed(
    folder: ScreeningFolder,
    stranded: dict[str, Correction | None],
    earlier: pd.DataFrame | None,
    rows: pd.DataFrame,
) -> list[Entry]:
    """Return an entry for each of `rows` whose photograph has one of the `stranded` reviews."""
    cached = photographs(folder)
    names = {one.sha256[:16]: one.pixel_hash for one in cached}
    old_rows = rows[:0] if earlier is None else earlier[earlier["name"] == ""]
    old_rows = old_rows.set_axis(old_rows["id"].str[:16])
    of_0_2_0 = {*old_rows.index, *(file.stem for file in folder.path.glob("reviews/*.json"))}
    if uncached := (of_0_2_0 & stranded.keys()) - set(names.values()):
        unknown = rows[~rows["id"].str[:16].isin(names) & (rows["source"] != "")]
        hashes = in_threads(_pixel_hash, unknown["source"])
        names |= dict(zip(unknown["id"].str[:16], hashes, strict=True))
        if lost := uncached - set(names.values()):
            log.warning(
                "%d review(s) of 0.2.0 fit none of these photographs. They stay in %s.",
                len(lost), folder.path / "reviews",
            )  # fmt: skip
    found = []
    for eye in dict.fromkeys(rows["id"]):
        if (name := names.get(eye[:16], "")) in stranded:
            correction = stranded[name]
            if correction and not correction.outlines.window:
                correction = _placed(correction, eye, old_rows[old_rows.index == name], folder)
            found.append(
                Entry(photograph=eye[:16], kind="renamed", formerly=name, correction=correction)
            )
    return found


def _placed(
    correction: Correction, eye: str, old_row: pd.DataFrame, folder: ScreeningFolder
) -> Correction:
    """Without the cache: the same bundle cuts the same close-up, and its disc tells it nearly."""
    if not (new := folder.pictures.outlines(eye)):
        return correction
    window = new.window
    if len(old_row) and old_row["id"].iloc[0][16:] != eye[16:]:
        x, y, *size = old_row[["disc_x", "disc_y", "disc_width", "disc_height"]].iloc[0].tolist()
        window = Window(x + 0.5, y + 0.5, *size).grown(MARGIN)
    outlines = replace(correction.outlines, window=window, shape=new.shape)
    return replace(correction, outlines=outlines)


def _pixel_hash(source: str) -> str:
    try:
        pixels = read_photo(Path(source), min_side=MIN_SIDE).pixels
    except UnreadableImageError:
        return ""
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()[:16]
