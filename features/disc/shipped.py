"""The disc networks as a pair, from the package or from a folder that `retrain` wrote."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from cdr.errors import MeasurementError
from features.disc.finder import NO_DISC, Network, Outline, Place, disc_network, locate, outline
from features.disc.views import LOCATOR_SIZE, SEGMENTER_SIZE
from features.errors import ExtractorError
from features.runtime import Precision
from features.storage import digest, file_digest

FOLDER = Path(__file__).parent.parent / "trained"
LOCATOR, SEGMENTER = "locator.safetensors", "segmenter.safetensors"
# A disc is at least a ninth of the field, so at this side its crop fills the largest network.
ENOUGH = 1200
LOCATOR_LEEWAY = 1.15
LEAST_PLACE_CONFIDENCE, LEAST_OUTLINE_CONFIDENCE = 0.5, 0.86


@cache
def checksum(path: Path) -> str:
    if not path.is_file():
        raise ExtractorError(f"The network {path} is missing. Install again, or run `retrain`.")
    return file_digest(path)


def finder_identity(folder: Path = FOLDER) -> str:
    return digest("1", checksum(folder / LOCATOR), checksum(folder / SEGMENTER))


def locator(folder: Path = FOLDER, precision: Precision = "auto") -> Network:
    checksum(folder / LOCATOR)
    return disc_network(folder / LOCATOR, LOCATOR_SIZE, precision)


def disc_finder(
    folder: Path = FOLDER, precision: Precision = "auto"
) -> Callable[[np.ndarray], tuple[Place, Outline]]:
    finder_identity(folder)
    coarse = locator(folder, precision)
    segmenter = disc_network(folder / SEGMENTER, SEGMENTER_SIZE, precision)

    def find(image: np.ndarray) -> tuple[Place, Outline]:
        place = locate(image, coarse)
        if place.confidence < LEAST_PLACE_CONFIDENCE:
            raise MeasurementError(NO_DISC)
        found = outline(image, place.disc, segmenter, LOCATOR_LEEWAY)
        if found.confidence < LEAST_OUTLINE_CONFIDENCE:
            raise MeasurementError("the edge of the disc cannot be made out")
        return place, found

    return find
