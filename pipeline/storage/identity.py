"""The one rule for stored features: they are current while what made them would make them again.

An `ExtractorIdentity` is stored with every feature matrix, run and model. `extract` computes anew
unless all of it is unchanged. `classify` and `load_model` ask for the same version and key only,
since another arithmetic or runtime moves nothing but the last digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from features.extractors.networks import Deep
from features.extractors.start import Start
from features.files import changed_fields, digest, file_digest
from features.inference.conversion import runtime_version
from features.inference.precision import Arithmetic
from features.recipe import Recipe
from features.registry import extractor
from features.training import settings as training
from pipeline.core.errors import MissingNetworkError, StaleError
from pipeline.images import reading

# 0.2.0 named a trained network's folder without the registry's training settings. These are the
# keys of the settings that it had, under which its networks keep their folders.
FORMAT_1_TRAINING = {
    "inception": "c35fc55b3c0c52a1",
    "inception-mixed7": "c35fc55b3c0c52a1",
    "inception-cbam": "04ac082f651d31bd",
    "inception-dense": "04ac082f651d31bd",
    "attention-cnn": "2a936af9c0fee042",
    "attention-cnn-paper": "f67a45a43a98be73",
    "alexnet": "3908663ace0f3dc9",
    "resnet50": "6d1de84fb67b08fc",
    "dinov2": "7d19cbc04d6179aa",
}


@dataclass(frozen=True)
class ExtractorIdentity:
    """What made a set of feature vectors.

    Attributes
    ----------
    recipe : Recipe
        The completed settings, which name any bundle that took part.
    network : str or None
        Where the trained weights lie, relative to the data set's folder.
    key : str
        Covers the settings, and all weights by their content.
    version : int
        The extractor's own version.
    arithmetic : {"bfloat16", "float32"} or None
        What its networks computed in. None if it has none, or if 0.2.0 made the vectors.
    runtime : str
        Covers the versions of the image reader and the inference runtime.
    """

    recipe: Recipe
    network: str | None
    key: str
    version: int = 1
    arithmetic: Arithmetic | None = None
    runtime: str = ""

    @classmethod
    def of(
        cls, recipe: Recipe, home: Path, network: str | None, arithmetic: Arithmetic | None
    ) -> "ExtractorIdentity":
        """Describe what `recipe` computes now, with a trained `network` that lies below `home`."""
        key = _key(recipe, home / network if network else None)
        runtime = digest(reading.VERSION, arithmetic and runtime_version())
        return cls(recipe, network, key, extractor(recipe.name).version, arithmetic, runtime)

    @property
    def vectors_key(self) -> str:
        """Changes whenever any digit of a vector may. Rows of different keys are never mixed."""
        return digest(self.key, self.version, self.arithmetic, self.runtime)

    @property
    def bundle(self) -> str | None:
        """The name of the bundle that took part, if one did."""
        uses_bundle = extractor(self.recipe.name).uses_bundle(self.recipe)
        return self.recipe.bundle.name if uses_bundle else None

    def trained_weights(self, homes: Sequence[Path]) -> Path | None:
        """Find the trained network, if there is one, below the first of `homes` that has it."""
        if not self.network:
            return None
        for home in homes:
            if (home / self.network).is_file():
                return (home / self.network).resolve()
        raise MissingNetworkError(
            f"The trained {self.recipe.name} network is missing. Keep {self.network} in "
            f"{homes[-1]}, or beside the model."
        )

    def check(self, homes: Sequence[Path]) -> None:
        """Raise `StaleError` if the extractor would now give other vectors.

        Where weights are missing there is no telling, and the error says which they are.
        """
        name, version = self.recipe.name, extractor(self.recipe.name).version
        if version != self.version:
            raise StaleError(
                f"These features are from version {self.version} of {name}, and this release has "
                f"version {version}. Run `extract --features {name}` and `classify` again."
            )
        if _key(self.recipe, self.trained_weights(homes)) != self.key:
            raise StaleError(
                f"The weights of {name} are not those that made these features. "
                f"Restore them, or run `extract --features {name}` and `classify` again."
            )


def split_key(manifest: pd.DataFrame) -> str:
    """Return a key for the content, label and split of every image that training sees."""
    seen = manifest[manifest["split"] != "test"]
    return digest(sorted(zip(seen["sha256"], seen["label"], seen["split"], strict=True)))


def network_path(deep: Deep, recipe: Recipe, manifest: pd.DataFrame) -> str:
    """Return where a trained network belongs. Whatever changes its training changes its folder."""
    parts = [_recipe_key(replace(recipe, int8=False)), split_key(manifest)]
    if (key := training_key(deep)) != FORMAT_1_TRAINING.get(recipe.name):
        parts.append(key)
    return f"networks/{recipe.name}-{digest(*parts)[:10]}/weights.safetensors"


def training_key(deep: Deep) -> str:
    """Return a key for what decides an extractor's training, beyond its recipe."""
    settings = deep.frozen_through, deep.patience, deep.best_by, changed_fields(deep.augmentation)
    return digest(deep.version, training.VERSION, *settings)


def training_hashes(extractors: Sequence[ExtractorIdentity]) -> list[str]:
    """Return the hashes of the photographs behind these extractors' bundles and starts."""
    bundles = {one.bundle: one.recipe.bundle for one in extractors if one.bundle}
    lists = [bundle.training_hashes() for bundle in bundles.values()]
    lists += [Start.read(one.recipe.start).hashes for one in extractors if one.recipe.start]
    return [one for hashes in lists for one in hashes]


def _key(recipe: Recipe, trained: Path | None) -> str:
    return digest(_recipe_key(recipe), trained and file_digest(trained))


def _recipe_key(recipe: Recipe) -> str:
    """Weights count by their content, not by their folder."""
    anywhere = replace(recipe, weights=None, start=None, disc_weights=None, file=None)
    return digest(changed_fields(anywhere), extractor(recipe.name).identity(recipe))
