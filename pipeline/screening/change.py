"""Each eye over time, and whether its cup has changed by more than photographs differ anyway."""

import numpy as np
import pandas as pd

from pipeline.screening.results import is_poor
from pipeline.screening.visits import in_time

MEASURED = [
    "probability", "vcdr", "rim_superior", "rim_inferior", "rim_nasal", "rim_temporal",
    "rim_narrowest",
]  # fmt: skip
COLUMNS = [
    "patient", "eye", "visit", "change", "vcdr_change", *MEASURED, "path", "id", "baseline_id",
    "aligned_picture",
]  # fmt: skip
FLAGS = ("larger cup", "smaller cup")
UNMATCHED = "discs do not match"


def changes_table(results: pd.DataFrame, noise: float) -> pd.DataFrame:
    """Return a row for each visit of each eye that was gradable at several.

    A visit's measurements are the mean of its good shots, and its picture is the best one's.
    `change` compares the vertical ratio with that of the eye's first visit, against `noise`.
    """
    dated = (results["status"] == "ok") & (results["eye"] != "") & (results["visit"] != "")
    if "verdict" in results:
        dated &= results["verdict"] != "ungradable"
    shots = results[dated & ~is_poor(results)].sort_values("quality", kind="stable")
    by_visit = shots.groupby(["patient", "eye", "visit"])
    table = by_visit[MEASURED].mean().join(by_visit[["path", "id"]].last()).reset_index()
    table = table[table.duplicated(["patient", "eye"], keep=False)]
    table = table.assign(order=in_time(table["visit"])).sort_values(["patient", "eye", "order"])

    baseline = table.groupby(["patient", "eye"])[["vcdr", "id"]].transform("first")
    is_first, difference = ~table.duplicated(["patient", "eye"]), table["vcdr"] - baseline["vcdr"]
    cases = [is_first, difference > noise, difference < -noise]
    return table.assign(
        change=np.select(cases, ["baseline", *FLAGS], "within noise"),
        vcdr_change=difference.mask(is_first),
        baseline_id=baseline["id"],
        aligned_picture="",
    )[COLUMNS].reset_index(drop=True)


def with_pictures(changes: pd.DataFrame, pictures: list[str]) -> pd.DataFrame:
    """Name each aligned picture. Discs that could not be aligned may be of two different eyes."""
    table = changes.assign(aligned_picture=pictures)
    return table.assign(change=table["change"].mask(table["aligned_picture"] == "", UNMATCHED))


def flagged_eyes(changes: pd.DataFrame) -> pd.DataFrame:
    """Return the latest row of each eye whose cup has changed beyond the noise."""
    latest = changes.drop_duplicates(["patient", "eye"], keep="last")
    return latest[latest["change"].isin(FLAGS)]
