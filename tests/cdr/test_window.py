import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdr.field import field_window
from cdr.geometry import dice
from cdr.window import Window
from tests.helpers import nerve_head

sides = st.floats(230, 500)


@given(st.floats(140, 160), st.floats(140, 160), sides, sides, st.integers(100, 400))
def test_a_crop_maps_back_to_the_same_pixels(x, y, width, height, size):
    disc, window = (nerve_head() > 0).astype("uint8"), Window(x, y, width, height)
    crop = (window.crop(disc * 255, size) > 127).astype("uint8")
    assert dice(window.paste(crop, disc.shape), disc) > 0.98
    found = window.locate(Window.around(crop), size)
    assert (found.x, found.y) == pytest.approx((150.5, 150.5), abs=max(width, height) / size)
    assert window.within(found, size).x == pytest.approx(Window.around(crop).x)


def test_the_field_is_found_inside_any_border(retina):
    framed = Window(352, 352, 1410, 1410).crop(retina, 1410)
    field = field_window(framed)
    assert (field.x, field.y, field.width) == pytest.approx((705, 705, 700), abs=15)
