"""What could inflate a score on a data set: duplicates, conflicts, leaks and shortcuts."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from cdr.drawing import titled
from cdr.window import Window
from classifiers.metrics import summarise
from pipeline.comparison import shortcuts
from pipeline.comparison.scoring import with_range
from pipeline.core.errors import UnreadableImageError
from pipeline.core.files import StrPath, locked, write_csv, write_image
from pipeline.datasets.manifest import Protocol, update_manifest
from pipeline.datasets.sources import Labelling, open_dataset
from pipeline.datasets.splits import out_of_fold
from pipeline.images.reading import read_photo
from pipeline.storage.workspace import DatasetFolder, DatasetMetadata, Workspace

FOLDS = 5
# A confounder is a shortcut if its AUC is surely above chance, and by enough to matter.
SHORTCUT_AUC = 0.6
PAIRS_SHOWN = 24
THUMBNAIL = 150
NAME_LENGTH = 32  # characters that fit above a pair
CONFOUNDERS = {"size": "Size", "format": "Format", "border": "Border", "name": "File-name pattern"}


@dataclass(frozen=True)
class Audit:
    """What `audit` found.

    Attributes
    ----------
    pairs, patients, shortcuts : DataFrame
        A row for each pair of duplicates, each patient in several splits, and each confounder.
    images, without_patient : int
        How many images were audited, and of how many the patient is not known.
    folder : Path
        Where those tables and the pictures of the pairs lie.
    """

    pairs: pd.DataFrame
    patients: pd.DataFrame
    shortcuts: pd.DataFrame
    images: int
    without_patient: int
    folder: Path

    def findings(self) -> list[str]:
        """Return the findings as sentences."""
        pairs, identical = self.pairs, self.pairs["identical"].sum()
        lines = [
            f"{identical} pairs of files are identical, and {len(pairs) - identical} more are "
            "near-copies of one photograph.",
            f"Of these, {pairs['conflicting_labels'].sum()} have conflicting labels, "
            f"{pairs['different_patients'].sum()} are filed under two patients, and "
            f"{pairs['across_parts'].sum()} lie in two splits.",
            self._about_patients(),
        ]
        for _, row in self.shortcuts.iterrows():
            lines.append(
                f"{CONFOUNDERS[row['cue']]} alone: AUC {with_range(row, 'auc')}, accuracy "
                f"{row['accuracy']:.3f}. "
                + ("A shortcut." if row["is_shortcut"] else "No shortcut.")
            )
        return lines

    def _about_patients(self) -> str:
        if self.without_patient == self.images:
            return "No image's patient is known, so leaks by patient were not checked."
        found = f"{len(self.patients)} patients have images in more than one split."
        if self.without_patient:
            found += (
                f" That was not checked for {self.without_patient} of the {self.images} images, "
                "whose patient is not known."
            )
        return found


def audit(
    dataset: StrPath,
    *,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
    labelling: Labelling | None = None,
    protocol: Protocol | None = None,
) -> Audit:
    """Look for duplicates, conflicting labels, leaks across the split, and shortcuts.

    Parameters
    ----------
    dataset : str or Path
        A public set's name, or a labelled folder.
    data_root, artifacts : str or Path
        Where the public sets lie, and where the outputs go.
    labelling : Labelling, optional
        How to read the labels of your own folder.
    protocol : Protocol, optional
        The split to audit, by default the one that the set has. That one stays as it is.

    Returns
    -------
    Audit
        The tables `pairs`, `patients` and `shortcuts`, and their `findings()` in words.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.audit("eyes").findings()[2]
    "No image's patient is known, so leaks by patient were not checked."
    """
    workspace = Workspace.at(artifacts)
    opened = open_dataset(str(dataset), Path(data_root), labelling)
    home = opened.folder_in(workspace)
    with locked(home.path):
        stored = home.metadata()
        in_use = Protocol(split=stored.split, test_share=stored.test_share, seed=stored.seed)
        folder = DatasetFolder(home.path / "audit")
        folder.save_metadata(DatasetMetadata(opened.identity))
        update_manifest(opened, folder, workspace.image_cache, protocol or in_use)
        return audit_folder(folder, folder.path)


def audit_folder(folder: DatasetFolder, target: Path) -> Audit:
    """Audit a set that has its manifest, and write the findings and pictures to `target`."""
    usable = folder.usable()
    pairs = _pairs(folder.images(), pd.read_csv(folder.path / "copies.csv"))
    unknown = int((usable["patient"] == "").sum())
    found = Audit(pairs, _patients(usable), _shortcuts(usable), len(usable), unknown, target)
    for name in ("pairs", "patients", "shortcuts"):
        write_csv(target / f"{name}.csv", getattr(found, name))
    if pairs.empty:
        (target / "pairs.jpg").unlink(missing_ok=True)
    elif (sheet := _contact_sheet(folder, pairs)) is not None:
        write_image(target / "pairs.jpg", sheet)
    return found


def thumbnail(path: Path, size: int = THUMBNAIL) -> np.ndarray:
    """Return the whole photograph in a square, or raise `UnreadableImageError`."""
    pixels = read_photo(path, min_side=size).pixels
    whole = Window.whole(pixels)
    side = max(whole.width, whole.height)
    return Window(whole.x, whole.y, side, side).crop(pixels, size)


def _pairs(table: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    first, second = (table.iloc[pairs[end]].reset_index(drop=True) for end in ("first", "second"))

    def differ(column: str) -> pd.Series:
        one, other = (side[column].astype("string").replace("", pd.NA) for side in (first, second))
        return (one != other).fillna(False).astype(bool)

    return pd.DataFrame(
        {
            "first": first["path"],
            "second": second["path"],
            "similarity": pairs["similarity"],
            "identical": ~differ("sha256"),
            "conflicting_labels": differ("label"),
            "different_patients": differ("patient"),
            "across_parts": differ("split"),
        }
    )


def _patients(table: pd.DataFrame) -> pd.DataFrame:
    known = table[table["patient"] != ""]
    spread = known[known.groupby("patient")["split"].transform("nunique") > 1]
    return spread.groupby("patient")[["split", "path"]].agg("; ".join).reset_index()


def _shortcuts(table: pd.DataFrame) -> pd.DataFrame:
    y, confounders, rows = table["label"].to_numpy(), shortcuts.confounders(table), []
    for name in CONFOUNDERS:
        predicted = np.full(len(y), y.mean())
        if np.ptp(confounders[name], axis=0).any():
            forest = partial(shortcuts.baseline, confounders[name], y, seed=0)
            # Rounding keeps the forests' noise from ranking images that are alike.
            predicted = out_of_fold(table, FOLDS, 0, forest).round(2)
        found = summarise(y, predicted, table["group"].to_numpy())
        kept = {key: found[key] for key in ("accuracy", "auc", "auc_low", "auc_high")}
        is_shortcut = found["auc_low"] > 0.5 and found["auc"] >= SHORTCUT_AUC
        rows.append({"cue": name, **kept, "is_shortcut": is_shortcut})
    return pd.DataFrame(rows)


def _contact_sheet(folder: DatasetFolder, pairs: pd.DataFrame) -> np.ndarray | None:
    """Pairs with conflicting labels, then others from the surest to the least sure.

    None if the photographs have moved, so that a sheet drawn earlier stays.
    """
    ranked = pairs.sort_values("similarity", ascending=False, kind="stable")
    conflicts = ranked[ranked["conflicting_labels"]].head(PAIRS_SHOWN // 2)
    others = ranked.drop(conflicts.index)
    count = min(PAIRS_SHOWN - len(conflicts), len(others))
    shown = pd.concat([conflicts, others.iloc[np.linspace(0, len(others) - 1, count).astype(int)]])
    tiles = []
    for pair in shown.to_dict("records"):
        names = [pair["first"], pair["second"]]
        try:
            tile = np.hstack(
                [thumbnail(path) for path in folder.files(pd.DataFrame({"path": names}))]
            )
        except UnreadableImageError:
            return None
        for name in reversed(names):
            text = name.encode("ascii", "replace").decode()  # the font has no other letters
            tile = titled(
                tile, text if len(text) <= NAME_LENGTH else f"...{text[3 - NAME_LENGTH :]}"
            )
        conflict = pair["conflicting_labels"]
        tile = titled(tile, f"{'LABELS CONFLICT, ' * conflict}similarity {pair['similarity']:.2f}")
        frame = (200, 30, 30) if conflict else (255, 255, 255)
        tiles.append(cv2.copyMakeBorder(tile, 4, 4, 4, 4, cv2.BORDER_CONSTANT, value=frame))
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % 4)
    return np.vstack([np.hstack(tiles[row : row + 4]) for row in range(0, len(tiles), 4)])
