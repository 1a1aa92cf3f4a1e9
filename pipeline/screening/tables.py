"""Everything that a screening says about people, worked out from its rows of results."""

from dataclasses import dataclass

import pandas as pd

from pipeline.patients.recognition import how_recognised
from pipeline.screening.change import changes_table, flagged_eyes
from pipeline.screening.operating_point import Expectation
from pipeline.screening.results import UNPAIRED, own_columns
from pipeline.screening.visits import patients_table, visits_table

REFERRAL_COLUMNS = ["right_probability", "right_vcdr", "left_probability", "left_vcdr"]


@dataclass(frozen=True)
class Tables:
    """A screening by image, by visit, by patient, and by eye over time."""

    results: pd.DataFrame
    visits: pd.DataFrame
    patients: pd.DataFrame
    changes: pd.DataFrame

    @classmethod
    def of(cls, results: pd.DataFrame, vcdr_noise: float) -> "Tables":
        """Work the others out from `results`, which may hold graders' verdicts."""
        visits = visits_table(results)
        return cls(
            results, visits, patients_table(visits, results), changes_table(results, vcdr_noise)
        )

    def referrals(self) -> pd.DataFrame:
        """Return the patients to refer, highest risk first, with the table's own columns."""
        rows = self.patients[self.patients["action"] == "refer"]
        ranked = rows.sort_values("highest_probability", ascending=False, na_position="first")
        return ranked[[*self._list_columns, *REFERRAL_COLUMNS, "referred_photographs"]]

    def retakes(self) -> pd.DataFrame:
        """Return the patients to photograph again, with the table's own columns."""
        return self.patients.loc[self.patients["action"] == "retake", self._list_columns]

    def summary(self, expected: Expectation) -> list[str]:
        """Return the counts and the operating point, in words."""
        statuses, patients = self.results["status"].value_counts(), self.patients
        lines = [
            f"{len(self.results)} image(s): {_counts(self.results)} "
            f"({statuses.get('ungradable', 0)} ungradable, {statuses.get('error', 0)} error).",
            how_recognised(self.results["recognised_by"]),
            f"{len(patients)} patient(s), at their latest visit: {_counts(patients)}.",
        ]
        is_routine = patients["action"] == "routine"
        is_paired = patients["recognised_by"] != UNPAIRED
        if half := (is_routine & is_paired & (patients["not_photographed"] != "")).sum():
            lines[-1] += f" Of the routine ones, {half} had only one eye photographed."
        if len(self.changes):
            followed = (self.changes["change"] == "baseline").sum()
            lines.append(
                f"{followed} eye(s) have several visits. In {len(flagged_eyes(self.changes))}, the "
                "cup has changed by more than photographs of one eye usually differ."
            )
        return [*lines, expected.in_words()]

    @property
    def _list_columns(self) -> list[str]:
        return ["patient", "visit", "reason", *own_columns(self.results)]


def _counts(table: pd.DataFrame) -> str:
    counts = table["action"].value_counts()
    return ", ".join(
        f"{counts.get(action, 0)} {action}" for action in ("refer", "routine", "retake")
    )
