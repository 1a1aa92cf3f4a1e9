"""How a network is trained, and on what. Importing this does not import TensorFlow."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from features.training.augmentation import Augmentation

VERSION = 1  # raise it when a change to the training code would give other weights
STRIDE = 32  # sides that differ by this many pixels fill a network's last map alike
SHARE_AT_FULL_SIZE = 0.3

BestBy = Literal["validation_loss", "validation_auc"]
History = list[dict[str, float]]  # the loss and the validation metrics of each epoch


@dataclass(frozen=True, kw_only=True)
class FineTuning:
    """Everything that decides a network's training, apart from its images and its start.

    Attributes
    ----------
    grid : bool
        Try the attention paper's nine batch sizes and learning rates in place of the given ones.
    pretrained : bool
        Whether the network starts from pretrained weights, so that new layers must learn faster.
    frozen_through : str or None
        The last of the pretrained layers that stay as they are.
    first_size : int or None
        The side that the images are shrunk to at first. They grow to their own by the end.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    grid: bool
    patience: int
    best_by: BestBy
    augmentation: Augmentation
    pretrained: bool
    frozen_through: str | None
    allow_bfloat16: bool
    seed: int
    first_size: int | None = None

    def size_at(self, progress: float, full: int) -> int:
        """Return the images' side that far through training, from 0 to 1.

        The first steps are cheap, and the last ones accustom the network to the size that it will
        see (Touvron et al. 2019).
        """
        first = self.first_size or full
        grown = min(1, progress / (1 - SHARE_AT_FULL_SIZE)) ** 2
        return full - STRIDE * math.ceil((full - first) * (1 - grown) / STRIDE)


@dataclass(frozen=True)
class LabelledImages:
    """Images to train on, already prepared. They may lie on disk."""

    images: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class PooledImages(LabelledImages):
    """Several sets' images, with model-labelled ratios or NaN, and the odds of drawing each."""

    ratios: np.ndarray
    odds: np.ndarray


@dataclass(frozen=True)
class Trial:
    """One run of training, at one batch size and learning rate."""

    batch_size: int
    learning_rate: float
    epochs: History


@dataclass(frozen=True)
class TrainingLog:
    """The `history.json` beside a trained network: every trial, and the one that was kept."""

    chosen: Trial
    trials: list[Trial]
    format: int = 1
