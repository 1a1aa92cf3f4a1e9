"""Training examples: the experts' outlines where they exist, model-labelled ones elsewhere."""

from typing import Any

import cv2
import numpy as np
import pandas as pd

from cdr.errors import MeasurementError
from cdr.locate import locate_disc
from cdr.window import Window
from features.disc.samples import CLOSE_UP_MARGIN, CLOSE_UP_SIZE, Example
from features.disc.segmentation import MASK_SIZE, locate, segment
from features.inference.runtime import Network
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.datasets.outlines import OUTLINES
from pipeline.images.reading import read_photo

TRUSTED = 0.93  # the least confidence of a model-labelled outline worth learning from


def examples(
    images: pd.DataFrame, segmenter: Network | None = None, locator: Network | None = None
) -> dict[str, list[Example]]:
    """Return each set's examples. Without a `locator`, the handcrafted method finds the disc."""

    def example(row: Any) -> Example | None:
        image = read_photo(row.file).pixels
        label = row.label if row.fair else None
        if row.set in OUTLINES:
            return Example.outlined(image, OUTLINES[row.set](row.root, row.file), label)
        try:
            assert segmenter is not None
            start = locate(image, locator).disc if locator else locate_disc(image)
            found = segment(image, start, segmenter)
            disc = found.disc
        except MeasurementError:
            return None
        if found.confidence < TRUSTED or not 0.6 < disc.width / start.width < 1.5:
            return None
        # The outline's maps, moved onto a close-up centred on the disc that they show.
        maps = cv2.convertScaleAbs(found.maps, alpha=255)
        close_up = found.window.within(disc.grown(CLOSE_UP_MARGIN), MASK_SIZE)
        return Example.of(
            image, disc, close_up.crop(maps, CLOSE_UP_SIZE), label=label,
            right_eye=_is_right_eye(row.eye, disc, image),
        )  # fmt: skip

    found: dict[str, list[Example]] = {name: [] for name in images["set"]}
    made = track(in_threads(example, images.itertuples()), "outlining", len(images))
    for name, one in zip(images["set"], made, strict=True):
        if one:
            found[name].append(one)
    return found


def _is_right_eye(named: str, disc: Window, image: np.ndarray) -> bool | None:
    """By its name, or else by a disc well to one side, which is the side of the nose."""
    offset = disc.x / image.shape[1] - 0.5
    if named:
        return named == "right"
    return bool(offset > 0) if abs(offset) > 0.15 and disc.width < image.shape[1] / 4 else None
