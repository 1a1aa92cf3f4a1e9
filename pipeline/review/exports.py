"""What the graders' work is taken away as: labels, its history, and masks."""

import io
import os
import zipfile

import numpy as np
import pandas as pd
from PIL import Image

from pipeline.review.worklist import Worklist
from pipeline.screening.corrections import full_mask
from pipeline.screening.results import UNPAIRED

MEASURED = ["vcdr", "hcdr", "area_ratio", "rim_narrowest", "corrected"]
HISTORY_COLUMNS = ["file", "patient", "eye", "visit", "time", "grader", "did", "blind"]


def label_sheet(worklist: Worklist) -> pd.DataFrame:
    """Return what `--labels` reads: the eyes that most graders call glaucoma, or normal."""
    results = worklist.reviews.applied(worklist.results)
    is_settled = np.array([len(worklist.reviews.of(eye).leading) == 1 for eye in results["id"]])
    sheet = results.assign(
        file=_files(results),
        label=results["verdict"],
        patient=results["patient"].mask(results["recognised_by"] == UNPAIRED, ""),
    )[results["verdict"].isin(["glaucoma", "normal"]) & is_settled]
    # An empty cell below a patient would be read as that patient, so such rows come first.
    sheet = sheet.sort_values("patient", kind="stable")
    return sheet[["file", "label", "patient", "eye", *MEASURED, "visit"]]


def history_sheet(worklist: Worklist) -> pd.DataFrame:
    """Return a row for each thing that a grader did."""
    rows = worklist.results.assign(file=_files(worklist.results))[["id", *HISTORY_COLUMNS[:4]]]
    return pd.DataFrame(
        [
            [*cells, entry.time, entry.grader, entry.in_words(), entry.blind]
            for eye, *cells in rows.to_numpy().tolist()
            for entry in worklist.reviews.of(eye).history
            if entry.kind != "renamed"
        ],
        columns=HISTORY_COLUMNS,
    )


def masks_archive(worklist: Worklist) -> bytes:
    """Return a ZIP of the corrected outlines, as `screen --masks` would name and draw them."""
    content, unplaced = io.BytesIO(), []
    with zipfile.ZipFile(content, "w") as archive:
        for eye, name, path in worklist.results[["id", "name", "path"]].to_numpy().tolist():
            correction = worklist.reviews.of(eye).correction
            if correction and correction.outlines.shape:
                name = name or _below_root(path)
                with archive.open(f"{name}.png".encode(errors="replace").decode(), "w") as file:
                    Image.fromarray(full_mask(correction.outlines)).save(file, "PNG")
            elif correction:
                unplaced.append(path)
        if unplaced:
            advice = "Screen these photographs again, which places their outlines in them:"
            archive.writestr(
                "left-out.txt", "\n".join([advice, *unplaced]).encode(errors="replace")
            )
    return content.getvalue()


def _files(results: pd.DataFrame) -> list[str]:
    """Each row's path, or its full one where that alone tells which file it is."""
    is_shared = results["path"].duplicated(keep=False)
    files = []
    for path, source, shared in zip(results["path"], results["source"], is_shared, strict=True):
        path, source = path.replace(os.sep, "/"), source.replace(os.sep, "/")
        files.append(source if source and (shared or not source.endswith(path)) else path)
    return files


def _below_root(path: str) -> str:
    parts = path.replace("\\", "/").replace(":", "").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))
