"""Every example, and the Python, shell and TOML blocks of every page, run offline in a new folder."""

import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from sp2rl import recipes
from sp2rl.cli import main
from sp2rl.data.downloads import datasets, is_dataset_name
from sp2rl.study.definition import read_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
INDEXES = [ROOT / "benchmarks/README.md", ROOT / "examples/README.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")


def name_of(path):
    return str(path.relative_to(ROOT))


def blocks(page, *languages):
    return [code for kind, code in BLOCK.findall(page.read_text("utf-8")) if kind in languages]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder with the parts of a clone that pages name."""
    for name in ("envs", "policies", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def run_script(path, monkeypatch):
    for module in re.findall(
        r"(?:import|from) (torch|stable_baselines3|sb3_contrib)", path.read_text("utf-8")
    ):
        pytest.importorskip(module)
    monkeypatch.setattr(sys, "argv", [str(path)])
    monkeypatch.syspath_prepend(path.parent)
    runpy.run_path(str(path), run_name="__main__")


def stand_in(source, split):
    """Built-in data in place of a download, or of a file that the reader would bring."""
    if source is None or Path(source).exists() or source.startswith("builtin:"):
        return source
    if is_dataset_name(source):
        name, _, part = source.partition("#")[0].partition(":")
        assert part in datasets()[name]["splits"]
    return f"builtin:{split}"


def run_command(words):
    """Parse any command, and run it unless it needs a file that the page has not made."""
    args = main.build_parser().parse_args(words)
    if words[0] == "study":  # test_study_examples.py runs them.
        assert not args.file.startswith("examples/") or read_study(args.file).cells
        return
    if getattr(
        args, "network", None
    ):  # It would download, or need PyTorch. tests/nn has the command.
        return
    if words[0] in ("predict", "evaluate", "diagnose") and not Path(args.model).exists():
        return
    if words[0] == "predict" and not Path(args.data).exists():
        stand_in(args.data, "test")
        return
    for option, split in (("data", "dev" if words[0] == "train" else "test"), ("dev", "test")):
        if hasattr(args, option):
            setattr(args, option, stand_in(getattr(args, option), split))
    assert not args.run(args)


def run_shell(code):
    for line in code.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if Path(program).name == "sp2rl":
            run_command(words)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text("utf-8")


def build_toml(code, path):
    path.write_text(code, "utf-8")
    keys = tomllib.loads(code)
    if "task" in keys:
        recipes.make_task(recipes.read_recipe("task", path))
    elif "learner" in keys:
        task = recipes.make_task(recipes.Recipe("chunking"))
        recipes.make_learner(recipes.read_recipe("learner", path), task)
    else:
        read_study(path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "sh", "toml")], ids=name_of
)
def test_the_code_of_a_page_runs(page, clone, monkeypatch):
    script = clone / "page.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    run_script(script, monkeypatch)
    for code in blocks(page, "toml"):
        build_toml(code, clone / "page.toml")
    for code in blocks(page, "sh"):
        run_shell(code)


def test_no_code_escapes_under_another_language():
    for page in PAGES:
        assert not blocks(page, "py", "python3", "bash", "shell", "console"), page
        assert not any(re.search(r"\bsp2rl\b", code) for code in blocks(page, "")), page


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=name_of)
def test_an_example_runs_and_reports(example, clone, monkeypatch, capsys):
    run_script(example, monkeypatch)
    assert capsys.readouterr().out


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *INDEXES], ids=name_of)
def test_links_lead_somewhere(page):
    for link, anchor in LINK.findall(prose(page)):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"
