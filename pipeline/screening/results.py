"""The tables of a screening: a row for each image, and a row for each patient."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline.images.inputs import Input
from pipeline.images.pairing import patient_and_eye
from pipeline.screening.operating_point import OperatingPoint, in_words

COLUMNS = [
    "path", "status", "reason", "action", "probability", "vcdr", "vcdr_uncertainty", "disc_x",
    "disc_y", "eye", "hcdr", "area_ratio", "major_ratio", "rim_superior", "rim_inferior",
    "rim_nasal", "rim_temporal", "rim_left", "rim_right", "rim_narrowest", "rim_uncertainty",
    "disc_width", "disc_height", "patient", "vcdr_asymmetry", "score", "id",
]  # fmt: skip
TEXTS = ["path", "status", "reason", "action", "eye", "patient", "id"]


def results_table(
    inputs: Sequence[Input], findings: Sequence[dict[str, Any]], point: OperatingPoint
) -> pd.DataFrame:
    rows = []
    for one, facts in zip(inputs, findings, strict=True):
        patient, eye = (
            patient_and_eye(one.source, shown_as=Path(one.path))
            if isinstance(one.source, Path)
            else ("", "")
        )
        failed = {"status": "error", "reason": facts["error"]} if "error" in facts else {}
        named = {"path": one.path, "patient": patient, "eye": eye or facts.get("eye", "")}
        rows.append(facts | failed | named)
    table = pd.DataFrame(rows, columns=COLUMNS)
    table = table.astype({column: float for column in COLUMNS if column not in TEXTS})
    table[TEXTS] = table[TEXTS].astype(object).fillna("")
    score = table["score"].to_numpy()
    table["probability"] = point.calibration.probability(score, point.prevalence)
    table["action"] = actions(score, point)
    return with_sides(table)


def actions(score: np.ndarray, point: OperatingPoint) -> np.ndarray:
    # A missing score satisfies neither comparison, so nothing unjudged can become routine.
    verdicts = [score > point.threshold, score <= point.threshold]
    return np.select(verdicts, ["refer", "routine"], "retake")


def with_sides(table: pd.DataFrame) -> pd.DataFrame:
    """Fill in what depends on which eye it is. A right eye's nose is to the picture's right."""
    right, known = table["eye"] == "right", table["eye"] != ""
    paired = table[known & (table["patient"] != "")]
    ratios = paired.groupby(["patient", "eye"])["vcdr"].mean().unstack()
    ratios = ratios.reindex(columns=["left", "right"])
    return table.assign(
        rim_nasal=table["rim_right"].where(right, table["rim_left"]).where(known),
        rim_temporal=table["rim_left"].where(right, table["rim_right"]).where(known),
        vcdr_asymmetry=table["patient"].map((ratios["left"] - ratios["right"]).abs()).astype(float),
    )


def patients_table(results: pd.DataFrame) -> pd.DataFrame:
    """Refer if any image says so. Routine needs a judged image of each photographed eye."""
    known = results[results["patient"] != ""]
    failed = known["action"] == "retake"

    def any_image(where: pd.Series) -> pd.Series:
        return where.groupby(known["patient"]).any()

    complete = any_image(~failed)
    for eye in ("left", "right"):
        # A failed image of an unknown eye may be of either.
        wanting = any_image(failed & known["eye"].isin([eye, ""]))
        complete &= ~wanting | any_image(~failed & (known["eye"] == eye))
    referred = any_image(known["action"] == "refer")
    table = known.groupby("patient").agg(
        images=("path", "size"),
        highest_probability=("probability", "max"),
        vcdr_asymmetry=("vcdr_asymmetry", "max"),
    )
    table.insert(0, "action", np.select([referred, complete], ["refer", "routine"], "retake"))
    return table.reset_index()


def summary(results: pd.DataFrame, point: dict[str, float]) -> list[str]:
    actions, statuses = results["action"].value_counts(), results["status"].value_counts()
    return [
        f"{len(results)} image(s): {actions.get('refer', 0)} refer, {actions.get('routine', 0)} "
        f"routine, {actions.get('retake', 0)} retake ({statuses.get('ungradable', 0)} ungradable, "
        f"{statuses.get('error', 0)} error).",
        in_words(point),
    ]
