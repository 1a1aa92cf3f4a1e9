"""Users' own features: a function of the photograph, or values that a table holds."""

import inspect
from collections.abc import Callable
from pathlib import Path

import numpy as np

from features.errors import ExtractorError
from features.files import digest
from features.recipe import Extractor, Recipe, Vector


class Function(Extractor):
    """An extractor that is one function, from an RGB array to a vector."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray], version: int) -> None:
        self.function, self.version = function, version

    def identity(self, recipe: Recipe) -> str:
        """Return a key for the function's own code, so that an edit outdates its features."""
        try:
            return digest(inspect.getsource(self.function))
        except (OSError, TypeError):  # typed at a prompt, or an object that is called
            code = getattr(self.function, "__code__", None)
            constants = code and [one for one in code.co_consts if not inspect.iscode(one)]
            return digest(code and (code.co_code, code.co_names), constants)

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return the function, with its result flattened."""
        return lambda image: Vector(np.ravel(np.asarray(self.function(image), np.float32)))


class Tabular(Extractor):
    """Values that are looked up by a photograph's file name, and not computed from its pixels."""

    def complete(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with the table's full path."""
        return Recipe(name=recipe.name, file=recipe.file and str(Path(recipe.file).resolve()))

    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Refuse, since a photograph does not show these values."""
        raise ExtractorError(
            f"This model needs the values of {recipe.name} beside each photograph. Give them in "
            "Python: pipeline.load_model(MODEL).predict(PHOTOGRAPHS, table=SHEET)."
        )


class Clinical(Tabular):
    """Columns of the label sheet, such as age and pressure."""

    def complete(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with only its choice of columns."""
        return Recipe(name=recipe.name, clinical=tuple(recipe.clinical))
