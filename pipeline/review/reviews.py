"""A grader's verdicts and corrected outlines, kept beside a screening's results."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from cdr.errors import MeasurementError
from cdr.geometry import combine, measure
from features.disc.segmentation import MASK_SIZE
from pipeline.core.errors import InputError
from pipeline.core.files import write_text
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.results import with_sides

FORMAT = 1
VERDICTS = ("glaucoma", "normal", "ungradable")
ACTIONS = {"glaucoma": "refer", "normal": "routine", "ungradable": "retake"}
MAX_POINTS = 200
Review = dict[str, Any]


class Reviews:
    """A file for each reviewed photograph, named by its content. The model's results stay as
    they are, and a new screening into the same folder finds the reviews again.
    """

    def __init__(self, folder: ScreeningFolder) -> None:
        self._home = folder.path / "reviews"
        self._read: dict[tuple[str, int, int], Review] = {}

    def of(self, eye: str) -> Review:
        path = self._path(eye)
        return json.loads(path.read_text("utf-8")) if path.exists() else {}

    def update(self, eye: str, changes: Review) -> None:
        """`changes` may hold a "verdict" and "outlines". None takes either back."""
        review = self.of(eye)
        if "verdict" in changes:
            if changes["verdict"] not in (*VERDICTS, None):
                raise InputError(f"A verdict is one of {', '.join(VERDICTS)}.")
            review["verdict"] = changes["verdict"]
        if "outlines" in changes:
            outlines = changes["outlines"] and _checked(changes["outlines"])
            review |= {
                "outlines": outlines,
                "measurements": outlines and _measured(outlines),
                "for": eye,
            }
        write_text(self._path(eye), json.dumps(review | {"format": FORMAT}))

    def outlines(self, eye: str) -> dict[str, Any] | None:
        """Corrected outlines fit only the close-up that they were drawn on."""
        review = self.of(eye)
        return review.get("outlines") if review.get("for") == eye else None

    def applied(self, results: pd.DataFrame) -> pd.DataFrame:
        """`results` with each `verdict`, and the measurements of `corrected` outlines."""
        stored = self._stored()
        reviews = [stored.get(_file_name(eye), {}) for eye in results["id"].tolist()]
        table = results.assign(
            verdict=[review.get("verdict") or "" for review in reviews],
            corrected=[bool(review.get("measurements")) for review in reviews],
        )
        if table["corrected"].any():
            measured = [r["measurements"] for r in reviews if r.get("measurements")]
            changed = pd.DataFrame(measured, table.index[table["corrected"]])
            table.loc[changed.index, changed.columns] = changed
            table.loc[changed.index, ["vcdr_uncertainty", "rim_uncertainty"]] = np.nan
        return with_sides(table)

    def _stored(self) -> dict[str, Review]:
        """Every review by its file's name. Each key press asks, so only changed files are read."""
        read = {}
        for path in self._home.glob("[!.]*.json"):
            status = path.stat()
            stamp = path.name, status.st_ino, status.st_mtime_ns
            read[stamp] = self._read.get(stamp) or json.loads(path.read_text("utf-8"))
        self._read = read
        return {name: review for (name, _, _), review in read.items()}

    def _path(self, eye: str) -> Path:
        return self._home / _file_name(eye)


def _file_name(eye: str) -> str:
    return f"{eye.partition('-')[0] or 'none'}.json"


def label_sheet(reviewed: pd.DataFrame) -> pd.DataFrame:
    """What `extract --labels` reads: only eyes that a grader has called glaucoma or normal."""
    labelled = reviewed[reviewed["verdict"].isin(VERDICTS[:2])]
    paths = labelled["path"].map(lambda path: path.replace(os.sep, "/"))
    columns = ["patient", "eye", "vcdr", "hcdr", "area_ratio", "rim_narrowest", "corrected"]
    return pd.DataFrame({"file": paths, "label": labelled["verdict"]}).join(labelled[columns])


def _checked(outlines: Any) -> dict[str, list[list[float]]]:
    try:
        shapes = {part: np.array(outlines[part], float) for part in ("disc", "cup")}
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("Outlines are lists of points under 'disc' and 'cup'.") from error
    for points in shapes.values():
        sized = points.ndim == 2 and points.shape[1] == 2 and 3 <= len(points) <= MAX_POINTS
        if not (sized and ((points >= 0) & (points <= MASK_SIZE)).all()):
            raise InputError(f"An outline is 3 to {MAX_POINTS} points inside the close-up.")
    return {part: points.round(2).tolist() for part, points in shapes.items()}


def _measured(outlines: dict[str, list[list[float]]]) -> dict[str, float]:
    def filled(points: list[list[float]]) -> np.ndarray:
        corners = np.round(np.array(points) - 0.5).astype(np.int32)
        return cv2.fillPoly(np.zeros((MASK_SIZE, MASK_SIZE), np.uint8), [corners], 1)

    try:
        return asdict(measure(combine(filled(outlines["disc"]), filled(outlines["cup"]))))
    except MeasurementError as error:
        raise InputError("The cup must lie inside the disc.") from error
