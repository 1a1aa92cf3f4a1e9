"""A user's own frozen network, from an ONNX or a Keras file."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from features.disc.bundle import LOCATOR, bundle_name
from features.disc.views import MIN_SIDE
from features.errors import ExtractorError
from features.extractors.preprocessing import preprocessor
from features.files import digest, file_digest
from features.inference.backend import openvino
from features.inference.runtime import Network, load_network
from features.recipe import Extractor, Recipe, Scaling, Vector

if TYPE_CHECKING:
    import keras

USUAL_SIZE = 224  # for a network that takes any
# What is subtracted from each channel's 0 to 255, and what that is divided by.
SCALINGS = {
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "unit": (0, 255),
    "symmetric": (127.5, 127.5),
    "none": (0, 1),
}


class Backbone(Extractor):
    """A network that takes one square RGB picture.

    Its first output, averaged over any places or tokens, is the feature vector.
    """

    runs_networks = True

    def __init__(self, scaling: Scaling) -> None:
        self.scaling = scaling

    def complete(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with defaults filled in. Nothing is known of how it bears rounding."""
        return Recipe(
            name=recipe.name,
            file=recipe.file and str(Path(recipe.file).resolve()),
            crop=recipe.crop or "none",
            equalise=bool(recipe.equalise),
            standardise=recipe.standardise,
            scaling=recipe.scaling or self.scaling,
            disc_weights=bundle_name(recipe.disc_weights) if recipe.crop == "disc" else None,
            precision="float32",
        )

    def identity(self, recipe: Recipe) -> str:
        """Return a key for the file's content, and for any disc locator."""
        if not (recipe.file and Path(recipe.file).is_file()):
            raise ExtractorError(f"The network {recipe.file or recipe.name} is missing.")
        locator = recipe.bundle.checksum(LOCATOR) if self.uses_bundle(recipe) else ""
        return digest(file_digest(Path(recipe.file)), locator)

    def min_side(self, recipe: Recipe) -> int:
        """Return a side that fills the usual networks, and the disc locator."""
        return max(512, MIN_SIDE)

    def uses_bundle(self, recipe: Recipe) -> bool:
        """Tell whether the disc is cropped, which a bundle's locator does."""
        return recipe.crop == "disc"

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return the function that prepares a photograph and runs the network on it."""
        path = Path(recipe.file or "")
        try:
            if path.suffix.lower() == ".onnx":
                network = _from_onnx(path)
            else:
                network = load_network(self.identity(recipe), lambda: _from_keras(path), "float32")
        except (RuntimeError, ValueError, TypeError, OSError) as error:
            cause = str(error).strip().splitlines()[-1]
            raise ExtractorError(f"{path} cannot be run as a network: {cause}") from error
        is_planar = network.shape[0] == 3
        prepare = preprocessor(recipe, network.shape[1])
        offset, divisor = np.array(SCALINGS[recipe.scaling or self.scaling])

        def extract(image: np.ndarray) -> Vector:
            pixels = (prepare(image).astype(np.float32) - offset) / divisor
            outputs = network(np.moveaxis(pixels, 2, 0) if is_planar else pixels)
            first = np.atleast_1d(next(iter(outputs.values())))
            first = np.moveaxis(first, 0, 2) if is_planar and first.ndim == 3 else first
            return Vector(first.reshape(-1, first.shape[-1]).mean(axis=0))

        return extract


def _from_onnx(path: Path) -> Network:
    model = openvino().Core().read_model(path)
    sides = [side.get_length() if side.is_static else None for side in model.input().partial_shape]
    model.reshape([1, *_picture_shape(sides[1:])])
    return Network(model, "float32")


def _from_keras(path: Path) -> "keras.Model":
    import keras

    loaded = keras.saving.load_model(path, compile=False, safe_mode=True)
    picture = keras.Input(_picture_shape(list(loaded.inputs[0].shape[1:])))
    return keras.Model(picture, {"features": keras.tree.flatten(loaded(picture))[0]})


def _picture_shape(sides: list[int | None]) -> list[int]:
    shape = [side or USUAL_SIZE for side in sides]
    if len(shape) != 3 or shape not in ([3, shape[1], shape[1]], [shape[1], shape[1], 3]):
        raise ValueError(f"its input is {sides}, and no square RGB picture")
    return shape
