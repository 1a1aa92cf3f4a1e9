import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdr.window import Window
from features.disc import painting
from features.disc.gradability import FAULTS
from features.disc.quality import signs
from features.disc.spoiling import spoiled
from features.disc.views import (
    CLOSE_UP_DISC,
    COLOUR,
    close_up_of,
    from_wide_view,
    unlit,
    wide_input,
    wide_view,
)

seeds = st.integers(0, 2**16)


@pytest.fixture(scope="module")
def close_up(retina):
    return close_up_of(retina, Window(114, 319, 95, 100))


def shown(close_up):
    view = wide_view(close_up)
    return wide_input(view, unlit(view))


def test_an_eye_and_its_mirror_image_are_shown_alike(close_up):
    (plain, turned), (mirrored, turned_back) = shown(close_up), shown(close_up[:, ::-1].copy())
    assert turned != turned_back
    assert np.abs(plain - mirrored).mean() < 0.1


def test_a_tight_crop_changes_nothing_on_the_disc(close_up):
    whole, tight = shown(close_up)[0], shown(painting.framed(close_up, CLOSE_UP_DISC.grown(1.5)))[0]
    assert tight[54:114, 54:114] == pytest.approx(whole[54:114, 54:114], abs=1)
    assert (tight[0] == COLOUR).all()


@given(st.floats(-0.6, 0.6), st.floats(-0.6, 0.6))
def test_a_map_of_the_wide_view_returns_to_its_place(x, y):
    spot = np.exp(-((np.abs(painting.PLACES - complex(x, y)) / 0.1) ** 2)).astype(np.float32)
    back = from_wide_view(wide_view(spot), CLOSE_UP_DISC, CLOSE_UP_DISC.grown(1.6), 80)
    row, column = np.unravel_index(back.argmax(), back.shape)
    assert ((column - 39.5) / 50, (row - 39.5) / 50) == pytest.approx((x, y), abs=0.03)


@given(seeds)
def test_a_painted_border_spares_the_disc(seed):
    painted = painting.near_the_border(
        np.ones((320, 320, 3), np.uint8), np.random.default_rng(seed)
    )
    assert painted[np.abs(painting.PLACES) < 0.47].all()
    assert not painted.all()


def test_the_stated_darkness_is_the_measured_one(close_up):
    views = [spoiled(close_up, np.random.default_rng(seed)) for seed in range(80)]
    dark = np.array([severities[list(FAULTS).index("dark")] for *_, severities in views])
    light = np.array([signs(picture, disc).brightness for picture, disc, _ in views])
    assert (dark > 0.6).any()
    assert light[dark > 0.6].max() < 32 < light[dark == 0].min()
