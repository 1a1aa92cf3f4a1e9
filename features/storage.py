"""Writing files so that a crash never leaves half of one."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from features.errors import ExtractorError


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `target` only if the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # The ending stays, because libraries choose the format by it.
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def save_tensors(path: Path, tensors: dict[str, np.ndarray], version: int) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, {"format": str(version)}))


def load_tensors(path: Path, version: int) -> dict[str, np.ndarray]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            if (file.metadata() or {}).get("format") != str(version):
                raise ExtractorError(f"{path} was written by a newer release. Upgrade to read it.")
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
    except (OSError, safetensors.SafetensorError) as error:
        raise ExtractorError(f"The weights in {path} cannot be read: {error}.") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A short, stable name for anything that JSON can hold."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def cache_home() -> Path:
    """Where compiled networks are kept. Everything in it can be rebuilt."""
    return Path(os.environ.get("GLAUCOMA_CACHE") or platformdirs.user_cache_dir("glaucoma"))
