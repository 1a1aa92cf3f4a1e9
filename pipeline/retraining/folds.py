"""Training every part of the screening model on a given choice of photographs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from features.disc import shipped
from features.disc.finder import disc_network
from features.disc.lessons import Example, locator_lesson, segmenter_lesson
from features.disc.teaching import Pool, batches, teach
from features.disc.views import LOCATOR_SIZE, SEGMENTER_SIZE
from pipeline import provenance
from pipeline.data.outlines import OUTLINES
from pipeline.outputs import write_csv
from pipeline.retraining.examples import examples
from pipeline.retraining.voters import fit_risk
from pipeline.screening import risk

EXPERT_BOOST = 2.0
Examples = Mapping[str, Sequence[Example]]


@dataclass(frozen=True)
class Steps:
    teacher: int = 1200
    locator: int = 1200
    segmenter: int = 1200


def train_fold(images: pd.DataFrame, folder: Path, steps: Steps) -> None:
    """Fill `folder` from `images` alone. A part that is already there is not trained again.

    A teacher learns from the experts' outlines, and outlines the other sets. The locator learns
    from both. The segmenter then starts as the teacher, and learns to give the teacher's outlines
    and the diagnosis on heavily changed views.
    """
    assert not images["sealed"].any()
    if (folder / risk.FILE_NAME).exists():
        return
    teacher_file = _teacher(images[images["set"].isin(OUTLINES)], folder.parent, steps.teacher)
    teacher = disc_network(teacher_file, SEGMENTER_SIZE)
    if not (folder / shipped.LOCATOR).exists():
        located = _by_set(examples(images, teacher))
        teach(batches(located, locator_lesson), steps.locator, folder / shipped.LOCATOR)
    locator = disc_network(folder / shipped.LOCATOR, LOCATOR_SIZE)
    outlined = examples(images[images["fair"]], teacher, locator)
    if not (folder / shipped.SEGMENTER).exists():
        lessons = batches(_by_set_and_class(outlined), segmenter_lesson)
        teach(lessons, steps.segmenter, folder / shipped.SEGMENTER, start=teacher_file)
    write_csv(folder / provenance.FILE_NAME, images[["set", "path", "sketch"]])
    fit_risk(outlined, disc_network(folder / shipped.SEGMENTER, SEGMENTER_SIZE)).save(folder)


def _teacher(outlined: pd.DataFrame, home: Path, steps: int) -> Path:
    """Folds with the same outlined sets share one."""
    target = home / "teachers" / f"{'-'.join(sorted(set(outlined['set'])))}.safetensors"
    if not target.exists():
        shapes_only = examples(outlined.assign(fair=False))
        teach(batches(_by_set(shapes_only), segmenter_lesson), steps, target)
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
