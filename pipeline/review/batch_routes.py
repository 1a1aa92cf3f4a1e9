"""The routes that make, fill, name, export and delete batches."""

import io
from dataclasses import dataclass
from pathlib import Path

import flask
from flask.typing import ResponseReturnValue

from pipeline.core.files import csv_text
from pipeline.patients.model import PatientOptions
from pipeline.review.context import MAX_UPLOAD_BYTES, batch_of, body, shared
from pipeline.review.exports import history_sheet, label_sheet, masks_archive

SHEETS = {"labels.csv": label_sheet, "verdicts.csv": history_sheet}
LISTS = ("referrals.xlsx", "retakes.xlsx", "patients.csv")

routes = flask.Blueprint("batches", __name__, url_prefix="/batches")


@dataclass(frozen=True)
class _Named:
    name: str = ""
    folder: str = ""


@routes.get("")
def _list() -> ResponseReturnValue:
    return shared("batches").listing()


@routes.post("")
def _add() -> ResponseReturnValue:
    batches, asked = shared("batches"), body(_Named)
    if asked.folder:
        # "Copy as path" on Windows adds the quotes.
        return {"key": batches.open(Path(asked.folder.strip().strip('"')).expanduser())}
    return {"key": batches.create(asked.name)}


@routes.get("/<key>")
def _describe(key: str) -> ResponseReturnValue:
    batch = batch_of(key)
    table = batch.uploads.table("waiting")
    return {
        "key": key,
        "name": shared("batches").name(batch),
        "folder": str(batch.folder.path),
        "isOwn": batch.is_own,
        "isScreened": batch.folder.is_screened,
        "waiting": len(batch.uploads.waiting()),
        "waitingTable": table.name if table else "",
    }


@routes.post("/<key>/name")
def _rename(key: str) -> ResponseReturnValue:
    batch_of(key)
    shared("batches").rename(key, body(_Named).name)
    return {}


@routes.post("/<key>/delete")
def _delete(key: str) -> ResponseReturnValue:
    batch_of(key)
    shared("batches").delete(key)
    return {}


@routes.post("/<key>/<any(files, table):kind>")
def _upload(key: str, kind: str) -> ResponseReturnValue:
    request, batch = flask.request, batch_of(key)
    request.max_content_length = MAX_UPLOAD_BYTES
    if kind == "table":
        batch.uploads.receive_table(request.args["name"], request.stream)
        return {"kept": True}
    return {"kept": batch.receive(request.args["name"], request.stream)}


@routes.post("/<key>/finish")
def _finish(key: str) -> ResponseReturnValue:
    return {"notes": batch_of(key).finish(body(PatientOptions))}


@routes.post("/<key>/discard")
def _discard(key: str) -> ResponseReturnValue:
    batch_of(key).discard()
    return {}


@routes.post("/<key>/lists")
def _write_lists(key: str) -> ResponseReturnValue:
    batch_of(key).write_lists()
    return {}


@routes.get("/<key>/exports/<name>")
def _export(key: str, name: str) -> ResponseReturnValue:
    batch = batch_of(key)
    worklist = batch.worklist()
    if name in SHEETS:
        content = csv_text(SHEETS[name](worklist)).encode("utf-8-sig", "backslashreplace")
    elif name == "masks.zip":
        content = masks_archive(worklist)
    elif name in LISTS:
        if worklist.reviews.are_lists_stale or not (batch.folder.path / LISTS[0]).exists():
            batch.write_lists()
        content = (batch.folder.path / name).read_bytes()
    else:
        flask.abort(404)
    return flask.send_file(io.BytesIO(content), "application/octet-stream", True, name)
