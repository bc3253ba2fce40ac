"""What a command, a page or a written file says points only to what an installed user has."""

import ast
import re

import pytest

from lens_exporter.commands.shipped_files import PACKAGE, portable_files, shipped
from tests.support import ROOT

_PAGES = "|".join(re.escape(path.name) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
_TARGETS = "|".join(re.findall(r"(?m)^(\w[\w-]*):", (ROOT / "Makefile").read_text(encoding="utf-8")))
ONLY_IN_A_CLONE = re.compile(rf"(?<![\w/.])(?:docs/|scripts/|benchmarks[/.]\w|(?:{_PAGES})\b)|`make (?:{_TARGETS})\b")


def strings_of(source):
    """All but docstrings, though with a command's, which is its help."""
    tree = ast.parse(source)
    commands = [node for node in ast.walk(tree) if re.search(r"\.(command|group)\(", _decorators(node))]
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    unprinted = docstrings - {command.body[0].value for command in commands if ast.get_docstring(command)}
    return [str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in unprinted]


def _decorators(node):
    return " ".join(map(ast.unparse, getattr(node, "decorator_list", ())))


def pointers(texts):
    return [line for text in texts for line in text.splitlines() if ONLY_IN_A_CLONE.search(line)]


def test_no_message_or_help_points_into_a_clone():
    sources = [path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")]
    assert pointers(text for source in sources for text in strings_of(source)) == []


def test_nor_does_a_page_or_a_file_that_install_writes():
    pages = [path for pattern in ("*.html", "*.js", "*.md") for path in (PACKAGE / "web").rglob(pattern)]
    files = portable_files() | shipped("deploy/*/*.*", "deploy/systemd/*/*")
    assert pointers([*(path.read_text(encoding="utf-8") for path in pages), *files.values()]) == []


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ('echo(f"{step}. docs/deployment.md has the rest.")', 1),
        ('raise Error("See alerts.md,\\nor run `make docs`.")', 2),
        ('@click.command()\ndef serve():\n    """See README.md."""', 1),
        ('def helper():\n    """See docs/alerts.md."""', 0),
        ('echo("See https://example.org/docs/api to make docs of your own.")', 0),
    ],
)
def test_what_counts_as_a_pointer(source, found):
    assert len(pointers(strings_of(source))) == found
