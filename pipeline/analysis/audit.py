"""What could inflate a score on a data set: copies, conflicts, leaks and shortcuts."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cdr.drawing import titled
from cdr.window import Window
from classifiers.metrics import bootstrap, metrics, with_intervals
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
CONFOUNDERS = {"size": "Size", "format": "Format", "border": "Border", "name": "File-name pattern"}


@dataclass(frozen=True)
class Audit:
    """A row for each pair of copies, each patient in several parts, and each confounder."""

    pairs: pd.DataFrame
    patients: pd.DataFrame
    shortcuts: pd.DataFrame
    folder: Path

    def findings(self) -> list[str]:
        pairs, identical = self.pairs, self.pairs["identical"].sum()
        lines = [
            f"{identical} pairs of files are identical, and {len(pairs) - identical} more are "
            "near-copies of one photograph.",
            f"Of these, {pairs['conflicting_labels'].sum()} have conflicting labels, "
            f"{pairs['different_patients'].sum()} are filed under two patients, and "
            f"{pairs['across_parts'].sum()} lie in two parts of the split.",
            f"{len(self.patients)} patients have images in more than one part.",
        ]
        for _, row in self.shortcuts.iterrows():
            lines.append(
                f"{CONFOUNDERS[row['cue']]} alone: AUC {with_range(row, 'auc')}, accuracy "
                f"{row['accuracy']:.3f}. "
                + ("A shortcut." if row["is_shortcut"] else "No shortcut.")
            )
        return lines


def audit(
    dataset: StrPath,
    *,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
    labelling: Labelling | None = None,
    protocol: Protocol | None = None,
) -> Audit:
    """Audit a set under `protocol`, or else the split that it has. That split stays as it is."""
    workspace = Workspace.at(artifacts)
    source = open_dataset(str(dataset), Path(data_root), labelling)
    home = source.folder_in(workspace)
    with locked(home.path):
        stored = home.metadata()
        in_use = Protocol(split=stored.split, test_share=stored.test_share, seed=stored.seed)
        folder = DatasetFolder(home.path / "audit")
        folder.save_metadata(DatasetMetadata(source.identity))
        update_manifest(source, folder, workspace.image_cache, protocol or in_use)
        return audit_folder(folder, folder.path)


def audit_folder(folder: DatasetFolder, target: Path) -> Audit:
    """Audit an indexed set, and write the findings and pictures to `target`."""
    table = folder.images()
    pairs = pd.read_csv(folder.path / "copies.csv")
    usable = folder.usable()
    found = Audit(_pairs(table, pairs), _patients(usable), _shortcuts(usable), target)
    for name in ("pairs", "patients", "shortcuts"):
        write_csv(target / f"{name}.csv", getattr(found, name))
    (target / "pairs.jpg").unlink(missing_ok=True)
    if len(pairs):
        write_image(target / "pairs.jpg", _contact_sheet(folder, table, pairs))
    return found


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
        figures = with_intervals(
            metrics(y, predicted), bootstrap(y, predicted, table["group"].to_numpy())
        )
        kept = {key: figures[key] for key in ("accuracy", "auc", "auc_low", "auc_high")}
        is_shortcut = figures["auc_low"] > 0.5 and figures["auc"] >= SHORTCUT_AUC
        rows.append({"cue": name, **kept, "is_shortcut": is_shortcut})
    return pd.DataFrame(rows)


def _contact_sheet(folder: DatasetFolder, table: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """Pairs from the surest to the least sure, evenly spaced."""
    ranked = pairs.sort_values("similarity", ascending=False, kind="stable")
    shown = ranked.iloc[np.linspace(0, len(pairs) - 1, min(PAIRS_SHOWN, len(pairs))).astype(int)]
    tiles = []
    for first, second, similarity in shown.itertuples(index=False):
        both = np.hstack([thumbnail(path) for path in folder.files(table.iloc[[first, second]])])
        tile = titled(both, f"similarity {similarity:.2f}")
        tiles.append(np.pad(tile, ((0, 0), (4, 4), (0, 0)), constant_values=255))
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % 4)
    return np.vstack([np.hstack(tiles[row : row + 4]) for row in range(0, len(tiles), 4)])


def thumbnail(path: Path, size: int = THUMBNAIL) -> np.ndarray:
    """The whole photograph in a square, or a blank one if the file has gone."""
    try:
        pixels = read_photo(path, min_side=size).pixels
    except UnreadableImageError:
        return np.full((size, size, 3), 200, np.uint8)
    whole = Window.whole(pixels)
    side = max(whole.width, whole.height)
    return Window(whole.x, whole.y, side, side).crop(pixels, size)
