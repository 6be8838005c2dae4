"""The manual's examples run."""

import re
import shlex

import pytest
from samples import EXAMPLES, ROOT

import foldgauge

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(EXAMPLES)
    text, names = page.read_text(), {}
    for line in re.findall(r"(?m)^foldgauge .*(?:examples/|results/).*", text.replace("\\\n", " ")):
        done = command(*shlex.split(line, comments=True)[1:])
        assert done.status == 0, (line, done.err)
    for code in re.findall(r"(?s)```python\n(.*?)```", text):
        exec(code, names)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_every_public_name_is_documented():
    text = (ROOT / "docs/library.md").read_text()
    assert [name for name in foldgauge.__all__ if not re.search(rf"\b{name}\b", text)] == []
    assert all(getattr(foldgauge, name) for name in foldgauge.__all__)
