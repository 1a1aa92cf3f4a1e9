"""The figures by which the screening model is judged."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cdr.geometry import CUP, RIM, dice, measure
from classifiers.metrics import auc, bootstrap, interval, mean_with_interval
from pipeline.data.outlines import OUTLINES
from pipeline.data.public import hygd_sheet
from pipeline.memo import Memo
from pipeline.screening.evaluation import score_screening
from pipeline.screening.examiner import Examiner
from pipeline.screening.folder import full_mask
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.results import actions

AVERAGED = ("acrima", "hygd", "drishti", "refuge")


def examined(images: pd.DataFrame, examiner: Examiner, memo: Memo) -> pd.DataFrame:
    files, checksums = images["file"].tolist(), images["sha256"].tolist()
    rows = memo.rows("validating", examiner.key, examiner, files, checksums, prepare=examiner.load)
    found = pd.DataFrame([row.facts | {"mask": row.data} for row in rows])
    kept = images[["set", "root", "file", "label", "group", "sealed"]].reset_index(drop=True)
    return kept.join(found)


def diagnosis(found: pd.DataFrame, point: OperatingPoint) -> pd.DataFrame:
    found = found.assign(action=actions(found["score"].to_numpy(), point))
    rows = [{"set": name, **score_screening(one)} for name, one in found.groupby("set", sort=False)]
    judged = found[(found["status"] == "ok") & found["set"].isin(AVERAGED)]
    draws = [
        bootstrap(one["label"].to_numpy(), one["score"].to_numpy(), one["group"].to_numpy(), seed)[
            "auc"
        ]
        for seed, (_, one) in enumerate(judged.groupby("set"))
    ]
    low, high = interval(np.mean(draws, axis=0))
    mean = np.mean([row["auc"] for row in rows if row["set"] in AVERAGED])
    return pd.DataFrame(
        [*rows, {"set": "mean of four", "auc": mean, "auc_low": low, "auc_high": high}]
    )


def gradability(found: pd.DataFrame) -> pd.DataFrame:
    """The share called ungradable among HYGD's photographs of quality 4 and up."""
    hygd = found[found["set"] == "hygd"]
    quality = pd.read_csv(hygd_sheet(hygd["root"].iloc[0]), index_col="Image Name")["Quality Score"]
    good = hygd[[quality[file.name] >= 4 for file in hygd["file"]]]
    refused = pd.DataFrame({"ungradable": good["status"] != "ok"})
    return pd.DataFrame(
        [{"n_test": len(good), **mean_agreement(refused, good["group"].to_numpy())}]
    )


def voters(found: pd.DataFrame) -> pd.DataFrame:
    """The AUC of each choice of voters, to see that each one helps."""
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
    rows = []
    for name, one in found[found["set"].isin(OUTLINES)].groupby("set"):
        each = pd.DataFrame([_agreement(row) for row in one.itertuples()])
        rows.append(
            {"set": name, "n_test": len(one), **mean_agreement(each, one["group"].to_numpy())}
        )
    return pd.DataFrame(rows)


def agreement(mask: np.ndarray | None, truth: np.ndarray) -> dict[str, float]:
    """A missing outline scores a Dice of 0, and has no ratio."""
    if mask is None:
        return {"disc_dice": 0.0, "cup_dice": 0.0, "vcdr_error": np.nan}
    return {
        "disc_dice": dice(mask >= RIM, truth >= RIM),
        "cup_dice": dice(mask == CUP, truth == CUP),
        "vcdr_error": abs(measure(mask).vcdr - measure(truth).vcdr),
    }


def mean_agreement(each: pd.DataFrame, groups: np.ndarray) -> dict[str, float]:
    row: dict[str, float] = {}
    for name, values in each.items():
        known = values.notna().to_numpy()
        figures = mean_with_interval(values.to_numpy(float)[known], groups[known])
        row |= dict(zip((f"{name}", f"{name}_low", f"{name}_high"), figures, strict=True))
    return row


def _agreement(row: Any) -> dict[str, float]:
    truth = OUTLINES[row.set](row.root, row.file)
    if not row.mask:
        return agreement(None, truth)
    found = agreement(full_mask(row.mask, row.window, row.shape), truth)
    return found | {"within_uncertainty": found["vcdr_error"] <= row.vcdr_uncertainty}
