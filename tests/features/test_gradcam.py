import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.stats import spearmanr

from cdr.window import Window
from features.disc.bundle import SEGMENTER, Bundle
from features.disc.views import standardised
from features.gradcam import grad_cam
from features.heat_maps import in_place, share_within, with_heat
from features.networks.disc_net import trained_disc_net
from features.networks.parts import LAST_CONVOLUTION
from features.recipe import Recipe
from features.registry import extractor
from pipeline.datasets.demo import synthetic_eye

SEGMENTER_SIZE = 160


@pytest.fixture
def network():
    return trained_disc_net(Bundle.open("v1").path(SEGMENTER), SEGMENTER_SIZE)


@pytest.fixture
def view():
    eye = synthetic_eye(0.85, np.random.default_rng(0))
    return standardised(Window.whole(eye).grown(0.8).crop(eye, SEGMENTER_SIZE))


def test_the_heat_map_of_v1_is_grad_cam(network, view):
    evidence = network(view[None])["evidence"].numpy()[0, ..., 0]
    bias = network.get_layer("new_evidence").bias.numpy()
    assert grad_cam(network)(view) * evidence.size == pytest.approx(
        np.maximum(evidence - bias, 0), abs=1e-3
    )


def test_maps_change_when_the_weights_are_randomised(network, view):
    trained, rng = grad_cam(network)(view), np.random.default_rng(0)
    agreements = []
    for _ in range(3):
        network.set_weights(
            [rng.permutation(w.ravel()).reshape(w.shape) for w in network.get_weights()]
        )
        random = grad_cam(network)(view)
        agreements.append(spearmanr(trained.ravel(), random.ravel())[0] if random.any() else 0)
    assert trained.any()
    assert np.mean(agreements) < 0.5


@pytest.mark.parametrize("name", ["attention-cnn", "alexnet"])
def test_a_cell_is_drawn_in_the_middle_of_the_pixels_that_it_sees(name):
    keras.utils.set_random_seed(0)
    deep = extractor(name)
    model = deep.build(Recipe(name=name))
    probe = keras.Model(model.input, model.get_layer(LAST_CONVOLUTION).output)
    cells = np.zeros(probe.output.shape[1:3], np.float32)
    cell = len(cells) * 2 // 5
    cells[cell, cell] = 1
    pictures = tf.random.uniform((4, deep.size, deep.size, 3), 0, 255)
    with tf.GradientTape() as tape:
        tape.watch(pictures)
        output = probe(pictures)[:, cell, cell]
    seen = np.flatnonzero(np.abs(tape.gradient(output, pictures)).sum(axis=(0, 1, 3)))
    drawn = in_place(cells, deep.stride, deep.size).sum(axis=0).argmax()
    assert drawn == pytest.approx((seen[0] + seen[-1]) / 2, abs=2)


def test_the_share_of_heat_in_a_region():
    region = np.zeros((40, 40), bool)
    region[:10] = True
    assert share_within(np.ones((4, 4)), region) == 0.25


def test_a_trace_of_heat_stays_faint_beside_a_strong_map():
    black, spot = np.zeros((32, 32, 3), np.uint8), np.pad([[1.0]], 2)
    strong, trace, none = with_heat([black] * 3, [spot, spot / 100, spot * 0])
    assert strong.max() > 100
    assert trace.max() < 10
    assert not none.any()
