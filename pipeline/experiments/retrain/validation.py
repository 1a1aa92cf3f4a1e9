"""The metrics by which the screening model is judged."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cdr.geometry import CUP, RIM, dice, measure
from classifiers.metrics import auc, mean_with_interval, proportion
from pipeline.datasets.outlines import OUTLINES
from pipeline.datasets.public import hygd_sheet
from pipeline.screening.evaluation import score_screening
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.predictor import Predictor
from pipeline.screening.screener import as_prediction
from pipeline.storage.image_cache import ImageCache

AVERAGED = ("acrima", "hygd", "drishti", "refuge")


def predictions(images: pd.DataFrame, predictor: Predictor, cache: ImageCache) -> pd.DataFrame:
    """Return the cohort's rows with their predictions, each also whole under `row`."""
    rows = cache.rows(predictor.job, images["file"].tolist(), images["sha256"].tolist())
    found = pd.DataFrame([row.record.columns() | {"row": row} for row in map(as_prediction, rows)])
    kept = images[["set", "root", "file", "label", "group", "held_out"]].reset_index(drop=True)
    return kept.join(found.astype({"score": float}))


def diagnosis(found: pd.DataFrame, point: OperatingPoint) -> pd.DataFrame:
    """Return each set's metrics at `point`, and the mean AUC of the sets with sound labels."""
    found = found.assign(action=point.actions(found["score"].to_numpy()))
    rows = [{"set": name, **score_screening(one)} for name, one in found.groupby("set", sort=False)]
    averaged = pd.DataFrame(row for row in rows if row["set"] in AVERAGED)
    mean: dict[str, Any] = {"set": "mean of four", "auc": averaged["auc"].mean()}
    # The sets are independent, so their intervals' margins add in squares.
    for end, sign in ("auc_low", -1), ("auc_high", 1):
        margin = np.linalg.norm(averaged[end] - averaged["auc"]) / len(averaged)
        mean[end] = mean["auc"] + sign * margin
    return pd.DataFrame([*rows, mean])


def gradability(found: pd.DataFrame) -> pd.DataFrame:
    """Return the share called ungradable among HYGD's photographs of quality 4 and up."""
    hygd = found[found["set"] == "hygd"]
    quality = pd.read_csv(hygd_sheet(hygd["root"].iloc[0]), index_col="Image Name")["Quality Score"]
    good = hygd[[quality[file.name] >= 4 for file in hygd["file"]]]
    rate = proportion((good["status"] != "ok").to_numpy(), good["group"].to_numpy())
    names = "ungradable", "ungradable_low", "ungradable_high"
    return pd.DataFrame([{"n_test": len(good), **dict(zip(names, rate, strict=True))}])


def voters(found: pd.DataFrame) -> pd.DataFrame:
    """Return the AUC of each choice of voters, to see that each one helps."""
    votes = pd.DataFrame(found["votes"].tolist(), found.index)
    choices = [list(c) for count in (1, 2) for c in combinations(votes.columns, count)]
    table = pd.DataFrame(
        {
            name: {
                " + ".join(c): auc(
                    one["label"].to_numpy(), votes.loc[one.index, c].sum(axis=1).to_numpy()
                )
                for c in choices
            }
            for name, one in found.groupby("set", sort=False)
        }
    )
    return table.assign(mean=table.mean(axis=1)).rename_axis("voters").reset_index()


def outlines(found: pd.DataFrame) -> pd.DataFrame:
    """Return the agreement with the experts' outlines, for each set that has them."""
    rows = []
    for name, one in found[found["set"].isin(OUTLINES)].groupby("set"):
        each = pd.DataFrame([_agreement(row) for row in one.itertuples()])
        rows.append(
            {"set": name, "n_test": len(one), **mean_agreement(each, one["group"].to_numpy())}
        )
    return pd.DataFrame(rows)


def agreement(mask: np.ndarray | None, truth: np.ndarray) -> dict[str, float]:
    """Compare a mask with the experts'. A missing one scores a Dice of 0, and has no ratio."""
    if mask is None:
        return {"disc_dice": 0.0, "cup_dice": 0.0, "vcdr_error": np.nan}
    return {
        "disc_dice": dice(mask >= RIM, truth >= RIM),
        "cup_dice": dice(mask == CUP, truth == CUP),
        "vcdr_error": abs(measure(mask).vcdr - measure(truth).vcdr),
    }


def mean_agreement(each: pd.DataFrame, groups: np.ndarray) -> dict[str, float]:
    """Return the mean of each column, with its interval."""
    row: dict[str, float] = {}
    for name, values in each.items():
        known = values.notna().to_numpy()
        figures = mean_with_interval(values.to_numpy(float)[known], groups[known])
        row |= dict(zip((f"{name}", f"{name}_low", f"{name}_high"), figures, strict=True))
    return row


def _agreement(eye: Any) -> dict[str, float]:
    truth = OUTLINES[eye.set](eye.root, eye.file)
    if not eye.row.data:
        return agreement(None, truth)
    found = agreement(eye.row.record.full_mask(eye.row.data), truth)
    return found | {"within_uncertainty": found["vcdr_error"] <= eye.vcdr_uncertainty}
