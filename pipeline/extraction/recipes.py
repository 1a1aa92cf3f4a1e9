"""From the extractors and settings that a user names to one completed recipe for each."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from features.extractors.networks import Deep
from features.files import changed_fields
from features.recipe import Recipe
from features.registry import cache_name, extractor, is_file_name, joined
from pipeline.core.errors import ExtractorError

log = logging.getLogger(__name__)

TRAINING = ("epochs", "batch_size", "learning_rate", "grid", "all_layers", "progressive")
NEVER_REFUSED = {"name", "seed", "precision"}  # they hold for an extractor that does not use them


def completed(features: Sequence[str | Recipe], seed: int) -> list[Recipe]:
    """Return a completed recipe for each single extractor that `features` names."""
    asked = (Recipe(name=one, seed=seed) if isinstance(one, str) else one for one in features)
    return list(dict.fromkeys(recipe for one in asked for recipe in shared(one, [one.name])))


def shared(settings: Recipe, names: Sequence[str]) -> list[Recipe]:
    """Give several extractors one set of settings, and refuse any that none of them uses.

    Beside an extractor that trains by default, a frozen one is its baseline, and stays frozen.
    """
    asked = [_named(settings, part) for name in names for part in joined(name)]
    if any(map(_trains_by_default, asked)):
        frozen = {name: getattr(Recipe(name=""), name) for name in TRAINING}
        for position, recipe in enumerate(asked):
            if isinstance(extractor(recipe.name), Deep) and not _trains_by_default(recipe):
                asked[position] = replace(recipe, **frozen)
                if settings.epochs:
                    log.info("%s stays frozen. Extract it alone to fine-tune it.", recipe.name)
    recipes = list(dict.fromkeys(extractor(one.name).complete(one) for one in asked))
    used = {name for recipe in recipes for name in changed_fields(recipe)}
    if unused := sorted(changed_fields(settings).keys() - used - NEVER_REFUSED):
        options = ", ".join(f"--{name.replace('_', '-')}" for name in unused)
        extractors = ", ".join(recipe.name for recipe in recipes)
        raise ExtractorError(f"With these settings, {extractors} would ignore {options}.")
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise ExtractorError("Two files of features have the same name. Rename one.")
    return recipes


def _named(settings: Recipe, part: str) -> Recipe:
    if not is_file_name(part):
        return replace(settings, name=cache_name(part))
    file = Path(settings.file or part).expanduser()
    if not file.is_file():
        raise ExtractorError(f"There is no file {file}.")
    return replace(settings, name=cache_name(part), file=str(file))


def _trains_by_default(recipe: Recipe) -> bool:
    kind = extractor(recipe.name)
    return isinstance(kind, Deep) and kind.epochs > 0
