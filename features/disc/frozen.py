"""Grading by DINOv2's frozen features and hand-set checks, as `v1` does."""

from typing import TYPE_CHECKING

import numpy as np

from cdr.geometry import measure
from features.disc import quality
from features.disc.grading import NO_FUNDUS, Grade, faintness
from features.disc.quality import Thresholds
from features.disc.risk import Risk, shape_of
from features.disc.segmentation import Location, Segmentation
from features.disc.views import COLOUR, CONTRAST, MARGIN, standardised
from features.files import digest
from features.inference.precision import Precision
from features.inference.runtime import load_network
from features.networks.pretrained import DINOV2_SMALL

if TYPE_CHECKING:
    import keras

BLOCKS = (6, 8)
LAYERS = (*(f"block{block}" for block in BLOCKS), "last")
EXCELLENT_CLARITY = 0.8
FULL_HEAT = 20.0


class FrozenGrader:
    """Two logistic regressions vote. The heat is the segmenter's own, and has no vote."""

    def __init__(self, risk: Risk, thresholds: Thresholds, size: int, precision: Precision) -> None:
        def build() -> "keras.Model":
            from features.networks.dinov2 import dinov2_layers

            return dinov2_layers(DINOV2_SMALL.load(), size, BLOCKS)

        key = digest("appearance", size, BLOCKS, DINOV2_SMALL.sha256)
        self._network, self._regions = load_network(key, build, precision), _regions(size // 14)
        self._risk, self._thresholds = risk, thresholds

    def __call__(self, image: np.ndarray, location: Location, found: Segmentation) -> Grade:
        """Grade the disc that was `found` in `image`."""
        view, limits = found.window.crop(image, self._network.size, extend=True), self._thresholds
        features = (self._features(view) + self._features(view[:, ::-1])) / 2
        measured, signs = measure(found.mask), quality.signs(image, found.disc)
        class_embedding = features[-1, 0]
        distance = self._risk.out_of_distribution_score(class_embedding)
        is_blurred = signs.sharpness < limits.min_sharpness or signs.clarity < limits.min_clarity
        problems = [
            (min(found.disc.width, found.disc.height) < limits.min_disc_pixels, quality.TOO_SMALL),
            (signs.brightness < limits.min_brightness, quality.TOO_DARK),
            (quality.is_cut_off(image, found.disc, limits.max_cut_off), quality.CUT_OFF),
            (signs.washed_out > limits.max_washed_out, quality.TOO_BRIGHT),
            (is_blurred, quality.TOO_BLURRED),
            (distance > limits.max_out_of_distribution, NO_FUNDUS),
        ]
        vcdr_doubt, rim_doubt = faintness(found)
        return Grade(
            problem=next((reason for is_so, reason in problems if is_so), ""),
            measurements=measured,
            votes=self._risk.votes(geometry=shape_of(measured), appearance=features.ravel()),
            features=features.ravel(),
            heat=found.evidence / FULL_HEAT,
            quality=float(
                np.interp(signs.clarity, [limits.min_clarity, EXCELLENT_CLARITY], [0, 1])
            ),
            vcdr_uncertainty=vcdr_doubt,
            rim_uncertainty=rim_doubt,
        )

    def _features(self, view: np.ndarray) -> np.ndarray:
        """By layer, region and channel."""
        tokens = self._network(standardised(view) * CONTRAST + COLOUR)
        return np.stack([np.einsum("rt,tc->rc", self._regions, tokens[name]) for name in LAYERS])


def _regions(grid: int) -> np.ndarray:
    """Weights over tokens: the class token, the cup, the poles, the sides, the surroundings."""
    down, across = (np.mgrid[:grid, :grid].reshape(2, -1) - (grid - 1) / 2) * 2 * MARGIN / grid
    radius, upright = np.hypot(down, across), np.abs(down) > np.abs(across)
    rim = (radius >= 0.55) & (radius < 1.05)
    patches = np.stack([radius < 0.55, rim & upright, rim & ~upright, radius >= 1.05])
    weights = np.zeros((5, 1 + grid * grid), np.float32)
    weights[0, 0], weights[1:, 1:] = 1, patches / patches.sum(axis=1, keepdims=True)
    return weights
