"""The pictures that set an int8 network's ranges.

They are drawn from scikit-image's CC0 retina, so they are the same on every machine, and no user's
photograph has a say in another's features.
"""

from collections.abc import Iterator

import numpy as np

from cdr.window import Window, resize
from features.training.augmentation import Augmentation, as_another_camera, warp

VIEWS = 32
RETINA_SIZE, DISC = 700, Window(113, 317, 95, 100)


def calibration_views(size: int) -> Iterator[np.ndarray]:
    """Yield whole fields and disc crops in turn, each as if from another camera."""
    from skimage.data import retina

    image, rng = resize(retina(), RETINA_SIZE, RETINA_SIZE), np.random.default_rng(0)
    moved = Augmentation(degrees=180, zoom=0.2, shift=0.05, mirror=True)
    for is_crop in [False, True] * (VIEWS // 2):
        window = DISC.grown(rng.uniform(1.3, 4)) if is_crop else Window.whole(image)
        view = warp(image, moved.matrix(rng, window, size), size, extend=is_crop)
        yield as_another_camera(view, rng)
