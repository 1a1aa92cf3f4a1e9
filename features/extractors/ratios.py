"""The extractors `cdr` and `cdr-learned`: one geometry, measured on two kinds of outline."""

from collections.abc import Callable
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from cdr.geometry import Measurements, measure
from features.disc.bundle import bundle_name
from features.disc.views import MIN_SIDE
from features.recipe import Extractor, Recipe, Vector

COLUMNS = tuple(field.name for field in fields(Measurements))


class Handcrafted(Extractor):
    """Ratios and rim widths from the ensemble paper's thresholds and ellipses."""

    version = 1
    columns = COLUMNS

    def min_side(self, recipe: Recipe) -> int:
        """Return the side at which the disc still fills the method's close-up."""
        return 640

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return the function that outlines and measures a photograph."""
        from cdr.method import segment

        return lambda image: _vector(segment(image).measurements)


class Learned(Extractor):
    """The same measurements, from the outlines of a bundle's segmenter."""

    version = 1
    columns = COLUMNS
    runs_networks = True

    def complete(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with its bundle named, so that a later default does not change it."""
        bundle = bundle_name(recipe.disc_weights)
        return Recipe(name=recipe.name, disc_weights=bundle, precision=recipe.precision)

    def identity(self, recipe: Recipe) -> str:
        """Return the key of the bundle's locator and segmenter."""
        return recipe.bundle.segmentation_key

    def min_side(self, recipe: Recipe) -> int:
        """Return the side at which the disc still fills the segmenter."""
        return MIN_SIDE

    def uses_bundle(self, recipe: Recipe) -> bool:
        """Tell that it always does."""
        return True

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return the function that outlines and measures a photograph."""
        find = recipe.bundle.disc_finder(recipe.precision)
        return lambda image: _vector(measure(find(image)[1].mask))


def _vector(measurements: Measurements) -> Vector:
    return Vector(np.array(astuple(measurements), np.float32))
