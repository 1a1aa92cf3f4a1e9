"""Running one extractor, with its settings and trained weights, on photographs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cdr.errors import MeasurementError
from features.inference.precision import resolve
from features.recipe import Vector
from features.registry import extractor
from features.resources import load_once
from pipeline.images.reading import DecodedFile, ImageSource, read_photo
from pipeline.storage.identity import ExtractorIdentity
from pipeline.storage.image_cache import Job, Row


@dataclass(frozen=True)
class Extraction:
    """How one photograph's extraction went. With a `reason`, it gave no vector."""

    reason: str = ""
    softmax: float | None = None
    ms: float | None = None


@dataclass(frozen=True)
class ExtractorRunner:
    """An extractor that is small enough to send to a worker, which then loads it once."""

    identity: ExtractorIdentity
    trained: Path | None

    @classmethod
    def restore(cls, stored: ExtractorIdentity, homes: Sequence[Path]) -> "ExtractorRunner":
        """Return the extractor that made stored features, in their arithmetic where possible."""
        stored.check(homes)
        if extractor(stored.recipe.name).runs_networks:
            arithmetic = resolve(stored.arithmetic or stored.recipe.precision)
            stored = replace(stored, arithmetic=arithmetic)
        return cls(stored, stored.trained_weights(homes))

    @property
    def job(self) -> Job[Extraction]:
        """The runner as work for the image cache."""
        name, key = self.identity.recipe.name, self.identity.vectors_key
        return Job(name, key, Extraction, self, self.load)

    def load(self) -> Callable[[np.ndarray], Vector]:
        """Return the function from pixels to a vector."""
        recipe = replace(self.identity.recipe, precision=self.identity.arithmetic or "float32")
        return load_once(
            self.identity.vectors_key, lambda: extractor(recipe.name).load(recipe, self.trained)
        )

    def vector(self, source: ImageSource) -> Vector:
        """Read a photograph and return its vector, or raise `MeasurementError`."""
        recipe = self.identity.recipe
        photo = read_photo(source, min_side=extractor(recipe.name).min_side(recipe))
        return self.load()(photo.pixels)

    def __call__(self, source: ImageSource) -> Row[Extraction]:
        """Return a photograph's row for the image cache, with the vector as its data."""
        self.load()
        started = time.perf_counter() - (source.seconds if isinstance(source, DecodedFile) else 0)
        try:
            vector = self.vector(source)
        except MeasurementError as error:
            return Row(Extraction(reason=str(error)))
        outcome = Extraction(softmax=vector.softmax, ms=1000 * (time.perf_counter() - started))
        return Row(outcome, vector.values.astype("<f4").tobytes())


def vector_in(row: Row[Extraction]) -> np.ndarray:
    """Return the vector that a row of the image cache holds."""
    return np.frombuffer(row.data, "<f4")
