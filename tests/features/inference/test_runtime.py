import threading

import keras
import numpy as np
import pytest

from features import resources
from features.errors import ExtractorError
from features.inference import precision, runtime


def scaling():
    x = keras.Input((4, 4, 3))
    twice = keras.layers.Conv2D(3, 1, kernel_initializer=keras.initializers.Constant(2 / 3))
    return keras.Model(x, {"twice": twice(x)})


def answer(build=scaling):
    resources._loaded.clear()
    return runtime.load_network("scaling", build, "float32")(np.ones((4, 4, 3)))["twice"]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLAUCOMA_CACHE", str(tmp_path))
    monkeypatch.setattr(resources, "_loaded", {})


def test_a_network_is_built_once_a_machine():
    answer()
    assert answer(lambda: pytest.fail("built twice")) == pytest.approx(2)


@pytest.mark.parametrize("ending", [".bin", ".xml", ".checksum"])
@pytest.mark.parametrize("damage", [None, lambda data: data[:9], lambda data: bytes(len(data))])
def test_a_damaged_conversion_is_made_again(tmp_path, ending, damage):
    answer()
    (file,) = tmp_path.glob(f"networks/*{ending}")
    content = file.read_bytes()
    file.unlink()
    if damage:
        file.write_bytes(damage(content))
    assert answer() == pytest.approx(2)


def test_the_first_call_is_made_before_any_thread_can_race_for_it(monkeypatch):
    calls = []
    monkeypatch.setattr(
        runtime.Network, "__call__", lambda *_: calls.append(threading.current_thread())
    )
    runtime.load_network("scaling", scaling)
    assert calls == [threading.current_thread()]


def test_bfloat16_is_never_silently_replaced(monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda: False)
    with pytest.raises(ExtractorError, match="--precision float32"):
        runtime.load_network("scaling", scaling, "bfloat16")
