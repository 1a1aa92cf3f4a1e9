"""Every name in the API reference has a docstring with an example, and the example works."""

import doctest
import inspect
import pkgutil
import re
import shutil

import pytest

import pipeline
from tests.helpers import ROOT, fill_study

DOCUMENTED = re.findall(r"^::: (\S+)", (ROOT / "docs" / "reference.md").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The files that the examples name, with `eyes` extracted and classified."""
    folder = tmp_path_factory.mktemp("docstrings") / "study"
    fill_study(folder)
    pipeline.extract(folder / "eyes", "cdr", artifacts=folder / "artifacts")
    pipeline.classify(artifacts=folder / "artifacts")
    return folder, shutil.copytree(folder, folder.with_name("untouched"))


def test_the_reference_has_every_public_name():
    assert {f"pipeline.{name}" for name in pipeline.__all__} <= set(DOCUMENTED)


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_works(name, study, monkeypatch):
    folder, untouched = study
    shutil.rmtree(folder)
    monkeypatch.chdir(shutil.copytree(untouched, folder))

    documented = pkgutil.resolve_name(name)
    if inspect.isfunction(documented):
        described = re.findall(r"\w+", " ".join(re.findall(r"^(.+) : ", documented.__doc__, re.M)))
        assert set(inspect.signature(documented).parameters) <= set(described)
    examples = doctest.DocTestFinder().find(documented, name)
    assert any(test.examples for test in examples)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not sum(runner.run(test).failed for test in examples)
