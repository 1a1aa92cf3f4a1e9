"""The routes that show a batch's patients and take the graders' verdicts and outlines."""

from dataclasses import dataclass, replace
from typing import Any

import flask
from flask.typing import ResponseReturnValue

from pipeline.core.errors import InputError
from pipeline.patients.model import id_key
from pipeline.review import views
from pipeline.review.context import batch_of, body, grader, is_blind, send, shared
from pipeline.review.originals import as_jpeg, original
from pipeline.review.worklist import Worklist
from pipeline.screening.corrections import Correction
from pipeline.screening.journal import Entry, Verdict, now
from pipeline.screening.pictures import Polygon

SCREENED_AGAIN = "This folder has been screened again."

routes = flask.Blueprint("grading", __name__, url_prefix="/batches/<key>")


@dataclass(frozen=True)
class _Said:
    verdict: Verdict


@dataclass(frozen=True)
class _Drawn:
    """Without points, it takes a correction back."""

    disc: Polygon | None = None
    cup: Polygon | None = None


@routes.get("/patients")
def _patients(key: str) -> ResponseReturnValue:
    """All patients or, given `since`, those whom the journal has had news of."""
    batch, since = batch_of(key), flask.request.args.get("since", type=int)
    worklist = batch.worklist() if since is None else _as_shown(key)
    count, is_stale = worklist.reviews.count, worklist.reviews.are_lists_stale
    patients = set(worklist.rows) if since is None else worklist.changed_since(since)
    if since is None and is_stale:
        batch.write_lists_soon()
    return {
        "patients": worklist.listed(patients, grader()),
        "version": worklist.version,
        "count": count,
        "areListsStale": is_stale,
        "listsError": batch.lists_error if is_stale else "",
        "about": f"Screened with {worklist.model}. {worklist.metadata.operating_point.in_words()}",
    }


@routes.get("/rows/<int:row>/<any(visit, eye, patient):view>")
def _view(key: str, row: int, view: str) -> ResponseReturnValue:
    worklist = _as_shown(key)
    if row >= len(worklist.results):
        flask.abort(404)
    how: dict[str, Any] = {"blind": is_blind(), "place": f"/batches/{key}/pictures/"}
    if view == "visit":
        return {"html": views.visit_view(worklist, row, grader(), **how)}
    how |= {"whole": view == "patient", "batch": shared("batches").name(batch_of(key))}
    return {"html": views.sheet_view(worklist, row, grader(), **how)}


@routes.get("/agreement")
def _agreement(key: str) -> ResponseReturnValue:
    return {"html": views.agreement_view(batch_of(key).worklist())}


@routes.post("/photographs/<eye>/verdict")
def _grade(key: str, eye: str) -> ResponseReturnValue:
    worklist, entry = _new_entry(key, eye)
    # A grader's first verdict shows the model's answer, so no later one is blind.
    graders = {id_key(earlier.grader) for earlier in worklist.reviews.of(eye).history}
    blind = is_blind() and id_key(entry.grader) not in graders
    worklist.reviews.add(replace(entry, verdict=body(_Said).verdict, blind=blind))
    batch_of(key).write_lists_soon()
    return worklist.verdicts(eye, grader())


@routes.post("/photographs/<eye>/outlines")
def _correct(key: str, eye: str) -> ResponseReturnValue:
    (worklist, entry), drawn, correction = _new_entry(key, eye), body(_Drawn), None
    if not (own := worklist.own_outlines(eye)):
        raise InputError("This photograph has no outlines to correct.")
    if drawn.disc or drawn.cup:
        correction = Correction.of(replace(own, disc=drawn.disc or [], cup=drawn.cup or []))
    before = worklist.reviews.of(eye).correction
    worklist.reviews.add(replace(entry, kind="outlines", correction=correction))
    batch_of(key).write_lists_soon()
    previous = before and before.on(own.window)
    return {"previous": {"disc": previous.disc, "cup": previous.cup} if previous else {}}


@routes.get("/photographs/<eye>/original")
def _original(key: str, eye: str) -> ResponseReturnValue:
    batch = batch_of(key)
    worklist = batch.worklist()
    files = (
        original(worklist, row, batch.uploads.root) for row in worklist.rows_of_photograph(eye)
    )
    file = next(filter(None, files), None) or flask.abort(404, "The file has moved or changed.")
    return flask.Response(as_jpeg(file), mimetype="image/jpeg")


@routes.get("/pictures/<name>.<any(jpg, png):ending>")
def _picture(key: str, name: str, ending: str) -> ResponseReturnValue:
    return send(batch_of(key).folder.eyes, f"{name}.{ending}")


def _as_shown(key: str) -> Worklist:
    """A row's number means something only in the results that the page has listed."""
    worklist = batch_of(key).worklist()
    if flask.request.args.get("version") != worklist.version:
        flask.abort(409, SCREENED_AGAIN)
    return worklist


def _new_entry(key: str, eye: str) -> tuple[Worklist, Entry]:
    """An entry names its photograph by content, so it cannot land on another."""
    worklist = batch_of(key).worklist()
    if not any(worklist.columns["id"][row] == eye for row in worklist.rows_of_photograph(eye)):
        flask.abort(409, SCREENED_AGAIN)
    if not grader():
        raise InputError("Type your name at the top of the page first.")
    return worklist, Entry(photograph=eye[:16], kind="verdict", grader=grader(), time=now())
