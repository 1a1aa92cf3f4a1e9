"""The page's web server. It listens on loopback, and answers the page alone."""

import logging
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flask
import msgspec
import waitress
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pipeline.core.errors import GlaucomaError, InputError
from pipeline.core.templating import render
from pipeline.patients.model import PatientOptions
from pipeline.review import batch_routes, grading_routes
from pipeline.review.batches import Batches
from pipeline.review.context import MAX_UPLOAD_BYTES, send, shared
from pipeline.screening.settings import Settings

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
MAX_JSON_BYTES = 100_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

routes = flask.Blueprint("page", __name__)


def serve_page(
    settings: Settings, options: PatientOptions, home: Path, earlier: Sequence[Path], port: int
) -> None:
    """Serve the page until it is interrupted, and then bring every list up to date."""
    settings.screener()  # refuses bad options now, and not at the first drop
    batches = Batches(home, settings)
    opened = [batches.open(path) for path in earlier]
    app = create_app(batches, options, opened[0] if opened else "")
    try:
        server: Any = waitress.create_server(
            app, host=HOST, port=port, max_request_body_size=MAX_UPLOAD_BYTES, threads=8
        )
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {error.strerror}. Try another --port."
        ) from error
    if first := opened and batches.get(opened[0]):
        first.worklist()  # so a damaged folder is refused here, and a large one is ready
    log.info("Open http://%s:%s/ in a browser. Ctrl-C stops the page.", HOST, server.effective_port)
    try:
        server.run()
    finally:
        batches.close()


def create_app(batches: Batches, options: PatientOptions, opened: str = "") -> flask.Flask:
    """Return the application. The page starts with the batch whose key is `opened`."""
    app = flask.Flask(__name__, static_folder=None)
    # Checking the host's name stops a site that has pointed its own name at this machine.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=MAX_JSON_BYTES)
    app.extensions.update(
        batches=batches, options=options, opened=opened, token=secrets.token_urlsafe()
    )
    for blueprint in (routes, batch_routes.routes, grading_routes.routes):
        app.register_blueprint(blueprint)
    return app


@routes.before_app_request
def _refuse_other_sites() -> None:
    request = flask.request
    foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    foreign |= request.origin not in (None, request.host_url.rstrip("/"))
    # Only the page itself can read the token, so only it can change anything.
    token = request.headers.get("X-Review-Token", "").encode()
    forged = request.method not in ("GET", "HEAD") and not secrets.compare_digest(
        token, shared("token").encode()
    )
    if foreign or forged:
        flask.abort(403, "Only the review page may ask this. If it was restarted, reload the page.")


@routes.after_app_request
def _add_headers(response: flask.Response) -> flask.Response:
    response.headers.update(HEADERS)
    return response


@routes.app_errorhandler(GlaucomaError)
@routes.app_errorhandler(OSError)
@routes.app_errorhandler(msgspec.DecodeError)
@routes.app_errorhandler(HTTPException)
def _explain_error(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    return {"error": str(error)}, 400


@routes.get("/")
def _page() -> str:
    values = {name: shared(name) for name in ("token", "opened", "options")}
    return render("review.html", max_bytes=MAX_UPLOAD_BYTES, **values)


@routes.get("/style.css")
def _style() -> ResponseReturnValue:
    return flask.Response(render("style.css") + render("card.css"), mimetype="text/css")


@routes.get("/static/<name>")
def _static(name: str) -> ResponseReturnValue:
    return send(Path(__file__).parent / "static", name)
