"""What every neural extractor has in common: its settings, and running it frozen or trained."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from features.augmentation import Augmentation
from features.disc import shipped
from features.errors import ExtractorError
from features.preparation import preparer
from features.recipe import BestBy, Crop, Recipe, Vector, full_path
from features.runtime import runner
from features.storage import digest, file_digest
from features.stored import load_weights
from features.weights import Pretrained

if TYPE_CHECKING:
    import keras

GENTLE = Augmentation(degrees=20, zoom=0.12, shift=0.04, brightness=0.25, mirror=True)


@dataclass(frozen=True, kw_only=True)
class Deep:
    """A network and its defaults.

    `builder` is "module.function" under `features.networks`. The function takes the pretrained
    tensors and `size`, and returns a model with the outputs "features" and "logits".
    Fine-tuning leaves the pretrained layers up to `frozen_through` as they are.
    """

    builder: str
    size: int
    pretrained: Pretrained | None = None
    frozen_through: str | None = None
    must_train: bool = False
    epochs: int = 0
    patience: int = 3
    best_by: BestBy = "validation_loss"
    batch_size: int = 16
    learning_rate: float = 1e-4
    augmentation: Augmentation = GENTLE
    crop: Crop = "none"
    equalise: bool = False
    columns: tuple[str, ...] = ()

    def complete(self, recipe: Recipe) -> Recipe:
        epochs = self.epochs if recipe.epochs is None else recipe.epochs
        if not epochs and self.must_train and not self._was_given_weights(recipe):
            raise ExtractorError(f"{recipe.name} has random weights until trained: give --epochs.")
        crop = recipe.crop or self.crop
        frozen = Recipe(
            name=recipe.name,
            crop=crop,
            equalise=self.equalise if recipe.equalise is None else recipe.equalise,
            epochs=epochs,
            weights=full_path(recipe.weights),
            disc_weights=full_path(recipe.disc_weights) if crop == "disc" else None,
            precision=recipe.precision,
        )
        if not epochs:
            return frozen
        return replace(
            frozen,
            batch_size=recipe.batch_size or self.batch_size,
            learning_rate=recipe.learning_rate or self.learning_rate,
            grid=recipe.grid,
            all_layers=recipe.all_layers,
            seed=recipe.seed,
        )

    def identity(self, recipe: Recipe) -> str:
        crops, locator = recipe.crop == "disc", recipe.disc_folder / shipped.LOCATOR
        return digest(self._start(recipe), shipped.checksum(locator) if crops else "")

    def enough(self, recipe: Recipe) -> int:
        return shipped.ENOUGH if recipe.crop == "disc" else self.size

    def uses_shipped_weights(self, recipe: Recipe) -> bool:
        return recipe.crop == "disc"

    def starts_pretrained(self, recipe: Recipe) -> bool:
        return bool(self.pretrained and (self.pretrained.revision or recipe.weights))

    def build(self, recipe: Recipe, trained: Path | None = None) -> "keras.Model":
        module, _, function = self.builder.partition(".")
        weights = self.pretrained if self.starts_pretrained(recipe) else None
        tensors = weights.load(recipe.weights) if weights else {}
        construct = getattr(importlib.import_module(f"features.networks.{module}"), function)
        model = construct(tensors, self.size)
        return load_weights(model, trained) if trained else model

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        key = digest(self._start(recipe), trained and file_digest(trained))
        network = runner(key, lambda: self.build(recipe, trained), recipe.precision)
        prepare = preparer(recipe, self.size)

        def extract(image: np.ndarray) -> Vector:
            outputs = network(prepare(image))
            normal, glaucoma = outputs["logits"]
            softmax = float(0.5 + 0.5 * np.tanh((glaucoma - normal) / 2))
            return Vector(outputs["features"], softmax if trained else None)

        return extract

    def _start(self, recipe: Recipe) -> str:
        weights = self.pretrained if self.starts_pretrained(recipe) else None
        return digest(self.builder, self.size, weights and weights.identity(recipe.weights))

    def _was_given_weights(self, recipe: Recipe) -> bool:
        return bool(self.pretrained and not self.pretrained.revision and recipe.weights)
