"""Training examples: around the experts' disc where there is one, or a model-labelled one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdr.errors import MeasurementError
from cdr.window import Window
from features.disc.bundle import DiscFinder
from features.disc.samples import Example
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.datasets.outlines import OUTLINES
from pipeline.images.reading import read_photo

# Each set's examples, by its name.
Examples = Mapping[str, Sequence[Example]]


def examples_of(images: pd.DataFrame, find: DiscFinder) -> Examples:
    """Return an example of each photograph that has an outline, or whose disc `find` finds."""

    def example(row: Any) -> Example | None:
        image, label = read_photo(row.file).pixels, row.label if row.fair else None
        if row.set in OUTLINES:
            return Example.outlined(image, OUTLINES[row.set](row.root, row.file), label)
        try:
            disc = find(image)[1].disc
        except MeasurementError:
            return None
        return Example.of(image, disc, label, _is_right_eye(row.eye, disc, image))

    found: dict[str, list[Example]] = {name: [] for name in images["set"]}
    made = track(in_threads(example, images.itertuples()), "finding discs", len(images))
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
