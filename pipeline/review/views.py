"""The parts of the page that the server draws: a visit, a printed sheet, and agreement."""

import datetime

from pipeline.core.errors import InputError
from pipeline.core.templating import render
from pipeline.review.agreement import agreements
from pipeline.review.rim import RimProfile
from pipeline.review.worklist import Worklist
from pipeline.screening.cases import Visit


def visit_view(worklist: Worklist, row: int, grader: str, *, blind: bool, place: str) -> str:
    """Return the visit that `row` belongs to, less all that a blind grader must not see yet."""
    columns = worklist.columns
    patient = columns["patient"][row]
    hidden = _hidden_rows(worklist, patient, grader) if blind else set()
    if not hidden:
        worklist.redecide({patient})
    first_rows: dict[str, int] = {}
    for one in worklist.rows[patient]:
        first_rows.setdefault(columns["visit"][one], one)
    return render(
        "visit.html", cases=worklist, patient=patient, first_rows=first_rows, hidden=hidden,
        visit=worklist.visit(patient, columns["visit"][row]), rim=RimProfile.of, place=place,
    )  # fmt: skip


def sheet_view(
    worklist: Worklist, row: int, grader: str, *, blind: bool, place: str, whole: bool, batch: str
) -> str:
    """Return the sheet for the photograph in `row` or, if `whole`, for all of its patient's."""
    patient = worklist.columns["patient"][row]
    if blind and _hidden_rows(worklist, patient, grader):
        raise InputError("A sheet shows the model's answers. Grade this patient's eyes first.")
    worklist.redecide({patient})
    if whole:
        visits = worklist.visits(patient)
    else:
        visits = [Visit(worklist.columns["visit"][row], None, [worklist.card(row)])]
    return render(
        "sheet.html", cases=worklist, patient=patient, visits=visits, whole=whole, place=place,
        batch=batch, today=datetime.date.today(),
    )  # fmt: skip


def agreement_view(worklist: Worklist) -> str:
    """Return the table of agreement."""
    return render("agreement.html", agreements=agreements(worklist))


def _hidden_rows(worklist: Worklist, patient: str, grader: str) -> set[int]:
    ids = {row: worklist.columns["id"][row] for row in worklist.rows[patient]}
    return {row for row, eye in ids.items() if eye and not worklist.verdicts(eye, grader)["mine"]}
