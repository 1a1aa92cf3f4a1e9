"""`results.csv`: a row for each image, with its patient, its measurements and its action."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.images.inputs import Input
from pipeline.patients.model import Acquisition, id_key
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.predictor import RIM_HOURS, Prediction

COLUMNS = [
    "path", "status", "reason", "action", "probability", "vcdr", "vcdr_uncertainty", "disc_x",
    "disc_y", "eye", "hcdr", "area_ratio", "major_ratio", "rim_superior", "rim_inferior",
    "rim_nasal", "rim_temporal", "rim_left", "rim_right", "rim_narrowest", "rim_uncertainty",
    "disc_width", "disc_height", "patient", "vcdr_asymmetry", "score", "id", "visit",
    "recognised_by", "quality", "score_geometry", "score_appearance", "monochrome",
    "is_photograph", "name", "source", *RIM_HOURS,
]  # fmt: skip
# What a cell holds when nothing is known, which is also what 0.2.0's missing columns mean.
TEXTS = dict.fromkeys(
    ["path", "status", "reason", "action", "eye", "patient", "id", "visit", "recognised_by"], ""
) | {"name": "", "source": ""}
FLAGS = {"monochrome": False, "is_photograph": True}
UNPAIRED = "unpaired"
MONOCHROME = (
    "a grey or red-free photograph cannot clear an eye; take one in colour, or let a grader look"
)
# A shot is poor, and does not decide about its eye, if a good one has been taken too.
POOR_BELOW, GOOD_FROM = 0.25, 0.6


def results_table(
    inputs: Sequence[Input],
    predictions: Sequence[Prediction],
    acquisitions: Sequence[Acquisition],
) -> pd.DataFrame:
    """Return a row for each input, as yet without a probability or an action."""
    rows = [
        {
            **prediction.columns(),
            **vars(acquisition),
            "path": one.path,
            "name": one.name,
            "eye": acquisition.eye or prediction.eye,
            "source": str(one.source) if isinstance(one.source, Path) else "",
        }
        for one, prediction, acquisition in zip(inputs, predictions, acquisitions, strict=True)
    ]
    return typed(pd.DataFrame(rows, columns=COLUMNS))


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with all of `COLUMNS` in their types, and then the user's own as text."""
    own = own_columns(table)
    texts = TEXTS | dict.fromkeys(own, "")
    table = table.reindex(columns=[*COLUMNS, *own])
    table = table.astype(dict.fromkeys(texts | FLAGS, object)).fillna(texts | FLAGS)
    numbers = {column: float for column in COLUMNS if column not in texts}
    return table.astype(numbers | dict.fromkeys(FLAGS, bool))


def own_columns(results: pd.DataFrame) -> list[str]:
    """Return the columns that came from the user's table."""
    return [column for column in results if column not in (*COLUMNS, "verdict", "corrected")]


def decided(table: pd.DataFrame, point: OperatingPoint) -> pd.DataFrame:
    """Fill in each row's probability and action at `point`, and what its fellows bear on."""
    score = table["score"].to_numpy()
    action = point.actions(score)
    # Without colour, the score loses a fifth of the referrals. It may refer, but never clear.
    unsure = table["monochrome"].to_numpy() & (action == "routine")
    scored = ~np.isnan(score)
    table = table.assign(
        status=table["status"].mask(scored, "ok").mask(unsure, "ungradable"),
        reason=table["reason"].mask(scored, "").mask(unsure, MONOCHROME),
        action=np.where(unsure, "retake", action).astype(object),
        probability=np.where(unsure, np.nan, point.probability(score)),
    )
    return with_sides(with_patients(table))


def with_patients(table: pd.DataFrame) -> pd.DataFrame:
    """Spell each patient one way, and make each unpaired photograph a patient of its own."""
    alone = (table["patient"] == "") | (table["recognised_by"] == UNPAIRED)
    known = table["patient"][~alone]
    paths = table["path"][alone]
    repeat = paths.groupby(paths).cumcount()  # a camera's card holds new eyes under old names
    patient = pd.concat(
        [
            known.groupby(known.map(id_key)).transform("first"),
            paths.where(repeat == 0, paths + " (" + (repeat + 1).astype(str) + ")"),
        ]
    )
    return table.assign(patient=patient, recognised_by=table["recognised_by"].mask(alone, UNPAIRED))


def with_sides(table: pd.DataFrame) -> pd.DataFrame:
    """Fill in what depends on which eye it is. A right eye's nose is to the picture's right."""
    right, known = table["eye"] == "right", table["eye"] != ""
    visit = table.groupby(["patient", "visit"], sort=False).ngroup()
    usable = (table["status"] == "ok") & ~is_poor(table)
    weight = (table["quality"].fillna(1) + 0.01).where(usable, 0)

    def mean_ratio(eye: str) -> pd.Series:
        weights = weight.where(table["eye"] == eye, 0)
        total = (weights * table["vcdr"]).groupby(visit).transform("sum")
        return total / weights.groupby(visit).transform("sum")

    return table.assign(
        rim_nasal=table["rim_right"].where(right, table["rim_left"]).where(known),
        rim_temporal=table["rim_left"].where(right, table["rim_right"]).where(known),
        vcdr_asymmetry=(mean_ratio("left") - mean_ratio("right")).abs(),
    )


def is_poor(results: pd.DataFrame) -> pd.Series:
    """Tell which gradable shots are poor beside a good one of the same eye at the same visit."""
    quality = results["quality"].where(results["status"] == "ok")
    eye = [results[column] for column in ("patient", "visit", "eye")]
    best = quality.groupby(eye, sort=False).transform("max")
    return (quality < POOR_BELOW) & (best >= GOOD_FROM) & (results["eye"] != "")
