import json
from pathlib import Path

import keras
import numpy as np
import pytest
import skimage.data
from safetensors.numpy import save_file

from features.errors import ExtractorError
from features.networks import pretrained
from features.networks.attention import cbam
from features.networks.dinov2 import dinov2
from features.recipe import Recipe
from features.registry import extractor

PATCH = skimage.data.astronaut()[:224, 112:336]
# The first features of PATCH from the PyTorch implementations that publish these weights.
PUBLISHED = json.loads(Path(__file__).with_name("published_features.json").read_text())


def completed(name, **settings):
    return extractor(name).complete(Recipe(name=name, crop="none", equalise=False, **settings))


def vector(name, image, **settings):
    return extractor(name).load(completed(name, epochs=0, **settings), None)(image).values


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_inception_matches_timm(real_data):
    reference = np.load(real_data / "reference" / "inception_v3_tv_in1k.npz")
    exact = vector("inception", reference["image"], precision="float32")
    assert exact == pytest.approx(reference["pooled"], abs=1e-4)
    assert cosine(vector("inception", reference["image"]), exact) > 0.998


@pytest.mark.parametrize("name", PUBLISHED)
def test_features_match_the_publishers_implementation(name):
    found = vector(name, PATCH, precision="float32")[PUBLISHED[name]["columns"]]
    assert found == pytest.approx(PUBLISHED[name]["values"], abs=1e-3)


def test_dinov2_matches_its_authors_code_at_the_size_it_was_trained_at():
    # Every 48th feature. At other sizes they resample the positions a little differently.
    theirs = [-3.4187, -0.6603, 4.9517, 2.8248, 1.4308, -1.0806, 0.4912, -3.616]
    theirs += [-0.9474, 0.0419, 1.324, 0.7949, 0.2425, -0.0122, 0.2098, -1.3132]
    image = np.pad(skimage.data.astronaut(), ((3, 3), (3, 3), (0, 0))).astype(np.float32)
    ours = dinov2(pretrained.DINOV2_SMALL.load(), 518)(image[None])["features"].numpy()[0]
    assert ours[::48] == pytest.approx(theirs, abs=1e-3)


def test_the_attention_cnn_has_the_papers_layers():
    model = extractor("attention-cnn").build(completed("attention-cnn"))
    convolutions = [layer for layer in model.layers if isinstance(layer, keras.layers.Conv2D)]
    assert [layer.output.shape[1] for layer in convolutions] == [254, 125, 60, 28, 12, 4]
    assert [layer.count_params() for layer in convolutions] == [896, 18_496, *[36_928] * 4]
    assert model.get_layer("flatten").output.shape[1] == 256
    assert [model.get_layer(name).count_params() for name in ("dense", "logits")] == [32_896, 258]


def test_cbam_starts_as_the_identity():
    x = keras.Input((9, 9, 32))
    values = np.random.default_rng(0).random((2, 9, 9, 32), np.float32)
    assert (keras.Model(x, cbam(x, "cbam"))(values).numpy() == values).all()


def test_random_weights_are_never_a_fallback(tmp_path, monkeypatch):
    with pytest.raises(ExtractorError, match="random weights"):
        completed("attention-cnn", epochs=0)
    with pytest.raises(ExtractorError, match="No weights"):
        pretrained.INCEPTION_V3.load(str(tmp_path))
    save_file({"other": np.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(ExtractorError, match="another network"):
        extractor("inception").build(completed("inception", weights=str(tmp_path)))

    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, **__: tmp_path / "model.safetensors"
    )
    with pytest.raises(ExtractorError, match="damaged"):
        pretrained.INCEPTION_V3.load()
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: 1 / 0)
    with pytest.raises(ExtractorError, match="--weights"):
        pretrained.INCEPTION_V3.load()


def test_alexnet_takes_a_users_weights_in_torchvisions_layout(tmp_path):
    shapes = {"features.0": (64, 3, 11, 11), "features.3": (192, 64, 5, 5)}
    shapes |= {"features.6": (384, 192, 3, 3), "features.8": (256, 384, 3, 3)}
    shapes |= {
        "features.10": (256, 256, 3, 3),
        "classifier.1": (4096, 9216),
        "classifier.4": (4096, 4096),
    }
    tensors = {f"{name}.weight": np.zeros(shape, np.float16) for name, shape in shapes.items()}
    tensors |= {
        f"{name}.bias": np.arange(shape[0], dtype=np.float32) for name, shape in shapes.items()
    }
    # PyTorch flattens channel by channel, so input 5 * 36 is the sixth channel's bias.
    tensors["classifier.1.weight"][0, 5 * 36] = tensors["classifier.4.weight"][0, 0] = 1
    save_file(tensors, tmp_path / "alexnet.safetensors")
    deep, recipe = extractor("alexnet"), completed("alexnet", weights=str(tmp_path), epochs=0)
    assert deep.starts_pretrained(recipe)
    assert not deep.starts_pretrained(completed("alexnet"))
    assert deep.build(recipe)(PATCH[None].astype(np.float32))["features"][0, 0] == 5
