from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from features.training.augmentation import Augmentation

STRONG = Augmentation(degrees=40, shear_degrees=9, zoom=0.2, stretch=0.1, shift=0.1, brightness=0.5)


@given(st.integers(0, 10**6))
def test_a_faded_augmentation_ends_by_changing_nothing(seed):
    rng, fading = np.random.default_rng(seed), replace(STRONG, fades=True)
    image = rng.integers(0, 256, (16, 16, 3), np.uint8)
    assert fading.at(0) == fading
    assert (fading.at(0)(image, rng) != image).any()
    assert (fading.at(1)(image, rng) == image).all()


@given(st.floats(0, 1))
def test_the_others_stay_as_strong(progress):
    assert STRONG.at(progress) == STRONG
