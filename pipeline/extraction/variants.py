"""Several recipes of one extractor side by side, so that none overwrites another.

The recipe that was extracted last has the extractor's plain name. One that it displaces is kept
under that name and its settings, such as `inception@equalise` or `inception@default`.
"""

import logging
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from features.disc.bundle import FIRST_BUNDLE
from features.files import digest
from features.recipe import Recipe
from features.registry import extractor
from pipeline.core.errors import StaleError
from pipeline.storage.feature_cache import read_current
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)


def variant_name(recipe: Recipe) -> str:
    """Name a completed recipe by its `chosen_settings`."""
    chosen = [_setting(name, value) for name, value in chosen_settings(recipe).items()]
    return f"{recipe.name}@{','.join(filter(None, chosen)) or 'default'}"


def chosen_settings(recipe: Recipe) -> dict[str, object]:
    """Return the settings in which a completed recipe differs from its extractor's default."""
    kind, settings = extractor(recipe.name), asdict(recipe)
    if kind.uses_bundle(recipe):
        settings["disc_weights"] = recipe.disc_weights or FIRST_BUNDLE
    default = asdict(kind.complete(Recipe(name=recipe.name, epochs=recipe.epochs or None)))
    default["epochs"] = kind.complete(Recipe(name=recipe.name)).epochs
    return {name: value for name, value in settings.items() if value != default[name]}


def make_room(recipe: Recipe, folder: DatasetFolder, manifest: pd.DataFrame) -> None:
    """Give `recipe` its extractor's plain name. Another recipe's current cache moves aside."""
    plain, wanted = folder.cache(recipe.name), variant_name(recipe)
    if plain.exists():
        with suppress(StaleError):
            holder = read_current(folder, recipe.name, manifest).metadata.extractor.recipe
            if (name := variant_name(holder)) != wanted:
                plain.replace(folder.cache(name))
                log.info("The other %s features are kept as %s.", recipe.name, name)
    if folder.cache(wanted).exists():
        folder.cache(wanted).replace(plain)


def _setting(name: str, value: object) -> str:
    name = name.replace("_", "-")
    if value is None:
        return ""
    if isinstance(value, bool):
        return name if value else f"no-{name}"
    is_long = isinstance(value, tuple) or (isinstance(value, str) and Path(value).is_absolute())
    return f"{name}={digest(value)[:6] if is_long else value}"
