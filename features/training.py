"""The one training loop: cosine schedule, early stopping, and a checkpoint after every epoch."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from features.recipe import BestBy
from features.runtime import has_bfloat16
from features.storage import load_tensors, save_tensors

Targets = dict[str, np.ndarray]
Batch = tuple[np.ndarray, Targets]
Loss = Callable[[dict[str, tf.Tensor], dict[str, tf.Tensor]], tf.Tensor]
History = list[dict[str, float]]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    steps: int  # an epoch
    learning_rate: float
    patience: int | None = None
    best_by: BestBy = "validation_loss"


@contextmanager
def fast_arithmetic(wanted: bool = True) -> Iterator[None]:
    """Networks built inside compute in bfloat16 where that is faster. Weights stay float32."""
    before = keras.config.dtype_policy()
    if wanted and has_bfloat16() and not tf.config.list_physical_devices("GPU"):
        keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def fit(
    model: keras.Model,
    loss: Loss,
    batch: Callable[[int, int], Batch],
    schedule: Schedule,
    *,
    title: str,
    checkpoint: Path,
    validate: Callable[[], dict[str, float]] | None = None,
    rate_of: Callable[[keras.Variable], float] = lambda _: 1.0,
) -> History:
    """Train `model`, and leave it with the weights of the best epoch, or else the last.

    `batch(epoch, step)` must depend on nothing else, so that a resumed run ends like an unbroken
    one. `validate` gives the figure in `schedule.best_by`, and any others. `rate_of` scales
    the learning rate for single weights.
    """
    optimizer = _optimizer(schedule, model.trainable_variables, rate_of)
    variables = [*model.variables, *optimizer.variables]
    history, best = _resume(checkpoint, variables, len(model.weights))

    @tf.function(autograph=False, reduce_retracing=True)
    def step(x: tf.Tensor, targets: dict[str, tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape() as tape:
            outputs = model(x, training=True)
            value = loss(targets, {k: tf.cast(v, tf.float32) for k, v in outputs.items()})
        weights = model.trainable_variables
        zero = tf.UnconnectedGradients.ZERO
        optimizer.apply(tape.gradient(value, weights, unconnected_gradients=zero), weights)
        return value

    steps, patience = schedule.steps, schedule.patience or math.inf
    bar = tqdm(
        desc=title, total=schedule.epochs * steps, initial=len(history) * steps,
        leave=False, delay=1, mininterval=0.5 if sys.stderr.isatty() else 30, maxinterval=60,
    )  # fmt: skip
    forecast = _Forecast(title)
    with bar:
        while len(history) < schedule.epochs and _epochs_since_best(history, schedule) < patience:
            started, total = time.monotonic(), 0.0
            for index in range(steps):
                total += float(step(*batch(len(history), index)))
                bar.update()
                forecast.step_done(bar.total - bar.n)
            scores = validate() if validate else {}
            history.append({"loss": total / steps, **scores, "seconds": time.monotonic() - started})
            if _epochs_since_best(history, schedule) == 0:
                best = model.get_weights()
            bar.set_postfix(history[-1], refresh=False)
            _save(checkpoint, variables, best, history)
    model.set_weights(best)
    return history


class _Forecast:
    """Says how long training will take, from its first few steps on this very machine."""

    WARM_UP, TIMED = 2, 3

    def __init__(self, title: str) -> None:
        self._title = title
        self._ends: list[float] = []

    def step_done(self, steps_left: int) -> None:
        self._ends.append(time.monotonic())
        if len(self._ends) == self.WARM_UP + self.TIMED:
            step = (self._ends[-1] - self._ends[self.WARM_UP - 1]) / self.TIMED
            minutes = math.ceil(1.1 * step * steps_left / 60)  # a tenth more for validation
            tqdm.write(f"Training {self._title}: expect up to {minutes} min.", sys.stderr)


def _optimizer(
    schedule: Schedule, weights: list[keras.Variable], rate_of: Callable[[keras.Variable], float]
) -> keras.Optimizer:
    class Adam(keras.optimizers.Adam):
        def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
            # Keras's own arithmetic, in one pass over the weights instead of a dozen.
            index = self._get_variable_index(variable)
            step = tf.cast(self.iterations + 1, tf.float32)
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle, m=self._momentums[index].handle,
                v=self._velocities[index].handle, grad=gradient, lr=learning_rate * scales[index],
                beta1=self.beta_1, beta1_power=self.beta_1**step,
                beta2=self.beta_2, beta2_power=self.beta_2**step, epsilon=self.epsilon,
            )  # fmt: skip

    scales = [rate_of(weight) for weight in weights]
    total = schedule.epochs * schedule.steps
    warmup = max(1, min(total // 10, 50))
    rate = keras.optimizers.schedules.CosineDecay(
        schedule.learning_rate / warmup, max(1, total - warmup), alpha=0.02,
        warmup_target=schedule.learning_rate, warmup_steps=warmup,
    )  # fmt: skip
    optimizer = Adam(rate, global_clipnorm=2.0)
    optimizer.build(weights)
    return optimizer


def faults(history: History, best_by: BestBy) -> np.ndarray:
    """A figure for each epoch, least for the best. Without validation, later is better."""
    if best_by not in history[0]:
        return -np.arange(len(history))
    sign = -1 if best_by == "validation_auc" else 1
    return np.nan_to_num([sign * epoch[best_by] for epoch in history], nan=1e9)


def _epochs_since_best(history: History, schedule: Schedule) -> int:
    # Of equals, the latest is best: a small validation set soon has a perfect AUC.
    return int(np.argmin(faults(history, schedule.best_by)[::-1])) if history else 0


def _save(
    path: Path, variables: list[keras.Variable], best: list[np.ndarray], history: History
) -> None:
    tensors = {f"now{index}": np.asarray(v.numpy()) for index, v in enumerate(variables)}
    tensors |= {f"best{index}": weight for index, weight in enumerate(best)}
    tensors["history"] = np.frombuffer(json.dumps(history).encode(), np.uint8)
    save_tensors(path, tensors, version=1)


def _resume(
    path: Path, variables: list[keras.Variable], weight_count: int
) -> tuple[History, list[np.ndarray]]:
    if not path.exists():
        return [], []
    tensors = load_tensors(path, version=1)
    for index, variable in enumerate(variables):
        variable.assign(tensors[f"now{index}"].reshape(variable.shape))
    best = [tensors[f"best{index}"] for index in range(weight_count)]
    return json.loads(tensors["history"].tobytes()), best
