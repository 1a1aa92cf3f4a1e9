import cv2
import numpy as np
import pandas as pd
import pytest
from skimage import filters

from cdr.bends import find_bends
from cdr.drawing import draw_steps
from cdr.errors import MeasurementError
from cdr.geometry import Ellipse
from cdr.method import segment
from cdr.vessels import SCALES, frangi
from cdr.window import Window
from pipeline import read_photo
from pipeline.datasets.demo import synthetic_eye
from pipeline.experiments.reproduce.bench import Bench
from pipeline.experiments.reproduce.studies import handcrafted
from pipeline.storage.workspace import Workspace


def disc_centre(image):
    found = segment(image)
    disc = found.window.locate(Window.around(found.mask > 0), len(found.mask))
    return disc.x, disc.y


def test_the_disc_is_found_in_a_whole_field_and_in_a_crop(retina):
    assert disc_centre(retina) == pytest.approx((114, 319), abs=20)
    assert disc_centre(Window(114, 319, 180, 180).crop(retina, 400)) == pytest.approx(
        (200, 200), abs=35
    )


@pytest.mark.parametrize("ratio", [0.4, 0.6, 0.8])
def test_a_painted_cup_is_measured(ratio):
    found = segment(synthetic_eye(ratio, np.random.default_rng(1)))
    assert found.measurements.vcdr == pytest.approx(ratio, abs=0.12)
    assert draw_steps(found, size=100).shape == (126, 500, 3)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_has_no_ratio(level):
    with pytest.raises(MeasurementError, match="blank"):
        segment(np.full((200, 200, 3), level, np.uint8))


def test_frangi_agrees_with_scikit_image(retina):
    green = retina[230:400, 60:230, 1]
    theirs = filters.frangi(green.astype(float), sigmas=SCALES)
    vessels = theirs > np.quantile(theirs, 0.95)
    ours = frangi(green)
    assert np.mean(ours[vessels] > np.quantile(ours, 0.8)) > 0.9


def test_a_vessel_bends_where_it_was_drawn_to():
    def bends(*corners):
        drawn = cv2.polylines(np.zeros((160, 160), np.float32), [np.array(corners)], False, 1, 2)
        return find_bends(cv2.GaussianBlur(drawn, (0, 0), 1), Ellipse(80, 80, 45, 45, 0))

    assert len(bends((80, 0), (80, 159))) == 0
    assert np.linalg.norm(bends((80, 0), (80, 58), (110, 80)) - (80, 58), axis=1).min() < 6


def test_outlines_agree_with_drishtis_experts(real_data, artifacts):
    figures = handcrafted(Bench(real_data, Workspace.at(artifacts), artifacts)).iloc[0]
    assert figures["disc_dice"] >= 0.9
    assert figures["cup_dice"] >= 0.75
    assert figures["vcdr_error"] <= 0.1


def test_discs_are_found_among_lesions(real_data):
    found = 0
    for row in pd.read_csv(real_data / "idrid" / "centres.csv").itertuples():
        try:
            x, y = disc_centre(read_photo(real_data / "idrid" / row.image).pixels)
        except MeasurementError:
            continue
        found += np.hypot(x - row.disc_x, y - row.disc_y) < 250  # inside the disc
    assert found >= 15
