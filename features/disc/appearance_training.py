"""Fine-tuning the appearance network's top, on tokens that its trunk has computed beforehand."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from features.disc.patches import ON_DISC, PATCHES
from features.disc.training import score_loss
from features.disc.views import WIDE_SIZE
from features.files import digest
from features.inference.runtime import Network, load_network
from features.networks import appearance_net
from features.networks.pretrained import DINOV2_SMALL
from features.networks.serialization import load_weights, save_weights
from features.training.loop import Batch, Schedule, checkpoint_for, fit, mixed_precision

BATCH = 24
STEPS_AN_EPOCH = 100
LEARNING_RATE, DECAY_A_BLOCK, HEAD_RATE = 6e-5, 0.85, 6.0
RATIO_WEIGHT = 4.0
# Most steps see only a few of the patches around the disc, which saves a third of the work.
AROUND, SHARE_WITH_ALL = 28, 0.15


def trunk_network() -> Network:
    """Load the network from a wide view to the tokens that the top takes."""
    key = digest("trunk", PATCHES.tolist(), appearance_net.FROZEN_BLOCKS, DINOV2_SMALL.sha256)
    return load_network(key, _trunk)


def appearance_network(top: Path) -> keras.Model:
    """Return the whole network, with the top that `train_top` saved."""
    return appearance_net.whole(_trunk(), load_weights(_top(), top))


def top_logits(top: Path, tokens: np.ndarray) -> np.ndarray:
    """Return the logits that the top which `train_top` saved gives these views' tokens."""
    return load_weights(_top(), top).predict(tokens.astype(np.float32), verbose=0)["logits"]


def train_top(
    draw: Callable[[np.random.Generator, int], Batch],
    steps: int,
    target: Path,
    starts: Sequence[Path] = (),
) -> None:
    """Train from DINOv2's weights or from the mean of `starts`, and save to `target`.

    `draw` gives that many views' tokens, with their "label" and "ratio". Tops that were fine-tuned
    from the same weights can be averaged (Wortsman et al. 2022), so none of their work is lost.
    """
    with mixed_precision():
        model = _top()
    if starts:
        each = [load_weights(model, start).get_weights() for start in starts]
        model.set_weights([np.mean(weights, axis=0) for weights in zip(*each, strict=True)])
    schedule = Schedule.of_steps(steps, STEPS_AN_EPOCH, LEARNING_RATE * (0.6 if starts else 1))

    def batch(epoch: int, step: int) -> Batch:
        rng = np.random.default_rng([epoch, step, len(starts)])
        tokens, targets = draw(rng, BATCH)
        if epoch * schedule.steps + step < (1 - SHARE_WITH_ALL) * steps:
            around = 1 + ON_DISC + rng.permutation(len(PATCHES) - ON_DISC)[:AROUND]
            tokens = tokens[:, np.r_[: 1 + ON_DISC, around]]
        return tokens.astype(np.float32), targets | {"labelled": np.ones((BATCH, 1), np.float32)}

    with checkpoint_for(target) as checkpoint:
        fit(model, _loss, batch, schedule, checkpoint, rate_of=_rate)
        save_weights(model, target, trained=model.weights)


def _trunk() -> keras.Model:
    return appearance_net.trunk(DINOV2_SMALL.load(), WIDE_SIZE, PATCHES)


def _top() -> keras.Model:
    return appearance_net.top(DINOV2_SMALL.load(), ON_DISC)


def _rate(weight: keras.Variable) -> float:
    if block := re.match(r"encoder\.layer\.(\d+)", weight.path):
        return DECAY_A_BLOCK ** (appearance_net.DEPTH - 1 - int(block[1]))
    return HEAD_RATE if weight.path.startswith("new_") else 1.0


def _loss(targets: dict[str, tf.Tensor], outputs: dict[str, tf.Tensor]) -> tf.Tensor:
    ratio_error = tf.reduce_mean(tf.abs(outputs["ratio"] - targets["ratio"]))
    return score_loss(targets, outputs) + RATIO_WEIGHT * ratio_error
