"""Examining one photograph: find the disc, check that it can be judged, measure and score it."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.geometry import Measurements, measure
from classifiers.calibration import logit
from features.disc import appearance, shipped
from features.disc.finder import Outline, Place
from features.disc.quality import DARKEST, check_quality
from features.runtime import Precision
from features.storage import digest, file_digest
from pipeline.images.reading import Photo, Source, read_photo
from pipeline.memo import Row
from pipeline.screening import risk
from pipeline.screening.folder import ScreeningFolder

if TYPE_CHECKING:
    from pipeline.comparison.saved import SavedModel

VERSION = "1"
STRANGEST = 2.0
SURE_OF_EYE = 0.85
# The cup's edge lies between the outlines at these probabilities.
CUP_LEVELS = (0.1, 0.9)

_loading = threading.Lock()


@dataclass(frozen=True)
class Parts:
    find: Callable[[np.ndarray], tuple[Place, Outline]]
    describe: Callable[[np.ndarray], np.ndarray]
    risk: risk.Risk
    model: "SavedModel | None"


@dataclass(frozen=True, kw_only=True)
class Examiner:
    """Small enough to send to a worker, which loads the networks once. With `folder`, it also
    leaves each eye's pictures there."""

    weights: Path
    model: Path | None
    precision: Precision
    key: str
    folder: ScreeningFolder | None = None

    @classmethod
    def of(
        cls,
        weights: Path = shipped.FOLDER,
        model: Path | None = None,
        precision: Precision = "auto",
    ) -> "Examiner":
        weights, model = weights.absolute(), model and model.absolute()
        scorer = file_digest(model) if model else shipped.checksum(weights / risk.FILE_NAME)
        key = digest(VERSION, shipped.finder_identity(weights), scorer)
        return cls(weights=weights, model=model, precision=precision, key=key)

    def load(self) -> Parts:
        with _loading:
            return _parts(self.key, self.weights, self.model, self.precision)

    def __call__(self, source: Source) -> Row:
        parts, photo = self.load(), read_photo(source, enough=shipped.ENOUGH)
        facts: dict[str, Any] = {"status": "ok"}
        found, mask = None, b""
        try:
            place, found = parts.find(photo.pixels)
            facts |= _judge(parts, source, photo.pixels, found) | _position(photo, place, found)
            mask = cv2.imencode(".png", found.mask())[1].tobytes()
        except MeasurementError as error:
            facts, found = {"status": "ungradable", "reason": _reason(photo.pixels, error)}, None
        if self.folder:
            content = hashlib.sha256(np.ascontiguousarray(photo.pixels).data).hexdigest()
            facts["id"] = f"{content[:16]}-{shipped.finder_identity(self.weights)[:6]}"
            self.folder.save_eye(facts["id"], photo.pixels, found)
        return Row(facts, mask)


@cache
def _parts(_key: str, weights: Path, model: Path | None, precision: Precision) -> Parts:
    saved = None
    if model:
        from pipeline.comparison.saved import load_model

        saved = load_model(model)
    finder = shipped.disc_finder(weights, precision)
    return Parts(finder, appearance.describer(precision), risk.Risk.read(weights), saved)


def _judge(parts: Parts, source: Source, image: np.ndarray, found: Outline) -> dict[str, Any]:
    check_quality(image, found.disc)
    view = found.window.crop(image, appearance.SIZE, extend=True)
    deep = (parts.describe(view) + parts.describe(view[:, ::-1])) / 2
    if parts.risk.strangeness(deep) > STRANGEST:
        raise MeasurementError("it does not look like a fundus photograph")
    measured = measure(found.mask())
    votes = parts.risk.votes(risk.evidence(measured, deep))
    score = float(logit(parts.model.probability(source))) if parts.model else sum(votes.values())
    widest, narrowest = (measure(found.mask(level)) for level in CUP_LEVELS)
    facts = asdict(measured) | _uncertainty(widest, narrowest)
    return facts | {"score": score, "votes": votes}


def _uncertainty(widest: Measurements, narrowest: Measurements) -> dict[str, float]:
    return {
        "vcdr_uncertainty": abs(widest.vcdr - narrowest.vcdr) / 2,
        "rim_uncertainty": abs(widest.rim_narrowest - narrowest.rim_narrowest) / 2,
    }


def _position(photo: Photo, place: Place, found: Outline) -> dict[str, Any]:
    """In the pixels of the upright file, however small it was decoded."""
    zoom = photo.width / photo.pixels.shape[1], photo.height / photo.pixels.shape[0]
    disc, window = found.disc.scaled(*zoom), found.window.scaled(*zoom)
    right = 0.5 if place.right_eye is None else place.right_eye
    return {
        "disc_x": disc.x - 0.5,
        "disc_y": disc.y - 0.5,
        "disc_width": disc.width,
        "disc_height": disc.height,
        "eye": "right" if right > SURE_OF_EYE else "left" if right < 1 - SURE_OF_EYE else "",
        "window": list(asdict(window).values()),
        "shape": [photo.height, photo.width],
    }


def _reason(image: np.ndarray, error: MeasurementError) -> str:
    """In a dark photograph the disc is not found either, but darkness is what to mend."""
    return "too dark to judge" if np.percentile(image[::8, ::8], 99) < DARKEST else str(error)
