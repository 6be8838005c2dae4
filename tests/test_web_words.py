"""No flag or shell command reaches the web page."""

import ast
import json
import re

import pytest
from samples import ROOT

from foldgauge.text import WORDING, worded
from foldgauge.web.wording import WORDS

SOURCE = ROOT / "src/foldgauge"
SHELL = re.compile(r"(?<![\w!-])--[a-z{][\w-]*|(?:`|<code>|^)foldgauge [a-z]+|run <code>|pip install")
# The server runs none of the commands that use these files.
OTHER_COMMANDS = re.compile(
    r"cli/(options|ranking|assess|benchmark|ema|rank|study|landscape|progress)\.py|workflows/(rounds/|benchmark|ema|progress)"
    r"|ranking/|report/round\.py|report/templates/(round|ranking|benchmark|ema|forms|progress|study)\.html"
    r"|scoring/alignment\.py|web/(command|guard|server|queue|commands|worker|wording)\.py"
)
# The server never gives the options, files or folders that lead to these.
NEVER_SHOWN = {
    "cli/compare.py": ["--scores"],
    "cli/ensemble.py": ["--ensemble", "--report"],
    "ensembles/significance.py": ["--sd-table"],
    "io/ligand_files.py": ["--{"],
    "io/outputs.py": ["`foldgauge "],
    "pairing/structural.py": ["one to align"],
    "parallel/cluster.py": ["--cluster"],
    "report/addresses.py": ["foldgauge explain", " --"],  # The page's words hide the element that holds it.
}


@pytest.fixture
def on_the_page(monkeypatch):
    monkeypatch.setenv(WORDING, json.dumps(WORDS))


def texts(node):
    """A module's strings but its docstrings, as the page would show them."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "worded":
        yield from map(worded, texts(node.args[0]))
    elif isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        yield from (text for part in node.values if isinstance(part, ast.FormattedValue) for text in texts(part))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        yield from (text for child in ast.iter_child_nodes(node) for text in texts(child))


def test_every_flag_and_command_that_the_page_can_show_has_its_words(on_the_page):
    left = []
    for path in [*SOURCE.rglob("*.py"), *SOURCE.glob("report/templates/*"), *SOURCE.glob("report/static/*.js")]:
        if OTHER_COMMANDS.match(name := path.relative_to(SOURCE).as_posix()):
            continue
        source = path.read_text("utf-8")
        found = texts(ast.parse(source)) if path.suffix == ".py" else source.splitlines()
        for text in map(worded, found) if path.suffix == ".html" else found:
            if SHELL.search(text) and not any(part in text for part in NEVER_SHOWN.get(name, [])):
                left.append(f"{name}: {text}")
    assert left == []


def test_only_whole_flags_are_replaced_and_only_on_the_page(monkeypatch):
    text = "<code>--chain</code> or --chains, --measure and --measures"
    assert worded(text) == text
    monkeypatch.setenv(WORDING, json.dumps(WORDS))
    assert worded(text) == "“Chains” or --chains, “Measure” and “Measures”"
