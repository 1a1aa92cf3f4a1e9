import numpy as np
import pytest

from pipeline.review.rim import NormalRim, RimProfile
from pipeline.screening.pictures import Outlines

EVEN = NormalRim("v1", {"any": 1}, [0.09] * 72, [0.3] * 72, 0)


def cup_towards(hour):
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    shift = 40 * np.array([np.sin(hour * np.pi / 6), -np.cos(hour * np.pi / 6)])
    return Outlines((160 + 100 * circle).tolist(), (160 + shift + 45 * circle).tolist())


@pytest.mark.parametrize("eye", ["right", "left", ""])
def test_a_notch_is_named_by_its_hour_in_the_picture(eye):
    hours = range(1, 13)
    assert [RimProfile.of(cup_towards(h), eye, EVEN).thin_hours for h in hours] == [
        [h] for h in hours
    ]


@pytest.mark.parametrize(
    ("eye", "hour", "quarter"), [("right", 3, 2), ("left", 9, 2), ("right", 12, 1), ("left", 6, 3)]
)
def test_the_plot_runs_temporal_superior_nasal_inferior(eye, hour, quarter):
    assert np.argmin(RimProfile.of(cup_towards(hour), eye).widths) == pytest.approx(
        18 * quarter, abs=3
    )
