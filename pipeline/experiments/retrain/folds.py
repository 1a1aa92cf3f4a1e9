"""Training every part of the screening model on a given choice of photographs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from features.disc.bundle import LOCATOR, RISK, SEGMENTER, TRAINING_LIST, write_manifest
from features.disc.samples import Example, locator_sample, segmenter_sample
from features.disc.segmentation import disc_network
from features.disc.training import Pool, batches, train_network
from features.disc.views import LOCATOR_SIZE, SEGMENTER_SIZE
from pipeline.core.files import write_csv
from pipeline.datasets.outlines import OUTLINES
from pipeline.experiments.retrain.examples import examples
from pipeline.experiments.retrain.voters import fit_risk

EXPERT_BOOST = 2.0
Examples = Mapping[str, Sequence[Example]]


@dataclass(frozen=True)
class Steps:
    """How many batches each network trains on."""

    teacher: int = 1200
    locator: int = 1200
    segmenter: int = 1200


def train_fold(images: pd.DataFrame, folder: Path, steps: Steps) -> None:
    """Fill `folder` from `images` alone. A part that is already there is not trained again.

    A teacher learns from the experts' outlines, and outlines the other sets. The locator learns
    from both. The segmenter then starts as the teacher, and learns to give the teacher's outlines
    and the diagnosis on heavily changed views.
    """
    assert not images["held_out"].any()
    if (folder / RISK).exists():
        return
    teacher_file = _teacher(images[images["set"].isin(OUTLINES)], folder.parent, steps.teacher)
    teacher = disc_network(teacher_file, SEGMENTER_SIZE)
    if not (folder / LOCATOR).exists():
        located = _by_set(examples(images, teacher))
        train_network(batches(located, locator_sample), steps.locator, folder / LOCATOR)
    locator = disc_network(folder / LOCATOR, LOCATOR_SIZE)
    outlined = examples(images[images["fair"]], teacher, locator)
    if not (folder / SEGMENTER).exists():
        samples = batches(_by_set_and_class(outlined), segmenter_sample)
        train_network(samples, steps.segmenter, folder / SEGMENTER, start=teacher_file)
    write_csv(folder / TRAINING_LIST, images[["set", "path", "sketch"]])
    fit_risk(outlined, disc_network(folder / SEGMENTER, SEGMENTER_SIZE)).save(folder / RISK)
    write_manifest(folder)


def _teacher(outlined: pd.DataFrame, home: Path, steps: int) -> Path:
    """Folds with the same outlined sets share one."""
    target = home / "teachers" / f"{'-'.join(sorted(set(outlined['set'])))}.safetensors"
    if not target.exists():
        shapes_only = examples(outlined.assign(fair=False))
        train_network(batches(_by_set(shapes_only), segmenter_sample), steps, target)
    return target


def _by_set(found: Examples) -> list[Pool]:
    return [(many, len(many) ** 0.5) for many in found.values()]


def _by_set_and_class(found: Examples) -> list[Pool]:
    """Each set gives both classes equally often, so that its camera says nothing of the label."""
    return [
        (
            [one for one in many if one.label == label],
            len(many) ** 0.5 * (EXPERT_BOOST if name in OUTLINES else 1),
        )
        for name, many in found.items()
        for label in (0, 1)
    ]
