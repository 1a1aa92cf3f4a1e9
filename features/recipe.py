"""Everything that decides an extractor's numbers, and what an extractor must offer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from features.disc import shipped
from features.runtime import Precision

Crop = Literal["none", "disc"]
BestBy = Literal["validation_loss", "validation_auc"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """An extractor's settings. Whatever is None takes the extractor's own default."""

    name: str
    crop: Crop | None = None
    equalise: bool | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    grid: bool = False
    all_layers: bool = False
    seed: int = 0
    weights: str | None = None
    disc_weights: str | None = None
    precision: Precision = "auto"

    @property
    def disc_folder(self) -> Path:
        """Where the networks that find and outline the disc lie."""
        return Path(self.disc_weights) if self.disc_weights else shipped.FOLDER


@dataclass(frozen=True)
class Vector:
    """`softmax` is a trained network's own probability of glaucoma."""

    values: np.ndarray
    softmax: float | None = None


@dataclass(frozen=True)
class Labelled:
    """Images to train on, already prepared. They may lie on disk."""

    images: np.ndarray
    labels: np.ndarray


class Extractor(Protocol):
    """Describing one is cheap; only `load` imports or compiles anything."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The features' names, where they have any."""

    def complete(self, recipe: Recipe) -> Recipe:
        """`recipe` with defaults filled in, and what does not matter here left out."""

    def identity(self, recipe: Recipe) -> str:
        """Changes whenever the vectors would, training aside."""

    def enough(self, recipe: Recipe) -> int:
        """The shortest side of photograph that loses this extractor nothing."""

    def uses_shipped_weights(self, recipe: Recipe) -> bool:
        """Whether the disc networks, which were trained on the public sets, take part."""

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """A function of an RGB image. It raises `MeasurementError` rather than guess."""


def full_path(folder: str | None) -> str | None:
    """A recipe is stored, and sent to workers, so its folders must not depend on where it ran."""
    return str(Path(folder).resolve()) if folder else None
