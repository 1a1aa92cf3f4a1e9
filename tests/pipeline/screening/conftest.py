import shutil

import numpy as np
import pytest

from pipeline.datasets.demo import demo_folder
from tests.helpers import save

REFERRED, ROUTINE = (21, 14, 19, 23, 10, 13), (7, 5, 19, 25, 22, 6)  # the demo's clearest eyes


@pytest.fixture
def photograph(tmp_path):
    """Put a synthetic eye under a name: one to refer, a routine one, or a black picture."""
    used = {"refer": 0, "routine": 0}

    def put(name, action="routine"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if action == "retake":
            return save(path, np.zeros((99, 99, 3), np.uint8))
        used[action] += 1
        number = (REFERRED if action == "refer" else ROUTINE)[used[action] - 1]
        folder = demo_folder() / ("glaucoma" if action == "refer" else "normal")
        return shutil.copy(folder / f"synthetic_{number:02}.jpg", path)

    return put
