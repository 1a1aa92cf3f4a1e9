"""Blocks marked `bash` or `python` are run. Commands in `sh` blocks need data, time or a server,
so they are only parsed."""

import re
import shlex

import pytest

from pipeline.cli.app import app
from tests.helpers import ROOT, fill_study, glaucoma

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMAND = re.compile(r"(?:^|/)(?:glaucoma|python run_pipeline\.py) (.+)", re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_work_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill_study(tmp_path)
    for folder in ("results", "start"):
        (tmp_path / folder).mkdir()

    text = page.read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
        for line in COMMAND.findall(block):
            name, *arguments = shlex.split(line, comments=True)
            if language == "bash":
                result = glaucoma(name, *arguments)
                assert result.exit_code == 0, result.output
            else:
                assert app.commands[name].make_context(name, arguments)
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
