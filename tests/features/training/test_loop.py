import json

import keras
import numpy as np
import pytest
import tensorflow as tf

from features.extractors.networks import Deep
from features.networks.attention import cbam
from features.networks.parts import pixels
from features.recipe import Recipe
from features.training import fine_tuning, loop
from features.training.loop import Schedule, fit
from features.training.settings import LabelledImages


def train(checkpoint, *, stop_at=None, losses=None):
    keras.utils.set_random_seed(0)
    x = keras.Input((4,))
    model = keras.Model(x, {"y": keras.layers.Dense(1)(keras.layers.Dropout(0.3)(x))})
    snapshots = []

    def batch(epoch, step):
        if (epoch, step) == stop_at:
            raise KeyboardInterrupt
        rows = np.random.default_rng([epoch, step]).random((8, 4), np.float32)
        return rows, {"y": rows.sum(axis=1, keepdims=True)}

    def validate():
        snapshots.append(model.get_weights()[0])
        return {"validation_loss": losses[len(snapshots) - 1]}

    history = fit(
        model,
        lambda wanted, found: tf.reduce_mean((wanted["y"] - found["y"]) ** 2),
        batch,
        Schedule(epochs=6, steps=5, learning_rate=0.1, patience=2),
        checkpoint,
        validate=validate if losses else None,
    )
    return model.get_weights()[0], history, snapshots


def test_a_resumed_run_ends_like_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_A_CHECKPOINT", 0)
    unbroken, history, _ = train(tmp_path / "a")
    assert history[-1]["loss"] < history[0]["loss"] / 2
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "b", stop_at=(3, 2))
    assert (train(tmp_path / "b", stop_at=(0, 1))[0] == unbroken).all()


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    weights, history, snapshots = train(tmp_path / "a", losses=[3, 1, 2, 2, 0, 0])
    assert len(history) == 4
    assert (weights == snapshots[1]).all()


def test_the_grid_is_settled_on_validation_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "GRID", ((4, 1e-9), (4, 1e-3)))
    deep = Deep(builder="attention_cnn.attention_cnn", size=192, epochs=3, must_train=True)
    labels = np.arange(16, dtype=np.int32) % 2
    rows = LabelledImages(
        np.ones((16, 192, 192, 3), np.uint8)
        * (40 + 150 * labels).astype(np.uint8)[:, None, None, None],
        labels,
    )
    recipe = deep.complete(Recipe(name="small", grid=True))
    target = tmp_path / "weights.safetensors"
    fine_tuning.fine_tune(lambda: deep.build(recipe), deep.fine_tuning(recipe), rows, rows, target)
    assert json.loads((tmp_path / "history.json").read_text())["chosen"]["learning_rate"] == 1e-3
    assert not list(tmp_path.glob("*.checkpoint"))


def test_each_group_of_weights_learns_at_its_own_rate():
    slow, fast = (keras.Variable(np.zeros(6, np.float32)) for _ in range(2))
    schedule = Schedule(epochs=1, steps=20, learning_rate=0.01)
    adam = loop.GroupedAdam(schedule, [fast, slow], lambda weight: 5.0 if weight is fast else 1.0)
    for gradient in np.random.default_rng(0).normal(0.5, 1, (20, 6)).astype(np.float32):
        adam.apply([tf.constant(gradient)] * 2)
    assert slow.numpy().mean() < -0.01
    assert fast.numpy() == pytest.approx(5 * slow.numpy(), rel=1e-3)


@pytest.mark.parametrize("first", [107, 171, 299, None])
def test_images_only_grow_and_end_at_their_full_size(first):
    deep = Deep(builder="inception.inception", size=299, first_size=first, epochs=1)
    settings = deep.fine_tuning(deep.complete(Recipe(name="any", progressive=True)))
    sizes = [settings.size_at(progress, 299) for progress in np.linspace(0, 1, 50)]
    assert sizes == sorted(sizes)
    assert (sizes[0], set(sizes[-10:])) == (first or 299, {299})


def test_attention_gives_the_same_at_any_size():
    def built(size):
        image = pixels(size)
        return keras.Model(image, cbam(keras.layers.Conv2D(32, 3)(image), "cbam"))

    rng, fixed, free = np.random.default_rng(0), built(12), built(None)
    fixed.set_weights([rng.normal(0, 0.3, weight.shape) for weight in fixed.weights])
    free.set_weights(fixed.get_weights())
    traced = tf.function(lambda x: free(x), [tf.TensorSpec(free.input.shape)])
    picture = rng.random((2, 12, 12, 3), np.float32)
    assert traced(picture).numpy() == pytest.approx(fixed(picture).numpy(), abs=1e-5)
