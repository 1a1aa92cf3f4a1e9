import shutil

import pytest

import pipeline
from cdr.window import resize
from tests.helpers import save


def shortcuts(found):
    return set(found.shortcuts.query("is_shortcut")["cue"])


def test_planted_faults_are_found(eyes, artifacts):
    assert not shortcuts(pipeline.audit(eyes, artifacts=artifacts))
    for path in (eyes / "glaucoma").iterdir():
        save(path, resize(pipeline.read_photo(path).pixels, 300, 300))
    shutil.copy(eyes / "normal" / "synthetic_00.jpg", eyes / "glaucoma" / "synthetic_99.jpg")
    found = pipeline.audit(eyes, artifacts=artifacts)
    assert "size" in shortcuts(found)
    assert found.pairs[["identical", "conflicting_labels", "across_parts"]].to_numpy().tolist() == [
        [True, True, False]
    ]
    assert (found.folder / "pairs.jpg").exists()


def test_a_photograph_filed_under_two_patients_is_counted(eyes, artifacts):
    first = eyes / "normal" / "synthetic_00.jpg"
    shutil.copy(first, eyes / "normal" / "1_left.jpg")
    first.rename(eyes / "normal" / "2_left.jpg")
    found = pipeline.audit(eyes, artifacts=artifacts)
    assert found.pairs["different_patients"].tolist() == [True]
    assert "not checked for 23 of the 25 images" in found.findings()[2]


@pytest.mark.parametrize(
    ("name", "identical", "least_pairs", "size_is_shortcut"),
    [
        ("edc", None, 170, True),
        ("hygd", 10, 10, False),
        ("acrima", 0, 0, True),
        ("refuge", 0, 0, False),
    ],
)
def test_the_public_sets_known_traps(
    real_data, public_workspace, name, identical, least_pairs, size_is_shortcut
):
    found = pipeline.audit(name, data_root=real_data, artifacts=public_workspace)
    assert identical in (None, found.pairs["identical"].sum())
    assert len(found.pairs) >= least_pairs
    assert not found.pairs["across_parts"].any()
    assert ("size" in shortcuts(found)) == size_is_shortcut
