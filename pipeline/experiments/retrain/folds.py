"""Training every part of the screening model on a given choice of sets."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import joblib
import numpy as np
import pandas as pd

from cdr.errors import MeasurementError
from cdr.geometry import measure
from features.disc import appearance_training
from features.disc.bundle import (
    APPEARANCE,
    FIRST_BUNDLE,
    LOCATOR,
    RISK,
    SEGMENTER,
    TRAINING_LIST,
    Bundle,
    write_manifest,
)
from features.disc.risk import Risk, relative_size, shape_of
from features.disc.samples import Example, locator_sample, segmenter_sample
from features.disc.segmentation import DiscNetwork, segment_within
from features.disc.training import Pool, batches, train_network
from features.disc.views import CLOSE_UP_DISC, MARGIN
from features.files import atomic, file_digest
from features.inference.packing import pack
from features.inference.runtime import load_packed
from features.networks.disc_net import trained_disc_net
from features.training.loop import Batch
from pipeline.core.files import write_csv
from pipeline.core.parallel import in_threads
from pipeline.datasets.outlines import OUTLINES
from pipeline.experiments.retrain import tokens, voters
from pipeline.experiments.retrain.examples import Examples, examples_of
from pipeline.experiments.retrain.settings import SETTINGS, SMALL_SEGMENTER, Steps

T = TypeVar("T")
VOTER_VIEWS, SPAN_VIEWS = 600, 4000


@dataclass(frozen=True)
class Trainer:
    """Trains bundles on the development `images`. What `work` holds already is not made again."""

    images: pd.DataFrame
    steps: Steps
    work: Path

    def left_out(self, folder: Path, without: Sequence[str]) -> None:
        """Write a bundle whose segmenter and graders are trained without the sets `without`.

        Its segmenter starts from ImageNet, since that of `v1` has seen five sets. Its locator is
        still `v1`'s, which learned from those sets where a disc lies, and no diagnosis.
        """
        sets = [name for name in self.images["set"].unique() if name not in without]
        if not (folder / RISK).exists():
            locator, size = self._v1.path(LOCATOR), SETTINGS.locator_size
            pack(trained_disc_net(locator, size), folder / LOCATOR)
            self._segmenter(folder, sets, SMALL_SEGMENTER, self.steps.small_segmenter)
            self._graders(folder, sets, self.steps.appearance)
        write_csv(folder / TRAINING_LIST, self._listed(sets))
        write_manifest(folder, replace(SETTINGS, segmenter_size=SMALL_SEGMENTER))

    def final(self, folder: Path, folds: Sequence[Path]) -> None:
        """Write the bundle of all sets. It goes on from `v1`, and from the mean of the `folds`."""
        v1, sets, steps = self._v1, list(self.images["set"].unique()), self.steps
        if not (folder / RISK).exists():
            pools = [(many, len(many) ** 0.5) for many in self._examples.values()]
            draw = batches(pools, partial(locator_sample, size=SETTINGS.locator_size))
            self._disc_network(folder / LOCATOR, draw, steps.locator, v1.path(LOCATOR))
            size = SETTINGS.segmenter_size
            self._segmenter(folder, sets, size, steps.segmenter, v1.path(SEGMENTER))
            starts = [self._weights(fold / APPEARANCE) for fold in folds]
            self._graders(folder, sets, steps.appearance, starts)
        earlier = pd.read_csv(v1.path(TRAINING_LIST), dtype=str)
        everything = pd.concat([self._listed(sets), earlier]).drop_duplicates(["set", "path"])
        write_csv(folder / TRAINING_LIST, everything)
        write_manifest(folder, SETTINGS)

    def clean_up(self) -> None:
        """Delete the gigabytes of examples and views."""
        shutil.rmtree(self.work / "views", ignore_errors=True)

    def _segmenter(
        self, folder: Path, sets: Sequence[str], size: int, steps: int, start: Path | None = None
    ) -> None:
        pools = [p for name in sets if name in OUTLINES for p in _by_class(self._examples[name])]
        draw = batches(pools, partial(segmenter_sample, size=size))
        self._disc_network(folder / SEGMENTER, draw, steps, start)

    def _disc_network(
        self, target: Path, draw: Callable[[int, int], Batch], steps: int, start: Path | None
    ) -> None:
        if not self._weights(target).exists():
            train_network(draw, steps, self._weights(target), start)
        pack(trained_disc_net(self._weights(target), draw(0, 0)[0].shape[1]), target)

    def _graders(
        self, folder: Path, sets: Sequence[str], steps: int, starts: Sequence[Path] = ()
    ) -> None:
        """Train the appearance network, and fit the small models."""
        eyes = tokens.listing({name: self._examples[name] for name in sets}).dropna()
        shapes = self._kept(f"shapes-{folder.name}", partial(self._shapes, eyes, folder))
        views, top = self._diagnosis_views, self._weights(folder / APPEARANCE)
        table = views.table.merge(eyes.assign(ratio=shapes[:, 0]), "left")
        rows = np.flatnonzero(table["ratio"].notna())

        def draw(rng: np.random.Generator, count: int) -> Batch:
            chosen = rng.choice(rows, count)
            targets = {c: table[[c]].to_numpy(np.float32)[chosen] for c in ("label", "ratio")}
            return views.values[chosen], targets

        if not top.exists():
            appearance_training.train_top(draw, steps, top, starts)
        pack(appearance_training.appearance_network(top), folder / APPEARANCE)

        rows = np.random.default_rng(0).permutation(rows)
        few, outlined = table.iloc[rows[:VOTER_VIEWS]], ~np.isnan(shapes[:, 0])
        logits = appearance_training.top_logits(top, views.values[few.index])
        geometry, spoiled = np.c_[shapes, relative_size(eyes["share"])], self._spoiled_views
        Risk(
            voters.fit_voter("geometry", geometry[outlined], eyes[outlined])
            | voters.fit_voter("appearance", logits, few)
            | voters.fit_gradability(spoiled.values[spoiled.rows_of(sets)])
            | voters.fit_span(views.values[rows[:SPAN_VIEWS]])
        ).save(folder / RISK)

    def _shapes(self, eyes: pd.DataFrame, folder: Path) -> np.ndarray:
        """What the geometry's voter sees of each eye. The vertical ratio comes first."""
        segmenter = DiscNetwork(load_packed(file_digest(folder / SEGMENTER), folder / SEGMENTER))

        def shape(example: Example) -> np.ndarray:
            found = segment_within(example.close_up, CLOSE_UP_DISC.grown(MARGIN), segmenter)
            try:
                return shape_of(measure(found.mask))
            except MeasurementError:
                return np.full(4, np.nan)

        chosen = (self._examples[row.set][row.example] for row in eyes.itertuples())
        return np.array(list(in_threads(shape, chosen)))

    @cached_property
    def _v1(self) -> Bundle:
        return Bundle.open(FIRST_BUNDLE)

    @cached_property
    def _examples(self) -> Examples:
        assert not self.images["held_out"].any()
        quick = replace(self._v1, manifest=replace(self._v1.manifest, thorough=False))
        return self._kept("examples", lambda: examples_of(self.images, quick.disc_finder()))

    @cached_property
    def _diagnosis_views(self) -> tokens.Views:
        make = partial(tokens.diagnosis_views, self._examples, self.steps.views)
        return self._kept("diagnosis", make)

    @cached_property
    def _spoiled_views(self) -> tokens.Views:
        make = partial(tokens.spoiled_views, self._examples, self.steps.spoiled_views)
        return self._kept("spoiled", make)

    def _kept(self, name: str, make: Callable[[], T]) -> T:
        path = self.work / "views" / f"{name}.joblib"
        if not path.exists():
            with atomic(path) as scratch:
                joblib.dump(make(), scratch)
        return joblib.load(path)

    def _weights(self, packed: Path) -> Path:
        """Where the Keras weights of one of a bundle's networks lie."""
        return self.work / packed.parent.name / packed.name

    def _listed(self, sets: Sequence[str]) -> pd.DataFrame:
        return self.images.loc[self.images["set"].isin(sets), ["set", "path", "sketch"]]


def _by_class(many: Sequence[Example]) -> list[Pool]:
    """A set gives both classes equally often, and counts more if its cups are outlined too."""
    labels = sorted({one.label for one in many}, key=str)
    weight = len(many) ** 0.5 * (1 if labels == [None] else 0.75)
    return [([one for one in many if one.label == label], weight) for label in labels]
