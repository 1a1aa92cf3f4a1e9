"""What the page's routes share: the request's batch, its grader and its body."""

from pathlib import Path
from typing import Any, TypeVar

import flask
import msgspec

from pipeline.review.batch import Batch

R = TypeVar("R")

MAX_UPLOAD_BYTES = 200_000_000
# Stated here, since Python would ask Windows' registry, where a script may be plain text.
MEDIA_TYPES = {
    ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".jpg": "image/jpeg",
    ".png": "image/png",
}  # fmt: skip


def shared(name: str) -> Any:
    """Return something that `create_app` was given."""
    return flask.current_app.extensions[name]


def batch_of(key: str) -> Batch:
    """Return the batch with this key."""
    return shared("batches").get(key) or flask.abort(404, "There is no such batch any more.")


def grader() -> str:
    """Return the name of the grader who asks."""
    return " ".join(flask.request.args.get("grader", "").split())


def is_blind() -> bool:
    """Tell whether that grader works blind."""
    return flask.request.args.get("blind") == "true"


def body(kind: type[R]) -> R:
    """Return the request's JSON as a dataclass."""
    return msgspec.json.decode(flask.request.get_data(), type=kind)


def send(folder: Path, name: str) -> flask.Response:
    """Send a script, a style sheet or a picture from `folder`, and nothing else."""
    media_type = MEDIA_TYPES.get(Path(name).suffix) or flask.abort(404)
    return flask.send_from_directory(folder, name, mimetype=media_type)
