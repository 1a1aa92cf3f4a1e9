"""The extractor `screening`: what a bundle makes of each eye, as a baseline or as two features."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from cdr.geometry import measure
from features.disc.risk import evidence
from features.extractors.ratios import Learned
from features.recipe import Recipe, Vector


class Screening(Learned):
    """The screening score and the vertical ratio, of every eye whose disc can be outlined.

    Unlike `screen`, it passes no judgement on a photograph's quality.
    """

    version = 1
    columns = ("score", "vcdr")

    def identity(self, recipe: Recipe) -> str:
        """Return the key of the bundle's outlines and voters."""
        return recipe.bundle.score_key()

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return the function that scores a photograph."""
        bundle, precision = recipe.bundle, recipe.precision
        find, appearance = bundle.disc_finder(precision), bundle.appearance(precision)
        risk = bundle.risk()

        def extract(image: np.ndarray) -> Vector:
            found = find(image)[1]
            measured = measure(found.mask())
            votes = risk.votes(evidence(measured, appearance(image, found.window)))
            return Vector(np.array([sum(votes.values()), measured.vcdr], np.float32))

        return extract
