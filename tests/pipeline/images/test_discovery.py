import io

import numpy as np
import pytest
from PIL import Image

from pipeline import InputError
from pipeline.core.files import own_folder
from pipeline.images.discovery import find_images
from pipeline.images.inputs import gather


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"\xff\xd8\xff")


def test_photographs_are_found_and_clutter_is_not(tmp_path):
    wanted = ["a/x.JPG", "b/x.JPG", "b/c/глаз (2) [1].Tiff", "no-ending", "phone.heic"]
    touch(tmp_path, *wanted, "._x.jpg", "__MACOSX/x.jpg", "Thumbs.db", ".DS_Store", "labels.csv")
    touch(own_folder(tmp_path / "out"), "mask.png")
    assert {path.relative_to(tmp_path).as_posix() for path in find_images(tmp_path)} == set(wanted)


def test_links_are_followed_once(tmp_path):
    touch(tmp_path, "elsewhere/x.jpg", "root/y.jpg")
    (tmp_path / "root" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root" / "loop").symlink_to(tmp_path / "root")
    assert [path.name for path in find_images(tmp_path / "root")] == ["y.jpg", "x.jpg"]


def test_each_file_is_taken_once_under_a_name_of_its_own(tmp_path):
    touch(tmp_path, "a/x.jpg", "b/x.jpg")
    inputs = gather([tmp_path / "a", tmp_path / "b", tmp_path / "a" / "x.jpg"])
    assert [one.name for one in inputs] == ["x.jpg", "2/x.jpg"]


def test_pictures_without_an_ending_are_found_by_their_content(tmp_path):
    kinds = ["AVIF", "BMP", "GIF", "JPEG2000", "PPM", "TIFF", "WEBP"]
    for kind in kinds:
        Image.new("RGB", (40, 40)).save(tmp_path / kind, kind)
    (tmp_path / "notes").write_text("BMI was not recorded for these patients.")
    assert [path.name for path in find_images(tmp_path)] == kinds


def test_pillow_images_are_handed_on_as_arrays(tmp_path, retina):
    (alone,) = gather(Image.fromarray(retina))
    assert np.array_equal(alone.source, retina)

    Image.fromarray(retina).save(whole := io.BytesIO(), "JPEG")
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[:5000])
    with Image.open(whole) as sound, Image.open(tmp_path / "cut.jpg") as cut:
        first, second = gather([sound, cut])
    assert first.source.shape == retina.shape
    assert second.source == tmp_path / "cut.jpg"


@pytest.mark.parametrize("given", [None, 7, b"\xff\xd8", [{"path": "a.jpg"}]])
def test_other_objects_are_refused_with_what_would_do(given):
    with pytest.raises(InputError, match="a path, a NumPy array or a Pillow image"):
        gather(given)
