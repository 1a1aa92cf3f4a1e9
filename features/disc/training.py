"""Training a disc network on random samples."""

from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from features.disc.samples import Example, Sample
from features.networks.disc_net import disc_net
from features.networks.serialization import load_weights, save_weights
from features.training.loop import Batch, Schedule, checkpoint_for, fit, mixed_precision

BATCH = 12
STEPS_AN_EPOCH = 200
LEARNING_RATE, PRETRAINED_SHARE = 1.5e-3, 0.15
FURTHER_RATE = 4e-4  # for a network that has learned its job before

# Examples to draw from, and how often.
Pool = tuple[Sequence[Example], float]


def batches(
    pools: Sequence[Pool], draw_sample: Callable[[Example, np.random.Generator], Sample]
) -> Callable[[int, int], Batch]:
    """Return the function that draws the batch of an epoch and a step."""
    pools = [(examples, weight) for examples, weight in pools if examples]
    odds = np.array([weight for _, weight in pools])

    def batch(epoch: int, step: int) -> Batch:
        rng = np.random.default_rng([epoch, step])
        chosen = (pools[index][0] for index in rng.choice(len(pools), BATCH, p=odds / odds.sum()))
        views, targets = zip(
            *(draw_sample(pool[rng.integers(len(pool))], rng) for pool in chosen), strict=True
        )
        return np.stack(views), {key: np.stack([t[key] for t in targets]) for key in targets[0]}

    return batch


def train_network(
    batch: Callable[[int, int], Batch], steps: int, target: Path, start: Path | None = None
) -> None:
    """Train from ImageNet's weights, or from those in `start`, and save to `target`."""
    keras.utils.set_random_seed(0)
    with mixed_precision():
        model = disc_net(batch(0, 0)[0].shape[1])
    if start:
        load_weights(model, start)
    schedule = Schedule.of_steps(steps, STEPS_AN_EPOCH, FURTHER_RATE if start else LEARNING_RATE)
    with checkpoint_for(target) as checkpoint:
        fit(model, _loss, batch, schedule, checkpoint, rate_of=_rate)
        save_weights(model, target, trained=model.weights, half=True)


def score_loss(targets: dict[str, tf.Tensor], outputs: dict[str, tf.Tensor]) -> tf.Tensor:
    """Return the cross-entropy of "logits", over the samples that are labelled."""
    # Softened, since some public labels are wrong and certainty does not travel.
    errors = tf.nn.sigmoid_cross_entropy_with_logits(
        0.05 + 0.9 * targets["label"], outputs["logits"]
    )
    return tf.reduce_mean(errors * targets["labelled"])


def _rate(weight: keras.Variable) -> float:
    return 1.0 if weight.path.startswith("new_") else PRETRAINED_SHARE


def _loss(targets: dict[str, tf.Tensor], outputs: dict[str, tf.Tensor]) -> tf.Tensor:
    wanted, found = targets["maps"], tf.sigmoid(outputs["maps"])
    errors = tf.nn.sigmoid_cross_entropy_with_logits(wanted, outputs["maps"])
    # Dice in this form is least at the soft target itself, and lets small cups count as much.
    missed = tf.reduce_sum((wanted - found) ** 2, (1, 2))
    dice = missed / (tf.reduce_sum(wanted**2 + found**2, (1, 2)) + 2)
    outlines = tf.reduce_mean((tf.reduce_mean(errors, (1, 2)) + dice) * targets["drawn"])
    return 2 * outlines + 0.4 * score_loss(targets, outputs)
