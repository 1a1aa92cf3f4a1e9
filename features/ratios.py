"""The extractors `cdr` and `cdr-learned`: one geometry, measured on two kinds of outline."""

from collections.abc import Callable
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from cdr.geometry import Measurements, measure
from features.disc import shipped
from features.recipe import Recipe, Vector, full_path

COLUMNS = tuple(field.name for field in fields(Measurements))


class Handcrafted:
    columns = COLUMNS

    def complete(self, recipe: Recipe) -> Recipe:
        return Recipe(name=recipe.name)

    def identity(self, recipe: Recipe) -> str:
        return "1"

    def enough(self, recipe: Recipe) -> int:
        return 640

    def uses_shipped_weights(self, recipe: Recipe) -> bool:
        return False

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        from cdr.method import segment

        return lambda image: _vector(segment(image).measurements)


class Learned:
    columns = COLUMNS

    def complete(self, recipe: Recipe) -> Recipe:
        folder = full_path(recipe.disc_weights)
        return Recipe(name=recipe.name, disc_weights=folder, precision=recipe.precision)

    def identity(self, recipe: Recipe) -> str:
        return shipped.finder_identity(recipe.disc_folder)

    def enough(self, recipe: Recipe) -> int:
        return shipped.ENOUGH

    def uses_shipped_weights(self, recipe: Recipe) -> bool:
        return True

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        find = shipped.disc_finder(recipe.disc_folder, recipe.precision)
        return lambda image: _vector(measure(find(image)[1].mask()))


def _vector(measurements: Measurements) -> Vector:
    return Vector(np.array(astuple(measurements), np.float32))
