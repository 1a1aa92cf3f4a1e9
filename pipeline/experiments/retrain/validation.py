"""The metrics by which the screening model is judged."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cdr.geometry import CUP, RIM, dice, measure
from classifiers.metrics import auc, mean_with_interval, proportion
from pipeline.core.parallel import in_threads
from pipeline.datasets.outlines import OUTLINES
from pipeline.datasets.public import hygd_sheet
from pipeline.screening.evaluation import score_screening
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.predictor import Predictor
from pipeline.screening.screener import as_prediction
from pipeline.storage.image_cache import ImageCache

AVERAGED = ("acrima", "hygd", "drishti", "refuge")
COVERAGE = 0.9


def predictions(images: pd.DataFrame, predictor: Predictor, cache: ImageCache) -> pd.DataFrame:
    """Return the cohort's rows with their predictions, each also whole under `row`."""
    rows = cache.rows(predictor.job, images["file"].tolist(), images["sha256"].tolist())
    found = pd.DataFrame([row.record.columns() | {"row": row} for row in map(as_prediction, rows)])
    kept = images[["set", "root", "file", "label", "group", "held_out", "fair"]].reset_index(
        drop=True
    )
    return kept.join(found.astype({"score": float}))


def diagnosis(found: pd.DataFrame, point: OperatingPoint) -> pd.DataFrame:
    """Return each set's metrics at `point`, beside the AUC of the vertical ratio alone.

    Further rows have their mean, all sets pooled, and Harvard's early disease against normal.
    """
    found = found[found["fair"]].assign(action=lambda t: point.actions(t["score"].to_numpy()))
    parts = dict(list(found.groupby("set", sort=False)))
    parts["pooled"] = found.assign(group=found["set"] + found["group"])
    if "harvard" in parts:
        is_advanced = parts["harvard"]["file"].map(lambda file: "advanced" in file.parent.name)
        parts["harvard, early"] = parts["harvard"][~is_advanced]
    rows = [
        {"set": name, **score_screening(one)}
        | {"ratio_auc": score_screening(one.assign(score=one["vcdr"]))["auc"]}
        for name, one in parts.items()
    ]
    averaged = pd.DataFrame(row for row in rows if row["set"] in AVERAGED)
    mean: dict[str, Any] = {"set": "mean of four", **averaged[["auc", "ratio_auc"]].mean()}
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


def outlines(found: pd.DataFrame, vcdr_margin: float) -> pd.DataFrame:
    """Return the agreement with the experts' outlines, for each set that has them."""
    rows = []
    for name, one in found[found["set"].isin(OUTLINES)].groupby("set"):
        each = pd.DataFrame(list(in_threads(_agreement, one.itertuples())))
        row = {"set": name, "n_test": len(one), "n_ungradable": (one["status"] != "ok").sum()}
        groups, measured = one["group"].to_numpy(), each.filter(regex="dice|vcdr_error")
        row |= mean_agreement(measured.dropna(axis=1, how="all"), groups)
        if "vcdr_excess" in each:
            known = each["vcdr_excess"].notna().to_numpy()
            rate = proportion(each["vcdr_excess"].to_numpy()[known] <= vcdr_margin, groups[known])
            row |= zip(("within", "within_low", "within_high"), rate, strict=True)
        rows.append(row)
    return pd.DataFrame(rows)


def margins(found: pd.DataFrame) -> dict[str, float]:
    """Return what to add to the uncertainties of "vcdr" and "rim" to cover each set's errors."""
    found = found[found["set"].isin(OUTLINES) & found["fair"]]
    each = pd.DataFrame(list(in_threads(_agreement, found.itertuples())), found.index)
    worst = each.groupby(found["set"]).quantile(COVERAGE).max().clip(lower=0)
    return {name: round(float(worst[f"{name}_excess"]), 3) for name in ("vcdr", "rim")}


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
    """An excess is the part of an error that a faint edge does not account for."""
    if not eye.row.data:  # no outline is stated, and `n_ungradable` counts it
        return {"disc_dice": np.nan}
    mask, truth = eye.row.record.full_mask(eye.row.data), OUTLINES[eye.set](eye.root, eye.file)
    if not (truth == CUP).any():
        return {"disc_dice": dice(mask >= RIM, truth >= RIM)}
    found, rim = agreement(mask, truth), measure(truth).rim_narrowest
    return found | {
        "vcdr_excess": found["vcdr_error"] - eye.vcdr_uncertainty,
        "rim_excess": abs(eye.rim_narrowest - rim) - eye.rim_uncertainty,
    }
