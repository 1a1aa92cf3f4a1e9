import time
from concurrent.futures import ThreadPoolExecutor

from features.resources import load_once


def test_many_threads_share_one_load():
    def slow():
        time.sleep(0.02)
        return object()

    key = object()
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: load_once(key, slow), range(8)))) == 1
