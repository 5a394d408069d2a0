"""The manual's examples run, and its links lead somewhere.

A page's ```python blocks share one namespace. Its `modelgen build` lines run too, and its other
commands must parse. A block fenced as ```python notest or ```sh notest is left out.

MODELGEN_MANUAL names a folder whose README.md, docs/ and models/ replace the checkout's.
"""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from modelgen.cli import main
from modelgen.cli.options import make_parser

ROOT = Path(os.environ.get("MODELGEN_MANUAL") or Path(__file__).parents[1]).resolve()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?(?:\S*/)?modelgen ((?:\\\n|[^&|>\n])*)", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Stands in for the checkout, with its own `generated` package."""

    def forget_generated():
        for name in [name for name in sys.modules if name.partition(".")[0] == "generated"]:
            del sys.modules[name]

    shutil.copytree(ROOT / "models", tmp_path / "models")
    (tmp_path / "generated").mkdir()
    (tmp_path / "generated" / "__init__.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    forget_generated()
    yield
    forget_generated()


@each_page
@pytest.mark.slow
def test_examples_run(page, readers_folder):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # a failure shows the page's line
            exec(compile(padding + block[2], page, "exec"), namespace)
        elif block[1] == "sh":
            for line in COMMAND.findall(block[2]):
                words = shlex.split(line.replace("\\\n", " "), comments=True)
                if (
                    not words[0].startswith("-")
                    and make_parser().parse_args(words).command == "build"
                ):
                    assert main(words) == 0


@pytest.mark.slow
def test_the_notebook_is_executed_and_still_runs(readers_folder):
    notebook = json.loads((ROOT / "docs" / "jack_in_the_box.ipynb").read_text("utf-8"))
    cells, namespace = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"], {}
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        exec("".join(cell["source"]), namespace)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_images_resolve(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)', text):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
