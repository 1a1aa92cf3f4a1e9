"""The page's web server. It listens on loopback, and answers the page alone."""

import json
import logging
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import flask
import msgspec
import pandas as pd
import waitress
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pipeline.core.errors import InputError
from pipeline.core.files import csv_text
from pipeline.core.templating import render
from pipeline.review.batches import Batch, Batches
from pipeline.review.reviews import label_sheet
from pipeline.screening.corrections import Correction
from pipeline.screening.journal import Entry, now
from pipeline.screening.pictures import Outlines
from pipeline.screening.screener import Screener
from pipeline.screening.visits import visits_table

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 200_000_000
MAX_JSON_BYTES = 100_000
LISTED = ["path", "status", "action", "probability", "verdict", "id"]
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

routes = flask.Blueprint("review", __name__)


def serve_page(screener: Screener, home: Path, earlier: Sequence[Path], port: int) -> None:
    app = create_app(screener, Batches(home, earlier))
    try:
        server: Any = waitress.create_server(
            app, host=HOST, port=port, max_request_body_size=MAX_UPLOAD_BYTES, threads=8
        )
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {error.strerror}. Try another --port."
        ) from error
    screener.predictor.load()
    log.info(f"Open http://{HOST}:{server.effective_port}/ in a browser. Ctrl-C stops the page.")
    server.run()


def create_app(screener: Screener, batches: Batches) -> flask.Flask:
    app = flask.Flask(__name__)
    # Checking the host's name stops a site that has pointed its own name at this machine.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=MAX_JSON_BYTES)
    app.extensions.update(screener=screener, batches=batches, token=secrets.token_urlsafe())
    app.register_blueprint(routes)
    return app


def _shared(name: str) -> Any:
    return flask.current_app.extensions[name]


@routes.before_app_request
def refuse_other_sites() -> None:
    request = flask.request
    foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    foreign |= request.origin not in (None, request.host_url.rstrip("/"))
    # Only the page itself can read the token, so only it can change anything.
    token = request.headers.get("X-Review-Token", "").encode()
    forged = request.method not in ("GET", "HEAD") and not secrets.compare_digest(
        token, _shared("token").encode()
    )
    if foreign or forged:
        flask.abort(403, "Only the review page may ask this. If it was restarted, reload the page.")


@routes.after_app_request
def add_headers(response: flask.Response) -> flask.Response:
    response.headers.update(HEADERS)
    return response


@routes.app_errorhandler(InputError)
@routes.app_errorhandler(OSError)
@routes.app_errorhandler(HTTPException)
def explain_error(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    return {"error": str(error)}, 400


@routes.get("/")
def page() -> str:
    opened = _shared("batches").opened
    return render(
        "review.html", token=_shared("token"), opened=opened[0] if opened else "",
        max_bytes=MAX_UPLOAD_BYTES,
    )  # fmt: skip


@routes.get("/style.css")
def style() -> ResponseReturnValue:
    return flask.Response(render("style.css"), mimetype="text/css")


@routes.get("/batches")
def list_batches() -> ResponseReturnValue:
    return _shared("batches").listing()


@routes.post("/batches")
def add_batch() -> ResponseReturnValue:
    batches, folder = _shared("batches"), _body().get("folder")
    return {"key": batches.open(Path(str(folder)).expanduser()) if folder else batches.create()}


@routes.post("/batches/<key>/files")
def upload(key: str) -> ResponseReturnValue:
    request = flask.request
    request.max_content_length = MAX_UPLOAD_BYTES
    batch = _batch(key, to_fill=True)
    return {"kept": batch.receive(request.args["name"], request.stream, _shared("screener"))}


@routes.post("/batches/<key>/finish")
def finish(key: str) -> ResponseReturnValue:
    _batch(key, to_fill=True).finish(_shared("screener"))
    return {}


@routes.get("/batches/<key>")
def worklist(key: str) -> ResponseReturnValue:
    batch = _batch(key)
    ranked = batch.results().sort_values("score", ascending=False, kind="stable")
    point = batch.folder.metadata().operating_point
    eyes = _records(ranked[LISTED].assign(row=ranked.index))
    return {"eyes": eyes, "threshold": point.threshold, "about": point.in_words()}


@routes.route("/batches/<key>/eyes/<int:row>", methods=["GET", "POST"])
def eye(key: str, row: int) -> ResponseReturnValue:
    batch = _batch(key)
    results = batch.results()
    if row >= len(results):
        flask.abort(404)
    if flask.request.method == "POST":
        changes = _body()
        # The folder may have been screened again since the page showed this row.
        if not results["id"][row] or changes.get("id") != results["id"][row]:
            raise InputError("This row no longer shows that photograph. Reload the page.")
        with batch.lock:
            batch.reviews.add(_entry(batch, changes))
        results = batch.results()
    patient = results["patient"][row]
    fellows = results[results["patient"] == patient] if patient else results.iloc[[row]]
    eyes = _records(fellows.assign(row=fellows.index))
    for one in eyes:
        drawn = batch.folder.pictures.outlines(one["id"])
        if drawn and (correction := batch.reviews.of(one["id"]).correction):
            drawn = correction.on(drawn.window)
        one["outlines"] = {"disc": drawn.disc, "cup": drawn.cup} if drawn else {}
    return {
        "eyes": eyes,
        "patient_action": visits_table(fellows)["action"].iloc[-1] if patient else "",
    }


@routes.get("/batches/<key>/pictures/<name>.<any(jpg, png):ending>")
def picture(key: str, name: str, ending: str) -> ResponseReturnValue:
    return flask.send_from_directory(_batch(key).folder.eyes, f"{name}.{ending}")


@routes.get("/batches/<key>/labels.csv")
def labels(key: str) -> ResponseReturnValue:
    sheet = csv_text(label_sheet(_batch(key).results()))
    headers = {"Content-Disposition": "attachment; filename=labels.csv"}
    return flask.Response(sheet.encode("utf-8-sig"), mimetype="text/csv", headers=headers)


def _entry(batch: Batch, changes: dict[str, Any]) -> Entry:
    fields = {"photograph": changes["id"][:16], "time": now(), "kind": "verdict", "format": 2}
    try:
        if "outlines" not in changes:
            return msgspec.convert(fields | {"verdict": changes["verdict"] or ""}, Entry)
        entry = msgspec.convert(fields | {"kind": "outlines"}, Entry)
        own = batch.folder.pictures.outlines(changes["id"])
        if not (own and changes["outlines"]):
            return entry
        drawn = msgspec.convert(changes["outlines"], Outlines)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error
    return replace(entry, correction=Correction.of(replace(own, disc=drawn.disc, cup=drawn.cup)))


def _batch(key: str, *, to_fill: bool = False) -> Batch:
    return _shared("batches").get(key, to_fill=to_fill) or flask.abort(404, "No such screening.")


def _body() -> dict[str, Any]:
    body = flask.request.get_json()
    return body if isinstance(body, dict) else flask.abort(400, "The body must be a JSON object.")


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records"))  # turns NaN into null
