"""Sphinx's settings. `make docs` builds the site from the pages that `pages.py` gathers."""

import sys
from pathlib import Path

import sp2rl

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "sp2rl"
release = sp2rl.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "pages"]

html_theme = "furo"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_show_copyright = html_show_sourcelink = False
myst_heading_anchors = 4
smartquotes = False  # They would turn an option's two hyphens into a dash.

default_role = "code"  # Docstrings mark code with single backticks, as Markdown does.
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # Array aliases expand to several lines, and Parameters give the types.
autosummary_generate = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
