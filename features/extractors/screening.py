"""The extractors `screening` and `appearance`: a bundle's score, and its deep features."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from features.disc.grading import Grade
from features.extractors.ratios import Learned
from features.recipe import Recipe, Vector


class Screening(Learned):
    """The screening score and the vertical ratio, of every eye whose disc can be outlined.

    Unlike `screen`, it passes no judgement on a photograph's quality.
    """

    version = 1
    columns: tuple[str, ...] = ("score", "vcdr")

    def identity(self, recipe: Recipe) -> str:
        """Return the key of the bundle's outlines and voters."""
        return recipe.bundle.score_key()

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return the function that grades a photograph."""
        bundle, precision = recipe.bundle, recipe.precision
        find, grade = bundle.disc_finder(precision), bundle.grader(precision)
        return lambda image: Vector(np.array(self._values(grade(image, *find(image))), np.float32))

    def _values(self, grade: Grade) -> np.ndarray:
        return np.array([sum(grade.votes.values()), grade.measurements.vcdr])


class Appearance(Screening):
    """The deep features of the bundle's appearance network."""

    columns = ()

    def _values(self, grade: Grade) -> np.ndarray:
        return grade.features
