"""A screening patient by patient: each one's decision, visits, cards and change over time."""

import os
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import pandas as pd

from features.disc.bundle import Bundle
from pipeline.patients.model import visit_order
from pipeline.screening.cards import Card
from pipeline.screening.change import UNMATCHED
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.pictures import Outlines
from pipeline.screening.results import is_poor, own_columns
from pipeline.screening.reviews import Reviews
from pipeline.screening.tables import Tables
from pipeline.screening.visits import in_time

R = TypeVar("R")
URGENCY = ("refer", "retake", "routine")
SIDE_ORDER = {"right": 0, "left": 1, "": 2}  # as the patient faces the grader


@dataclass(frozen=True)
class Decision:
    """A row of `visits.csv` or of `patients.csv`."""

    patient: str
    visit: str
    action: str
    model_action: str
    reason: str
    highest_probability: float
    vcdr_asymmetry: float


@dataclass(frozen=True)
class Change:
    """A row of `changes.csv`."""

    patient: str
    eye: str
    visit: str
    change: str
    vcdr: float
    vcdr_change: float
    id: str
    baseline_id: str


@dataclass(frozen=True)
class Visit:
    """A visit's cards. It has no decision if none of its files is a photograph."""

    name: str
    decision: Decision | None
    cards: list[Card]


class Cases:
    """The model's `results`, with the decisions in `tables`, which graders have had their say in.

    Attributes
    ----------
    rows : dict
        Each patient's rows: the latest visit first, and the right eye before the left.
    decisions : dict
        Each patient's decision.
    """

    def __init__(
        self, folder: ScreeningFolder, results: pd.DataFrame, reviews: Reviews, tables: Tables
    ) -> None:
        self.folder, self.reviews, self.metadata = folder, reviews, folder.metadata()
        self.vcdr_noise = Bundle.open(self.metadata.bundle).manifest.vcdr_noise
        with_poor = results.assign(poor=is_poor(results))
        self.columns = {str(name): column.tolist() for name, column in with_poor.items()}
        order = {"time": in_time(results["visit"]), "side": results["eye"].map(SIDE_ORDER)}
        ordered = pd.DataFrame(order).sort_values(list(order), ascending=[False, True])
        self.rows: dict[str, list[int]] = defaultdict(list)
        self._rows_of_photograph: dict[str, list[int]] = defaultdict(list)
        for row in ordered.index.tolist():
            self.rows[self.columns["patient"][row]].append(row)
            self._rows_of_photograph[reviews.key(self.columns["id"][row])].append(row)
        self._rows_of_photograph.pop("", None)
        self._searched = ["path", "visit", *own_columns(results)]
        self._shared_folder = _shared_folder(list(self.rows))
        self.decisions: dict[str, Decision] = {}
        self._visits: dict[tuple[str, str], Decision] = {}
        self._changes: dict[tuple[str, str], list[Change]] = {}
        self.decide(tables)

    def decide(self, tables: Tables) -> None:
        """Take the decisions about the patients in `tables`, who may be only a few."""
        self.decisions |= {one.patient: one for one in _records(tables.patients, Decision)}
        self._visits |= {(one.patient, one.visit): one for one in _records(tables.visits, Decision)}
        changes = defaultdict(list)
        for one in _records(tables.changes, Change):
            changes[one.patient, one.eye].append(one)
        self._changes |= changes

    @property
    def model(self) -> str:
        """The model's name."""
        model, bundle = self.metadata.model, self.metadata.bundle
        if model == "built-in":
            return f"the built-in model {bundle}"
        return f"the model {model}" + ("" if model == bundle else f", with outlines by {bundle}")

    def short_name(self, patient: str) -> str:
        """Return a patient's name without the folders that all patients' names start with."""
        return patient.removeprefix(self._shared_folder)

    def searchable(self, patient: str) -> str:
        """Return what a search finds a patient by: name, files, visits and the table's cells."""
        cells = (self.columns[name][row] for row in self.rows[patient] for name in self._searched)
        return " ".join(dict.fromkeys([patient, *cells]))

    def rows_of_photograph(self, eye: str) -> list[int]:
        """Return the rows that hold the photograph with this `id`."""
        return self._rows_of_photograph.get(self.reviews.key(eye), [])

    def card(self, row: int) -> Card:
        """Return a row's card."""
        result = {name: column[row] for name, column in self.columns.items()}
        eye, threshold = result["id"], self.metadata.operating_point.threshold
        review, outlines = self.reviews.of(eye), self.own_outlines(eye)
        if outlines and (correction := review.correction):
            outlines = correction.on(outlines.window)
        twins = [self.columns["path"][one] for one in self.rows_of_photograph(eye) if one != row]
        return Card(row, result, review, outlines, threshold, twins)

    def own_outlines(self, eye: str) -> Outlines | None:
        """Return the model's outlines of a photograph."""
        return self.folder.pictures.outlines(eye)

    def visits(self, patient: str) -> list[Visit]:
        """Return a patient's visits, the latest first."""
        names = {self.columns["visit"][row] for row in self.rows[patient]}
        return [self.visit(patient, name) for name in sorted(names, key=visit_order, reverse=True)]

    def visit(self, patient: str, name: str) -> Visit:
        """Return one visit."""
        rows = [row for row in self.rows[patient] if self.columns["visit"][row] == name]
        return Visit(name, self._visits.get((patient, name)), list(map(self.card, rows)))

    def decided_by(self, decision: Decision) -> str:
        """Say whose opinion a decision is."""
        rows = (
            r for r in self.rows[decision.patient] if self.columns["visit"][r] == decision.visit
        )
        eyes = filter(None, (self.columns["id"][row] for row in rows))
        graded = [bool(self.reviews.of(eye).verdict) for eye in eyes]
        if not any(graded):
            return "the model alone"
        return "graders" if all(graded) else "graders, and the model where they gave no verdict"

    def changes(self, patient: str, eye: str) -> list[Change]:
        """Return an eye's visits from first to last, if it was gradable at several."""
        return [
            one if self.aligned_picture(one) else replace(one, change=UNMATCHED)
            for one in self._changes.get((patient, eye), [])
        ]

    def aligned_picture(self, change: Change) -> str:
        """Return the file of a visit's disc as it lies on the first visit's, or ""."""
        return self.folder.pictures.aligned_already(change.id, change.baseline_id)


def _records(table: pd.DataFrame, kind: type[R]) -> list[R]:
    columns = (table[field.name].tolist() for field in fields(kind))  # type: ignore[arg-type]
    return [kind(*cells) for cells in zip(*columns, strict=True)]


def _shared_folder(names: list[str]) -> str:
    start = os.path.commonprefix(names)  # noqa: RUF071 (names, which need not be paths)
    return start[: max(start.rfind("/"), start.rfind("\\")) + 1]
