"""A Sphinx extension that gathers the site's pages into its source folder, before each build.

The repository's Markdown stays plain, so that it reads well without the site. The copies keep their
places, so relative links hold. They gain the navigation, and a page for each source file that they
link to.
"""

import os
import re
import shutil
from pathlib import Path

from reference import complete_docstring, reference_pages
from sphinx.application import Sphinx
from sphinx.config import Config

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", "CHANGELOG.md", "docs/**/*.md", "benchmarks/**/*.md", "examples/README.md"]
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+(?=[)#])")
MODULE = re.compile(r"`(sp2rl[a-z.]*)`")
LANGUAGES = {".py": "python", ".toml": "toml"}

SIDEBAR = {
    "Guides": "docs/nlp-guide docs/networks docs/rl-guide docs/crf-layer docs/own-task examples/README",
    "Tasks": "docs/tasks/*",
    "Data and features": "docs/token-files docs/features docs/vectors docs/tables",
    "Learning": "docs/learners/README docs/compatibility docs/reductions docs/classifiers docs/diagnosis",
    "Environments": "docs/environments docs/environment-ids",
    "Predicting": "docs/command-line docs/decoders docs/model-files",
    "Results": "docs/studies benchmarks/README",
    "Reference": "docs/api docs/glossary docs/limits genindex",
    "Development": "docs/architecture docs/contributing CHANGELOG",
}
"""The pages under each caption. The build fails on a page that is neither here nor in `SUBPAGES`."""

SUBPAGES = {
    "docs/learners/README.md": "*",
    "docs/studies.md": "studies/*",
    "docs/api.md": "api/*",
    "benchmarks/README.md": "results/*",
}


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", gather)
    # numpydoc rewrites the sections at the default priority, 500.
    app.connect("autodoc-process-docstring", complete_docstring, priority=400)
    return {"parallel_read_safe": True}


def gather(app: Sphinx, config: Config) -> None:
    source = Path(app.srcdir)
    pages = {path.relative_to(ROOT).as_posix() for pattern in PAGES for path in ROOT.glob(pattern)}
    texts = {page: _with_site_links(ROOT / page, source) for page in pages}
    texts |= reference_pages("docs/api", "\n".join(texts.values()))
    texts["docs/api.md"] = MODULE.sub(r"[`\1`](api/\1.rst)", texts["docs/api.md"])
    texts["index.md"] = texts.pop("README.md")
    for caption, names in SIDEBAR.items():
        texts["index.md"] += _toctree(names, f":caption: {caption}")
    for page, names in SUBPAGES.items():
        texts[page] += _toctree(names)
    for page, text in texts.items():
        if page.startswith("benchmarks/results/studies/"):  # Each study's own page leads to these.
            text = f"---\norphan: true\n---\n{text}"
        _write(source / page, text)


def _with_site_links(page: Path, source: Path) -> str:
    """The text of `page`, with each link leading to what stands for its target in `source`."""

    def site_link(link: re.Match[str]) -> str:
        target = (page.parent / link[0]).resolve()
        if not target.exists():  # Sphinx reports it, with the line.
            return link[0]
        return Path(os.path.relpath(_bring(target, source), page.parent)).as_posix()

    return LINK.sub(site_link, page.read_text("utf-8"))


def _bring(target: Path, source: Path) -> Path:
    """Put a link's target into `source`, and return where its page would lie in the repository."""
    name = target.relative_to(ROOT).as_posix()
    if name == "README.md":
        return ROOT / "index.md"
    if (target / "README.md").exists():
        return target / "README.md"
    if target.is_dir() or target.suffix in LANGUAGES:
        _write(source / f"{name}.md", f"---\norphan: true\n---\n# `{name}`\n{_listing(target)}")
        return ROOT / f"{name}.md"
    if target.suffix != ".md":
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(target, source / name)
    return target


def _listing(target: Path) -> str:
    """Markdown that shows a source file, or all those in a folder."""
    if target.is_file():
        return f"\n````{LANGUAGES[target.suffix]}\n{target.read_text('utf-8')}````\n"
    files = sorted(file for file in target.rglob("*") if file.suffix in LANGUAGES)
    return "".join(f"\n## `{file.relative_to(target)}`\n{_listing(file)}" for file in files)


def _toctree(names: str, *options: str) -> str:
    return "\n".join(["", "```{toctree}", ":hidden:", ":glob:", *options, *names.split(), "```\n"])


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
