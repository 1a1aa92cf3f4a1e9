"""Training a neural extractor on several sets at once, so that it learns discs and not cameras."""

from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from features.training.augmentation import as_another_camera
from features.training.fine_tuning import diagnosis_loss, rate_of, untrained
from features.training.loop import Batch, Schedule, fit
from features.training.settings import FineTuning, PooledImages

STEPS_AN_EPOCH = 400
SHARE_RECOLOURED = 0.5
USUAL_RATIO, RATIO_SPREAD, RATIO_WEIGHT = 0.55, 0.15, 2.0


def pretrained(
    build: Callable[[], keras.Model],
    settings: FineTuning,
    pooled: PooledImages,
    tone: Callable[[np.ndarray], np.ndarray],
    steps: int,
    checkpoint: Path,
) -> keras.Model:
    """Return the network after `steps` batches. `tone` gives a view the recipe's colours.

    A second output learns the cup-to-disc ratio, which turns the network's attention to the cup.
    """
    model = untrained(build, settings)
    head = keras.layers.Dense(1, kernel_initializer="zeros", dtype="float32", name="head_ratio")
    both = keras.Model(model.input, model.output | {"ratio": head(model.output["features"])})
    ratios = ((pooled.ratios[:, None] - USUAL_RATIO) / RATIO_SPREAD).astype(np.float32)
    schedule = Schedule.of_steps(steps, STEPS_AN_EPOCH, settings.learning_rate)

    def view(row: int, rng: np.random.Generator, size: int) -> np.ndarray:
        moved = settings.augmentation(pooled.images[row], rng, size)
        return tone(as_another_camera(moved, rng) if rng.random() < SHARE_RECOLOURED else moved)

    def batch(epoch: int, step: int) -> Batch:
        rng = np.random.default_rng([settings.seed, epoch, step])
        rows = rng.choice(len(ratios), settings.batch_size, p=pooled.odds)
        size = settings.size_at((epoch * schedule.steps + step + 1) / steps, pooled.images.shape[1])
        images = np.stack([view(row, rng, size) for row in rows]).astype(np.float32)
        return images, {"label": pooled.labels[rows], "ratio": ratios[rows]}

    fit(both, _loss, batch, schedule, checkpoint, rate_of=lambda one: rate_of(one, settings))
    return model


def _loss(targets: dict[str, tf.Tensor], outputs: dict[str, tf.Tensor]) -> tf.Tensor:
    is_measured = tf.math.is_finite(targets["ratio"])
    wanted = tf.where(is_measured, targets["ratio"], tf.stop_gradient(outputs["ratio"]))
    ratio_error = tf.reduce_mean(tf.abs(outputs["ratio"] - wanted))
    return diagnosis_loss(targets, outputs) + RATIO_WEIGHT * ratio_error
