"""Running one extractor, with its settings and trained weights, on photographs."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cdr.errors import MeasurementError
from features.recipe import Recipe, Vector
from features.registry import extractor
from features.storage import digest, file_digest
from pipeline.errors import InputError
from pipeline.images.reading import Source, read_photo
from pipeline.memo import Row

_loaded: dict[str, Callable[[np.ndarray], Vector]] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class Vectoriser:
    """Small enough to send to a worker, which loads the network behind it once."""

    recipe: Recipe
    trained: Path | None
    key: str

    @classmethod
    def of(cls, recipe: Recipe, trained: Path | None = None) -> "Vectoriser":
        weights = trained and file_digest(trained)
        return cls(recipe, trained and trained.resolve(), digest(recipe_key(recipe), weights))

    def record(self, dataset_folder: Path) -> dict[str, Any]:
        """What `from_record` needs, with the network's place relative to the data set's folder."""
        network = self.trained and self.trained.relative_to(dataset_folder.resolve()).as_posix()
        return {"recipe": asdict(self.recipe), "network": network, "key": self.key}

    @classmethod
    def from_record(cls, record: dict[str, Any], places: list[Path]) -> "Vectoriser":
        recipe, trained = Recipe(**record["recipe"]), None
        if network := record["network"]:
            trained = next((p / network for p in places if (p / network).is_file()), None)
            if trained is None:
                raise InputError(
                    f"The trained {recipe.name} network is missing. Keep {network} in "
                    f"{places[-1]}, or beside the model."
                )
        found = cls.of(recipe, trained)
        if found.key != record["key"]:
            raise InputError(
                f"The weights of {recipe.name} are not those that this model was fitted with. "
                "Restore them, or run `extract` and `classify` again."
            )
        return found

    def load(self) -> Callable[[np.ndarray], Vector]:
        with _loading:
            if self.key not in _loaded:
                _loaded[self.key] = extractor(self.recipe.name).load(self.recipe, self.trained)
            return _loaded[self.key]

    def __call__(self, source: Source) -> Row:
        """The vector as bytes, or under "reason" why none could be measured."""
        extract, started = self.load(), time.perf_counter()
        photo = read_photo(source, enough=extractor(self.recipe.name).enough(self.recipe))
        try:
            vector = extract(photo.pixels)
        except MeasurementError as error:
            return Row({"reason": str(error)})
        facts = {"softmax": vector.softmax, "ms": 1000 * (time.perf_counter() - started)}
        return Row(facts, vector.values.astype("<f4").tobytes())


def recipe_key(recipe: Recipe) -> str:
    """Weights count by their content, not by their folder. A default setting does not count,
    so that a setting added later leaves stored keys as they are."""
    defaults = asdict(Recipe(name=""))
    settings = asdict(replace(recipe, weights=None, disc_weights=None))
    chosen = {name: value for name, value in settings.items() if value != defaults[name]}
    return digest(chosen, extractor(recipe.name).identity(recipe))


def values_of(row: Row) -> np.ndarray:
    return np.frombuffer(row.data, "<f4")
