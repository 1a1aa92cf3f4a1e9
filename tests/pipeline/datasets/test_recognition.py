import numpy as np

from benchmarks.recognition import EDITS
from pipeline.datasets.demo import synthetic_eye
from pipeline.datasets.duplicates import perceptual_hash, signature
from pipeline.datasets.recognition import seen_before
from pipeline.storage.image_cache import ImageCache
from tests.helpers import save


def test_a_training_photograph_is_known_however_it_was_changed(retina, tmp_path):
    changed = [np.fliplr(retina), *(edit(retina) for edit in EDITS.values())]
    others = [np.flipud(retina), synthetic_eye(0.5, np.random.default_rng(0)), retina * 0]
    files = [save(tmp_path / f"{n}.jpg", image) for n, image in enumerate(changed + others)]
    known, cache = [perceptual_hash(signature(retina))], ImageCache(tmp_path / "cache")
    found = seen_before([*files, tmp_path / "gone.jpg"], known, cache)
    assert found.tolist() == [True] * len(changed) + [False] * 4
    assert not seen_before(files, [], cache).any()
