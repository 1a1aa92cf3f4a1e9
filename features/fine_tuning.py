"""Training a neural extractor on a data set's training rows."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from features.deep import Deep
from features.recipe import Labelled, Recipe
from features.storage import atomic
from features.stored import save_weights
from features.training import Batch, History, Schedule, fast_arithmetic, faults, fit

# The attention paper's grid of batch sizes and learning rates.
GRID = tuple(itertools.product((16, 32, 64), (0.01, 0.001, 0.0001)))
NEW_LAYER_BOOST = 5.0
SMOOTHING = 0.05


def fine_tune(
    deep: Deep, recipe: Recipe, train: Labelled, validation: Labelled, target: Path
) -> None:
    """Save the weights that do best on `validation` to `target`, and the curves beside them."""
    settings = GRID if recipe.grid else [(recipe.batch_size, recipe.learning_rate)]
    trials, best = [], np.inf
    for batch_size, learning_rate in settings:
        trial = replace(recipe, batch_size=batch_size, learning_rate=learning_rate)
        checkpoint = target.with_name(f"{batch_size}-{learning_rate}.checkpoint")
        model, history = _train(deep, trial, train, validation, checkpoint)
        trials.append({"batch_size": batch_size, "learning_rate": learning_rate, "epochs": history})
        fault = faults(history, deep.best_by).min()
        if fault < best:
            best, winner, chosen = fault, model, trials[-1]
    with atomic(target.with_name("history.json")) as scratch:
        scratch.write_text(json.dumps({"format": 1, "chosen": chosen, "trials": trials}, indent=1))
    save_weights(winner, target, trained=winner.trainable_weights)
    for checkpoint in target.parent.glob("*.checkpoint"):
        checkpoint.unlink()


def _train(
    deep: Deep, recipe: Recipe, train: Labelled, validation: Labelled, checkpoint: Path
) -> tuple[keras.Model, History]:
    if not (recipe.epochs and recipe.batch_size and recipe.learning_rate):
        raise ValueError("Training needs a recipe that `Deep.complete` has filled in.")
    keras.utils.set_random_seed(recipe.seed)
    with fast_arithmetic(recipe.precision == "auto"):
        model = deep.build(recipe)
    pretrained = deep.starts_pretrained(recipe)
    if pretrained and deep.frozen_through and not recipe.all_layers:
        base = keras.Model(model.input, model.get_layer(deep.frozen_through).output)
        for layer in base.layers:
            layer.trainable = _is_new(layer.name)
    epochs, size = recipe.epochs, min(recipe.batch_size, len(train.labels))

    def batch(epoch: int, step: int) -> Batch:
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(train.labels))
        rows = order[step * size : (step + 1) * size]
        rng = np.random.default_rng([recipe.seed, epoch, step, 1])
        augment = deep.augmentation.at(epoch / epochs)
        images = np.stack([augment(train.images[row], rng) for row in rows])
        return images.astype(np.float32), {"label": train.labels[rows]}

    predict = tf.function(lambda x: model(x)["logits"], autograph=False, reduce_retracing=True)

    def validate() -> dict[str, float]:
        blocks = np.split(validation.images, range(32, len(validation.labels), 32))
        logits = np.concatenate([predict(block.astype(np.float32)) for block in blocks])
        margin, sick = logits[:, 1] - logits[:, 0], validation.labels == 1
        normal = np.sort(margin[~sick])
        below = np.searchsorted(normal, margin[sick]) + np.searchsorted(
            normal, margin[sick], "right"
        )
        return {
            "validation_loss": float(_loss({"label": validation.labels}, {"logits": logits})),
            "validation_accuracy": float(np.mean((margin > 0) == sick)),
            "validation_auc": float(below.mean() / (2 * len(normal))),
        }

    schedule = Schedule(
        epochs=epochs,
        steps=len(train.labels) // size,
        learning_rate=recipe.learning_rate,
        patience=deep.patience,
        best_by=deep.best_by,
    )
    history = fit(
        model, _loss, batch, schedule, title=recipe.name, checkpoint=checkpoint, validate=validate,
        rate_of=lambda weight: NEW_LAYER_BOOST if pretrained and _is_new(weight.path) else 1.0,
    )  # fmt: skip
    return model, history


def _is_new(name: str) -> bool:
    return name.startswith(("cbam", "head", "logits"))


def _loss(targets: dict[str, tf.Tensor], outputs: dict[str, tf.Tensor]) -> tf.Tensor:
    wanted = tf.one_hot(targets["label"], 2, 1 - SMOOTHING / 2, SMOOTHING / 2)
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(wanted, outputs["logits"]))
