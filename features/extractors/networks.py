"""What every neural extractor has in common: its settings, and running it frozen or trained."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from features.disc.bundle import LOCATOR, bundle_name
from features.disc.views import MIN_SIDE
from features.errors import ExtractorError
from features.extractors.calibration_views import calibration_views
from features.extractors.preprocessing import preprocessor, toner
from features.extractors.start import Start, weights_in
from features.files import changed_fields, digest, file_digest
from features.inference.runtime import load_int8, load_network
from features.networks.pretrained import Pretrained
from features.networks.serialization import load_weights
from features.recipe import Crop, Extractor, Recipe, Vector
from features.training.augmentation import Augmentation
from features.training.settings import BestBy, FineTuning

if TYPE_CHECKING:
    import keras

GENTLE = Augmentation(degrees=20, zoom=0.12, shift=0.04, brightness=0.25, mirror=True)
PREPARATION = ("crop", "equalise", "standardise", "weights")
GOING_ON_RATE = 0.1  # of the rate of pretraining


@dataclass(frozen=True, kw_only=True)
class Deep(Extractor):
    """A neural extractor: a network and its default settings.

    Parameters
    ----------
    builder : str
        "module.function" under `features.networks`. The function takes the pretrained tensors and
        `size`, and returns a model with the outputs "features" and "logits". Users' stored keys
        include this string.
    size : int
        The side of the network's input.
    stride : int, optional
        The pixels between two cells of the last convolution. By default they fill the picture.
    first_size : int, optional
        The side at which progressive training starts, if the builder takes None for any size.
    version : int, default=1
        Raise it when a change to the network's code changes its outputs.
    pretrained : Pretrained, optional
        The public weights to start from.
    frozen_through : str, optional
        Fine-tuning leaves the pretrained layers up to this one as they are.
    must_train : bool, default=False
        Whether the network has random weights until it is trained.
    epochs, batch_size, learning_rate, crop, equalise
        The defaults of those settings of a `Recipe`.
    patience : int, default=3
        Training stops after this many epochs without a gain.
    best_by : {"validation_loss", "validation_auc"}
        The metric that chooses the epoch to keep.
    augmentation : Augmentation
        The random changes to training images.
    convolutional : bool, default=True
        Whether Grad-CAM can explain it, and int8 can run it.

    Examples
    --------
    >>> small = Deep(builder="attention_cnn.attention_cnn", size=192, must_train=True, epochs=10)
    >>> small.complete(Recipe(name="small")).epochs
    10
    """

    builder: str
    size: int
    stride: int | None = None
    first_size: int | None = None
    version: int = 1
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
    convolutional: bool = True

    runs_networks = True

    def complete(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with defaults filled in. A frozen network keeps no training settings."""
        if recipe.start:
            recipe = _going_on(recipe)
        epochs = self.epochs if recipe.epochs is None else recipe.epochs
        if not (epochs or recipe.start) and self.must_train and not self._was_given_weights(recipe):
            raise ExtractorError(f"{recipe.name} has random weights until trained: give --epochs.")
        crop = recipe.crop or self.crop
        frozen = Recipe(
            name=recipe.name,
            crop=crop,
            equalise=self.equalise if recipe.equalise is None else recipe.equalise,
            standardise=recipe.standardise,
            epochs=epochs,
            # A recipe is stored, and sent to workers, so it must not depend on where it ran.
            weights=str(Path(recipe.weights).resolve()) if recipe.weights else None,
            disc_weights=bundle_name(recipe.disc_weights) if crop == "disc" else None,
            start=recipe.start,
            precision=recipe.precision,
            int8=recipe.int8 and self.convolutional,
        )
        if not epochs:
            return frozen
        return replace(
            frozen,
            batch_size=recipe.batch_size or self.batch_size,
            learning_rate=recipe.learning_rate or self.learning_rate,
            grid=recipe.grid,
            all_layers=recipe.all_layers,
            progressive=recipe.progressive and bool(self.first_size),
            seed=recipe.seed,
        )

    def fine_tuning(self, recipe: Recipe) -> FineTuning:
        """Return the settings with which a completed recipe trains."""
        pretrained = self.starts_pretrained(recipe)
        return FineTuning(
            epochs=recipe.epochs or self.epochs,
            batch_size=recipe.batch_size or self.batch_size,
            learning_rate=recipe.learning_rate or self.learning_rate,
            grid=recipe.grid,
            patience=self.patience,
            best_by=self.best_by,
            augmentation=self.augmentation,
            pretrained=pretrained,
            frozen_through=self.frozen_through if pretrained and not recipe.all_layers else None,
            allow_bfloat16=recipe.precision != "float32",
            seed=recipe.seed,
            first_size=self.first_size if recipe.progressive else None,
        )

    def identity(self, recipe: Recipe) -> str:
        """Return a key for the architecture, the pretrained weights and any disc locator."""
        locator = recipe.bundle.checksum(LOCATOR) if self.uses_bundle(recipe) else ""
        return digest(self._start(recipe), locator)

    def min_side(self, recipe: Recipe) -> int:
        """Return the side at which the photograph, or its disc, still fills the network."""
        return MIN_SIDE if self.uses_bundle(recipe) else self.size

    def uses_bundle(self, recipe: Recipe) -> bool:
        """Tell whether the disc is cropped, which a bundle's locator does."""
        return recipe.crop == "disc"

    def starts_pretrained(self, recipe: Recipe) -> bool:
        """Tell whether there are weights to start from, on the hub or in the user's folder."""
        return bool(self.pretrained and (self.pretrained.revision or recipe.weights))

    def build(
        self, recipe: Recipe, trained: Path | None = None, *, any_size: bool = False
    ) -> "keras.Model":
        """Return the Keras model, with its pretrained weights and then any `trained` ones."""
        module, _, function = self.builder.partition(".")
        weights = self.pretrained if self.starts_pretrained(recipe) else None
        tensors = weights.load(recipe.weights) if weights else {}
        construct = getattr(importlib.import_module(f"features.networks.{module}"), function)
        model = construct(tensors, None if any_size else self.size)
        if recipe.start:
            load_weights(model, weights_in(recipe.start))
        return load_weights(model, trained) if trained else model

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return the function that prepares a photograph and runs the network on it."""
        key = digest(self.version, self._start(recipe), trained and file_digest(trained))
        build = partial(self.build, recipe, trained)
        if recipe.int8:
            pictures = map(toner(recipe), calibration_views(self.size))
            key = digest(key, "int8", recipe.equalise, recipe.standardise)
            network = load_int8(key, build, pictures, recipe.precision)
        else:
            network = load_network(key, build, recipe.precision)
        prepare = preprocessor(recipe, self.size)

        def extract(image: np.ndarray) -> Vector:
            outputs = network(prepare(image))
            normal, glaucoma = outputs["logits"]
            return Vector(outputs["features"], float(expit(glaucoma - normal)) if trained else None)

        return extract

    def _start(self, recipe: Recipe) -> str:
        weights = self.pretrained if self.starts_pretrained(recipe) else None
        key = digest(self.builder, self.size, weights and weights.identity(recipe.weights))
        return digest(key, file_digest(weights_in(recipe.start))) if recipe.start else key

    def _was_given_weights(self, recipe: Recipe) -> bool:
        return bool(self.pretrained and not self.pretrained.revision and recipe.weights)


def _going_on(recipe: Recipe) -> Recipe:
    """A pretrained network must see its photographs as it learned them, and not forget them."""
    folder = Path(recipe.start or "").expanduser().resolve()
    earlier = Start.read(folder).recipe
    if earlier.name != recipe.name:  # it is meant for an extractor beside this one
        return replace(recipe, start=None)
    settled = {name: getattr(earlier, name) for name in PREPARATION}
    if clashes := [k for k, v in changed_fields(recipe).items() if settled.get(k, v) != v]:
        raise ExtractorError(f"{folder} was pretrained with another --{clashes[0]}. Leave it out.")
    rate = recipe.learning_rate or GOING_ON_RATE * (earlier.learning_rate or 0)
    return replace(recipe, **settled, start=str(folder), learning_rate=rate)
