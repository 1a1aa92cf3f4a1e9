"""The built-in demo: synthetic eyes painted on scikit-image's CC0 photograph of a retina.

They show that the pipeline runs. Scores on them say nothing about glaucoma.
"""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

from cdr.window import Window, resize
from features.resources import cache_home, load_once
from features.training.augmentation import Augmentation, warp
from pipeline.core.files import write_image
from pipeline.core.parallel import in_threads

EYES_A_CLASS = 30
CUP_RATIOS = {"normal": (0.25, 0.5), "glaucoma": (0.62, 0.85)}
DISC = Window(228, 638, 190, 205)  # in the photograph
SIZE = 384


def demo_folder() -> Path:
    """Return the demo's folder of class folders, painting any eye that is not there yet."""
    folder = cache_home() / "synthetic-demo-1"

    def paint(eye: tuple[str, int]) -> None:
        name, number = eye
        path = folder / name / f"synthetic_{number:02}.jpg"
        if not path.exists():
            rng = np.random.default_rng([list(CUP_RATIOS).index(name), number])
            write_image(path, synthetic_eye(rng.uniform(*CUP_RATIOS[name]), rng))

    list(in_threads(paint, product(CUP_RATIOS, range(EYES_A_CLASS))))
    return folder


def synthetic_eye(cup_ratio: float, rng: np.random.Generator) -> np.ndarray:
    """Paint a disc crop with a cup of the given ratio, and vessels that bend in a new way."""
    from skimage.data import retina

    view = Augmentation(degrees=40, zoom=0.1, shift=0.02, mirror=True)
    scene = warp(load_once("retina", retina), view.matrix(rng, DISC.grown(2), SIZE), SIZE)
    rows, columns = np.mgrid[:SIZE, :SIZE].astype(np.float32)
    dx, dy = (cv2.resize(rng.normal(0, 9, (6, 6)).astype(np.float32), (SIZE, SIZE),
                         interpolation=cv2.INTER_CUBIC) for _ in range(2))  # fmt: skip
    scene = cv2.remap(scene, columns + dx, rows + dy, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    clear = cv2.morphologyEx(scene, cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8))
    vessels = (scene + 1.0) / (cv2.GaussianBlur(clear, (0, 0), 6) + 1.0)

    centre = SIZE / 2 + rng.uniform(-12, 12, 2)
    radius = np.hypot(columns - centre[0], rows - centre[1]) / (SIZE * rng.uniform(0.22, 0.27))
    paint = np.full((SIZE, SIZE, 3), (165.0, 70.0, 45.0))
    for edge, colour in ((1.0, (228, 135, 80)), (cup_ratio, (250, 210, 150))):
        paint += (colour - paint) / (1 + np.exp((radius[..., None] - edge) * 30))
    lit = paint * np.minimum(vessels, 1.05) * rng.uniform(0.8, 1.05, 3)
    return resize(np.clip(lit, 0, 255).astype(np.uint8), 320, 320)
