from dataclasses import astuple

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdr.errors import MeasurementError
from cdr.geometry import Ellipse, dice, measure, outlines, rim_by_hour
from tests.helpers import nerve_head


def test_ratios_of_a_known_shape():
    found = measure(nerve_head(cup=(70, 40)))
    ratios = found.vcdr, found.hcdr, found.area_ratio, found.major_ratio
    assert ratios == pytest.approx((0.4, 0.7, 0.28, 0.7), abs=0.01)
    assert found.rim_narrowest == pytest.approx(0.15, abs=0.01)


def test_a_low_cup_thins_the_inferior_rim():
    found = measure(nerve_head(cup=(50, 50), shift=(0, 40)))
    assert found.rim_inferior < found.rim_left < found.rim_superior
    assert found.rim_narrowest == pytest.approx(0.05, abs=0.01)


@given(st.integers(20, 70), st.integers(20, 70), st.integers(-20, 20), st.integers(-20, 20))
def test_mirroring_swaps_the_sides_and_nothing_else(width, height, across, down):
    mask = nerve_head(cup=(width, height), shift=(across, down))
    plain, mirrored = (list(astuple(measure(m))) for m in (mask, mask[:, ::-1]))
    mirrored[6], mirrored[7] = mirrored[7], mirrored[6]
    assert plain == pytest.approx(mirrored, abs=0.01)


def test_squashing_the_picture_leaves_the_ratios():
    mask = nerve_head(cup=(50, 60))
    squashed = measure(cv2.resize(mask, (200, 300), interpolation=cv2.INTER_NEAREST))
    assert (squashed.vcdr, squashed.hcdr, squashed.rim_narrowest) == pytest.approx(
        (0.6, 0.5, 0.2), abs=0.015
    )


@pytest.mark.parametrize(("mask", "reason"), [(np.zeros((9, 9)), "disc"), (np.ones((9, 9)), "cup")])
def test_nothing_to_measure_is_an_error_not_a_ratio(mask, reason):
    with pytest.raises(MeasurementError, match=reason):
        measure(mask)


@given(st.floats(0, 179), st.floats(30, 55))
def test_both_fits_recover_an_ellipse(angle, minor):
    region = Ellipse(100, 90, 70, minor, angle).filled((200, 200))
    for fitted in (Ellipse.of(region), Ellipse.through(outlines(region)[0])):
        assert dice(fitted.filled(region.shape), region) > 0.98


@pytest.mark.parametrize("hour", range(1, 13))
def test_the_rim_is_thinnest_at_the_hour_that_the_cup_leans_to(hour):
    angle = np.radians(30 * hour)
    mask = nerve_head(shift=(40 * np.sin(angle), -40 * np.cos(angle)))
    assert rim_by_hour(mask).argmin() + 1 == hour
    assert rim_by_hour(mask).min() == pytest.approx(0.1, abs=0.01)
