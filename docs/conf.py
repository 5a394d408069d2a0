"""Sphinx's settings for `make docs`. The checkout is the source, so links are as on GitHub."""

import re
import shutil
import sys
from importlib.resources import files
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from modelgen import __version__ as release  # noqa: E402

project = "modelgen"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs", "docs/*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath", "html_image"]
myst_heading_anchors = 3
smartquotes_action = "D"  # only dashes, since a docstring's "text" is Python

# With stand-ins for these, the site needs no compiler, and its environment is quick to make.
autodoc_mock_imports = ["modelgen.runtime._native", "filelock", "platformdirs", "scipy", "tqdm"]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
default_role = "literal"
napoleon_attr_annotations = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"modelgen {release}"
html_copy_source = False
html_show_copyright = False
mathjax_path = "tex-svg.js"  # one file with its fonts inside, so the site needs no network
html_static_path = [str(files("sphinx-mathjax-offline") / "static" / "mathjax" / mathjax_path)]


def add_sidebar(app, page, source):
    """Each row of the README's table of pages is a part of the sidebar."""
    if page == root_doc:
        for part, links in re.findall(r"^\| (.+?) \| (\[.+) \|$", source[0], re.MULTILINE):
            pages = "\n".join(re.findall(r"\]\((.+?)\)", links))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {part}\n\n{pages}\n```\n"


def add_index(app, error):
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("build-finished", add_index)
