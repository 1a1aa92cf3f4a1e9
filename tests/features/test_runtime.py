import threading

import keras
import numpy as np
import pytest

from features import runtime


def doubling():
    x = keras.Input((4, 4, 3))
    return keras.Model(x, {"twice": keras.layers.Rescaling(2.0)(x)})


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLAUCOMA_CACHE", str(tmp_path))
    monkeypatch.setattr(runtime, "_loaded", {})


def test_a_network_is_built_once_a_machine():
    runtime.runner("doubling", doubling)
    runtime._loaded.clear()
    again = runtime.runner("doubling", lambda: pytest.fail("built twice"))
    assert (again(np.ones((4, 4, 3)))["twice"] == 2).all()


def test_the_first_call_is_made_before_any_thread_can_race_for_it(monkeypatch):
    calls = []
    monkeypatch.setattr(
        runtime.Runner,
        "__call__",
        lambda *_: calls.append((threading.current_thread(), runtime._loading.locked())),
    )
    runtime.runner("doubling", doubling)
    assert calls == [(threading.current_thread(), True)]
