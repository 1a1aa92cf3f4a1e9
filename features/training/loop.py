"""The one training loop: cosine schedule, early stopping, and checkpoints."""

import json
import math
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from features.errors import ExtractorError
from features.files import atomic
from features.inference.precision import has_bfloat16
from features.training.settings import BestBy, History

Targets = dict[str, np.ndarray]
Batch = tuple[np.ndarray, Targets]
Loss = Callable[[dict[str, tf.Tensor], dict[str, tf.Tensor]], tf.Tensor]
CHECKPOINT_FORMAT = 3
CHECKPOINT = f".v{CHECKPOINT_FORMAT}.checkpoint"  # the ending of its file
MAX_GRADIENT_NORM = 2.0
SECONDS_A_CHECKPOINT = 30  # at least, since writing one takes a second or more


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how fast to train, and when to stop early."""

    epochs: int
    steps: int  # an epoch
    learning_rate: float
    patience: int | None = None
    best_by: BestBy = "validation_loss"

    @classmethod
    def of_steps(cls, total: int, an_epoch: int, learning_rate: float) -> "Schedule":
        """Return a schedule for batches drawn at random, whose epochs only pace the checkpoints."""
        epochs = max(1, total // an_epoch)
        return cls(epochs=epochs, steps=total // epochs, learning_rate=learning_rate)

    def rates(self, scale: float = 1.0) -> keras.optimizers.schedules.LearningRateSchedule:
        """Return the learning rate by step, times `scale`: a short warm-up, then a cosine."""
        total, peak = self.epochs * self.steps, scale * self.learning_rate
        warmup = max(1, min(total // 10, 50))
        return keras.optimizers.schedules.CosineDecay(
            peak / warmup, max(1, total - warmup), 0.02, warmup_target=peak, warmup_steps=warmup
        )


@contextmanager
def mixed_precision(wanted: bool = True) -> Iterator[None]:
    """Make networks built inside compute in bfloat16 where it is faster. Weights stay float32."""
    before = keras.config.dtype_policy()
    if wanted and has_bfloat16() and not tf.config.list_physical_devices("GPU"):
        keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


@contextmanager
def checkpoint_for(target: Path) -> Iterator[Path]:
    """Yield the checkpoint on the way to `target`, which is deleted if the block ends well."""
    yield (checkpoint := target.with_suffix(CHECKPOINT))
    checkpoint.unlink(missing_ok=True)


def fit(
    model: keras.Model,
    loss: Loss,
    batch: Callable[[int, int], Batch],
    schedule: Schedule,
    checkpoint: Path,
    *,
    validate: Callable[[], dict[str, float]] | None = None,
    rate_of: Callable[[keras.Variable], float] = lambda _: 1.0,
) -> History:
    """Train `model`, and leave it with the weights of the best epoch, or else the last.

    `batch(epoch, step)` must depend on nothing else, so that a resumed run ends like an unbroken
    one. `validate` gives the metric in `schedule.best_by`, and any others. `rate_of` scales
    the learning rate for single weights.
    """
    optimizer = GroupedAdam(schedule, model.trainable_variables, rate_of)
    variables = [*model.variables, *optimizer.variables]
    history, best = _resume(checkpoint, variables, len(model.weights))

    def step(x: tf.Tensor, targets: dict[str, tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape() as tape:
            outputs = model(x, training=True)
            value = loss(targets, {k: tf.cast(v, tf.float32) for k, v in outputs.items()})
        weights = model.trainable_variables
        zero = tf.UnconnectedGradients.ZERO
        optimizer.apply(tape.gradient(value, weights, unconnected_gradients=zero))
        return value

    # One trace serves every size that the model takes, since tracing takes seconds.
    targets = {k: tf.TensorSpec(v.shape, v.dtype) for k, v in batch(0, 0)[1].items()}
    traced = tf.function(step, [tf.TensorSpec(model.input.shape), targets], autograph=False)
    steps, patience, saved = schedule.steps, schedule.patience or math.inf, time.monotonic()
    bar = tqdm(
        desc="training", total=schedule.epochs * steps, initial=len(history) * steps,
        leave=False, delay=1, mininterval=0.5 if sys.stderr.isatty() else 30, maxinterval=60,
    )  # fmt: skip
    with bar:
        while len(history) < schedule.epochs and _epochs_since_best(history, schedule) < patience:
            started, total = time.monotonic(), 0.0
            for index in range(steps):
                total += float(traced(*batch(len(history), index)))
                bar.update()
            scores = validate() if validate else {}
            history.append({"loss": total / steps, **scores, "seconds": time.monotonic() - started})
            if _epochs_since_best(history, schedule) == 0:
                best = model.get_weights()
            bar.set_postfix(history[-1], refresh=False)
            if time.monotonic() - saved >= SECONDS_A_CHECKPOINT:
                _save(checkpoint, variables, best, history)
                saved = time.monotonic()
    model.set_weights(best)
    return history


class GroupedAdam:
    """Adam with a learning rate for each group of weights, and one limit on the gradient's norm."""

    def __init__(
        self,
        schedule: Schedule,
        weights: list[keras.Variable],
        rate_of: Callable[[keras.Variable], float],
    ) -> None:
        scales = np.array([rate_of(weight) for weight in weights])
        self._weights, self._groups = weights, []
        for scale in np.unique(scales):
            members = np.flatnonzero(scales == scale)
            adam = keras.optimizers.Adam(schedule.rates(float(scale)))
            adam.build([weights[index] for index in members])
            self._groups.append((adam, members))
        self.variables = [variable for adam, _ in self._groups for variable in adam.variables]

    def apply(self, gradients: list[tf.Tensor]) -> None:
        """Take one step, given a gradient for each weight."""
        clipped = tf.clip_by_global_norm(gradients, MAX_GRADIENT_NORM)[0]
        for adam, members in self._groups:
            adam.apply([clipped[i] for i in members], [self._weights[i] for i in members])


def epoch_costs(history: History, best_by: BestBy) -> np.ndarray:
    """Return a cost for each epoch, least for the best. Without validation, later is better."""
    if best_by not in history[0]:
        return -np.arange(len(history))
    sign = -1 if best_by == "validation_auc" else 1
    return np.nan_to_num([sign * epoch[best_by] for epoch in history], nan=1e9)


def _epochs_since_best(history: History, schedule: Schedule) -> int:
    # Of equals, the latest is best: a small validation set soon has a perfect AUC.
    return int(np.argmin(epoch_costs(history, schedule.best_by)[::-1])) if history else 0


def _save(
    path: Path, variables: list[keras.Variable], best: list[np.ndarray], history: History
) -> None:
    tensors = {f"now{index}": variable for index, variable in enumerate(variables)}
    tensors |= {f"best{index}": weight for index, weight in enumerate(best)}
    # NumPy copies and writes one variable at a time, where safetensors would copy all, twice.
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, history=json.dumps(history), **tensors)


def _resume(
    path: Path, variables: list[keras.Variable], weight_count: int
) -> tuple[History, list[np.ndarray]]:
    if not path.exists():
        return [], []
    try:
        with np.load(path) as tensors:
            for index, variable in enumerate(variables):
                variable.assign(tensors[f"now{index}"])
            best = [tensors[f"best{index}"] for index in range(weight_count)]
            return json.loads(str(tensors["history"])), best
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise ExtractorError(f"{path} is damaged. Delete it, and training starts anew.") from error
