"""Training a neural extractor on a data set's training rows."""

import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.metrics import roc_auc_score

from features.files import atomic
from features.networks.serialization import save_weights
from features.training.loop import CHECKPOINT, Batch, Schedule, epoch_costs, fit, mixed_precision
from features.training.settings import FineTuning, History, LabelledImages, TrainingLog, Trial

# The attention paper's grid of batch sizes and learning rates.
GRID = tuple(itertools.product((16, 32, 64), (0.01, 0.001, 0.0001)))
NEW_LAYER_BOOST = 5.0
SMOOTHING = 0.05


def fine_tune(
    build: Callable[[], keras.Model],
    settings: FineTuning,
    train: LabelledImages,
    validation: LabelledImages,
    target: Path,
) -> None:
    """Save the weights that do best on `validation` to `target`, and the curves beside them."""
    choices = GRID if settings.grid else [(settings.batch_size, settings.learning_rate)]
    trials, best = [], np.inf
    for batch_size, learning_rate in choices:
        trial = replace(settings, batch_size=batch_size, learning_rate=learning_rate)
        checkpoint = target.with_name(f"{batch_size}-{learning_rate}{CHECKPOINT}")
        model = untrained(build, trial)
        history = _train(model, trial, train, validation, checkpoint)
        trials.append(Trial(batch_size, learning_rate, history))
        if (cost := epoch_costs(history, settings.best_by).min()) < best:
            best, winner, chosen = cost, model, trials[-1]
    with atomic(target.with_name("history.json")) as scratch:
        scratch.write_text(json.dumps(asdict(TrainingLog(chosen, trials)), indent=1))
    save_weights(winner, target, trained=winner.trainable_weights)
    for checkpoint in target.parent.glob("*.checkpoint"):
        checkpoint.unlink()


def untrained(build: Callable[[], keras.Model], settings: FineTuning) -> keras.Model:
    """Return the network as training starts, with its early layers frozen."""
    keras.utils.set_random_seed(settings.seed)
    with mixed_precision(settings.allow_bfloat16):
        model = build()
    if settings.frozen_through:
        base = keras.Model(model.input, model.get_layer(settings.frozen_through).output)
        for layer in base.layers:
            layer.trainable = _is_new(layer.name)
    return model


def rate_of(weight: keras.Variable, settings: FineTuning) -> float:
    """Return a weight's share of the learning rate. New layers must catch up with the others."""
    return NEW_LAYER_BOOST if settings.pretrained and _is_new(weight.path) else 1.0


def diagnosis_loss(targets: dict[str, tf.Tensor], outputs: dict[str, tf.Tensor]) -> tf.Tensor:
    """Return the cross-entropy of "logits", against a smoothed "label"."""
    wanted = tf.one_hot(targets["label"], 2, 1 - SMOOTHING / 2, SMOOTHING / 2)
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(wanted, outputs["logits"]))


def _train(
    model: keras.Model,
    settings: FineTuning,
    train: LabelledImages,
    validation: LabelledImages,
    checkpoint: Path,
) -> History:
    count, full = min(settings.batch_size, len(train.labels)), train.images.shape[1]
    steps = len(train.labels) // count

    def batch(epoch: int, step: int) -> Batch:
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(train.labels))
        rows = order[step * count : (step + 1) * count]
        rng = np.random.default_rng([settings.seed, epoch, step, 1])
        augment = settings.augmentation.at(epoch / settings.epochs)
        size = settings.size_at((epoch * steps + step + 1) / (settings.epochs * steps), full)
        images = np.stack([augment(train.images[row], rng, size) for row in rows])
        return images.astype(np.float32), {"label": train.labels[rows]}

    predict = tf.function(lambda x: model(x)["logits"], autograph=False, reduce_retracing=True)

    def validate() -> dict[str, float]:
        blocks = np.split(validation.images, range(32, len(validation.labels), 32))
        logits = np.concatenate([predict(block.astype(np.float32)) for block in blocks])
        margin = np.nan_to_num(logits[:, 1] - logits[:, 0])  # a trial of the grid may diverge
        return {
            "validation_loss": float(
                diagnosis_loss({"label": validation.labels}, {"logits": logits})
            ),
            "validation_accuracy": float(np.mean((margin > 0) == validation.labels)),
            "validation_auc": float(roc_auc_score(validation.labels, margin)),
        }

    schedule = Schedule(
        epochs=settings.epochs,
        steps=steps,
        learning_rate=settings.learning_rate,
        patience=settings.patience,
        best_by=settings.best_by,
    )
    rates = partial(rate_of, settings=settings)
    return fit(model, diagnosis_loss, batch, schedule, checkpoint, validate=validate, rate_of=rates)


def _is_new(name: str) -> bool:
    return name.startswith(("cbam", "head", "logits"))
