import configparser
import sys

from tests.helpers import ROOT, glaucoma


def test_the_screening_install_asks_for_the_same_versions_as_the_plain_one():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lines = (ROOT / "requirements-screening.txt").read_text().splitlines()
    assert {line for line in lines if line[0] != "#"} < set(
        setup["options"]["install_requires"].splitlines()
    )


def test_a_missing_library_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "cdr.drawing", None)
    result = glaucoma("steps", tmp_path / "eye.jpg", "--out", tmp_path / "steps.png")
    assert result.exit_code == 1
    assert "needs cdr.drawing" in result.output
    assert "pip install ." in result.output
