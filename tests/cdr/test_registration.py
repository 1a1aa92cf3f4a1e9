import cv2
import numpy as np
import pytest

from cdr.errors import MeasurementError
from cdr.registration import register
from cdr.window import Window

DISC = Window(114, 319, 150, 150)


@pytest.mark.parametrize(("angle", "zoom", "shift"), [(4, 1, 6), (-12, 1.05, -5), (0, 0.94, 9)])
def test_a_tilted_and_darker_disc_is_laid_onto_the_first(retina, angle, zoom, shift):
    fixed = DISC.crop(retina, 320)
    turn = cv2.getRotationMatrix2D((160, 160), angle, zoom) + np.array([0, 0, shift])
    moving = cv2.warpAffine(fixed, turn, (320, 320), borderMode=cv2.BORDER_REFLECT) // 2
    assert np.abs(2.0 * register(moving, fixed) - fixed)[60:-60, 60:-60].mean() < 3


def test_another_eye_is_not(retina):
    with pytest.raises(MeasurementError, match="do not match"):
        register(DISC.crop(retina, 320)[::-1], DISC.crop(retina, 320))
