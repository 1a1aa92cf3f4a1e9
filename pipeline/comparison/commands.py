"""The commands that repeat a run, whether the command line or Python made it."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from classifiers.names import ENSEMBLES
from features.recipe import Recipe
from pipeline.comparison.outcome import Outcome
from pipeline.core.errors import ExtractorError
from pipeline.datasets.public import PUBLIC_SETS
from pipeline.extraction.variants import chosen_settings
from pipeline.storage.workspace import DatasetMetadata

STUDY_COMMAND = "command.txt"  # beside the folders of a study's pooled sets


def command(name: str, options: Mapping[str, object]) -> str:
    """Return one command for a POSIX shell. An option that is None or False is left out."""
    words = ["glaucoma", name]
    for option, value in options.items():
        flag = f"--{option.replace('_', '-')}"
        for one in value if isinstance(value, list | tuple) else [value]:
            if one is not None and one is not False:
                words += [flag] if one is True else [flag, str(one)]
    return shlex.join(words)


def commands(outcome: Outcome, by: list[str]) -> list[str]:
    """Return the commands that make a run and its report again."""
    settings, metadata = outcome.settings, outcome.run.metadata()
    artifacts = outcome.run.path.resolve().parents[2]
    if (artifacts / STUDY_COMMAND).exists():
        return (artifacts / STUDY_COMMAND).read_text("utf-8").splitlines()
    place = {"dataset": metadata.identity, "artifacts": artifacts}
    recipes = {name: one.recipe for name, one in settings.extractors.items()}
    baselines = {name: Recipe(name=name) for name in settings.baselines if name not in recipes}
    # The recipe that is extracted last gets the plain name.
    ordered = sorted((recipes | baselines).items(), key=lambda pair: "@" not in pair[0])
    ensembles = [name for name in ENSEMBLES if name in settings.classifiers]
    comparison = {
        "features": list(settings.features),
        "ensemble": ensembles[0] if len(ensembles) == 1 else None,
        "balance": settings.balances[0] if len(settings.balances) == 1 else None,
        "tune": settings.tune,
        "folds": settings.folds or None,
        "repeats": settings.repeats or None,
        "train_folds": settings.train_folds,
        "seed": settings.seed,
    }
    return [
        *(command("extract", place | _reading(metadata) | recipe_options(r)) for _, r in ordered),
        command("classify", place | comparison),
        command("report", place | {"by": by}),
    ]


def recipe_options(recipe: Recipe) -> dict[str, object]:
    """Return the options of `extract` that give this recipe."""
    chosen: dict[str, object] = {}
    if recipe != Recipe(name=recipe.name):
        with suppress(ExtractorError):  # one that was registered from Python has no options
            chosen = chosen_settings(recipe)
    chosen = {name: value for name, value in chosen.items() if name not in ("file", "seed")}
    return {"features": recipe.file or recipe.name, **chosen, "disc_weights": recipe.disc_weights}


def _reading(metadata: DatasetMetadata) -> dict[str, object]:
    labelling = asdict(metadata.labelling) if metadata.labelling else {"sheet": None}
    return {
        "data_root": Path(metadata.root).parent if metadata.identity in PUBLIC_SETS else None,
        "labels": labelling.pop("sheet"),
        **labelling,
        "split": metadata.split,
        "test_share": metadata.test_share,
        "seed": metadata.seed,
    }
