"""The examples of the manual and of the docstrings run, and both cover the public names."""

import doctest
import inspect
import re
import shlex
import sys
import typing

import pytest
from samples import EXAMPLES, ROOT

import foldgauge

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = {name: getattr(foldgauge, name) for name in foldgauge.__all__}
PUBLIC |= {f"arrays.{name}": getattr(foldgauge.arrays, name) for name in foldgauge.arrays.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
CLASSES = [name for name, value in PUBLIC.items() if inspect.isclass(value)]


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(EXAMPLES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, command, scratch_folder, capsys, monkeypatch):
    """The examples run as in a terminal. A `text` block right after one has lines of its output, or `...`."""
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    names = {}
    for language, code, shown in re.findall(
        r"(?s)```(sh|python)\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text()
    ):
        printed = ""
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        for line in re.findall(r"(?m)^foldgauge .*(?:examples/|results/).*", code.replace("\\\n", " ")):
            done = command(*shlex.split(line, comments=True)[1:])
            assert done.status == 0, (line, done.err)
            printed += done.out + done.err
        for line in shown.replace("...\n", "").splitlines() if printed else ():
            assert " ".join(line.split()) in " ".join(printed.split())


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / path if path else page
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    text = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in text] == []


def test_every_public_name_is_documented():
    text = (ROOT / "docs/library.md").read_text()
    assert [name for name in foldgauge.__all__ if not re.search(rf"\b{name}\b", text)] == []
    assert all(getattr(foldgauge, name) for name in foldgauge.__all__)


def test_docstring_examples(scratch_folder):
    """Each example starts without any names, as it does for a user who copies it."""
    runner = doctest.DocTestRunner(verbose=False)
    for name in FUNCTIONS + CLASSES:
        for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
            runner.run(example)
    assert runner.tries > len(FUNCTIONS)
    assert runner.failures == 0


def sections(documented):
    """The text under each heading of a NumPy-style docstring."""
    _, *parts = re.split(r"(?m)^(\w+)\n-+\n", inspect.getdoc(documented))
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_result_and_use(name):
    found, signature = sections(PUBLIC[name]), inspect.signature(PUBLIC[name])
    assert "Returns" in found or signature.return_annotation is None
    assert f"foldgauge.{name}(" in found["Examples"]
    listed = set(", ".join(re.findall(r"(?m)^(\S.*?)(?: : .*)?$", found["Parameters"])).split(", "))
    expected = set()
    for parameter in signature.parameters.values():
        if parameter.kind != parameter.VAR_KEYWORD:
            expected.add(parameter.name)
        elif name in ("score", "rank"):  # These two describe the shared keywords, and the others point to them.
            expected.update(typing.get_args(parameter.annotation)[0].__annotations__)
        else:
            expected.add(f"**{parameter.name}")
    assert listed == expected


# A header's fields are its raw text, and `score` describes the fields of the other two.
@pytest.mark.parametrize("name", sorted({*CLASSES} - {"Header", "Options", "Selection"}))
def test_a_class_documents_its_attributes(name):
    text = " ".join(sections(PUBLIC[name]).values())
    attributes = [attribute for attribute in inspect.get_annotations(PUBLIC[name]) if not attribute.startswith("_")]
    assert [attribute for attribute in attributes if not re.search(rf"\b{attribute}\b", text)] == []


def test_no_page_has_a_heading_twice():
    for page in (ROOT / "docs").glob("*.md"):
        headings = re.findall(r"(?m)^## .*", page.read_text())
        assert len(headings) == len(set(headings)), page.name
