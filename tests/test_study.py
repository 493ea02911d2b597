import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_tasks import Parity
from sklearn.linear_model import LogisticRegression
from study_helpers import small_study

import sp2rl
from sp2rl import InputError, extras
from sp2rl.cli.main import run
from sp2rl.study import report, report_study, run_study
from sp2rl.study.definition import read_study
from sp2rl.tasks import Chunking, Multiclass, Parsing


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes longer than these runs."""
    monkeypatch.setattr(report, "draw_plots", lambda *_: [])


_NO_DEV = {"train": "builtin:train", "test": "builtin:test"}
_FEW_ROWS = {"train": [0, 40], "test": [0, 30]}


def _problem(name="chunking", **keys):
    return {"problems": {name: keys}}


def first(split, count, task=Chunking):
    return tuple(side[:count] for side in task().sample_data(split))


def write_conllu(path, examples):
    with open(path, "w") as stream:
        for x, y in zip(*examples, strict=True):
            for number, ((word, tag), arc) in enumerate(zip(x, y, strict=True), 1):
                print(number, word, "_", tag, "_", "_", *arc, "_", "_", sep="\t", file=stream)
            print(file=stream)


def write_columns(path, examples):
    sentences = (zip(x, y, strict=True) for x, y in zip(*examples, strict=True))
    path.write_text("\n".join("".join(f"{w} {p} {t}\n" for (w, p), t in s) for s in sentences))


def test_the_tables_hold_what_direct_fits_give(tmp_path, no_plots):
    results = run_study(small_study(), tmp_path)
    scores = [
        sp2rl.CPI(Chunking(), max_iter=2, random_state=seed)
        .fit(*first("train", 40), first("dev", 20))
        .evaluate(*first("test", 30))
        for seed in (0, 1)
    ]
    runs, summary = results.runs.query("recipe == 'cpi'"), results.summary.set_index("recipe")
    assert list(runs["test_loss"]) == [score["loss"] for score in scores]
    assert summary.loc["cpi", "mean"] == pytest.approx(np.mean([score["f1"] for score in scores]))
    (comparison,) = results.comparisons.to_dict("records")
    gap = (
        summary.loc["cpi", ["mean", "test_loss"]] - summary.loc["classifier", ["mean", "test_loss"]]
    )
    assert [comparison["difference"], comparison["loss_difference"]] == pytest.approx(list(gap))
    with open(tmp_path / "runs.csv") as stream:
        written = [float(row["test_loss"]) for row in csv.DictReader(stream)]
    assert written == list(results.runs["test_loss"])
    provenance = json.loads((tmp_path / "provenance.json").read_text())
    assert [split["examples"] for split in provenance["data"]] == [40, 20, 30]
    assert provenance["versions"][0]["numpy"] == np.__version__


def test_a_model_trained_under_another_loss_is_scored_under_the_problems(tmp_path, no_plots):
    recipes = {"cpi": {"settings": {"task": {"loss": "hamming"}}}}
    results = run_study(small_study(seeds=1, recipes=recipes), tmp_path)
    model = sp2rl.CPI(Chunking(loss="hamming")).fit(*first("train", 40), first("dev", 20))
    X, Y = first("test", 30)
    weighted_f = [
        Chunking().metrics([gold], [output])["weighted_f"]
        for gold, output in zip(Y, model.predict(X), strict=True)
    ]
    assert results.runs["test_loss"][0] == pytest.approx(1 - np.mean(weighted_f))


def test_a_cost_matrix_is_part_of_the_loss_that_scores(tmp_path, no_plots):
    costs = (1 - np.eye(10)) * np.arange(1, 11)[:, None]
    recipes = {"cpi": {"settings": {"task.costs": None}}}
    problems = _problem("multiclass", settings={"costs": costs}, data=_NO_DEV, rows=_FEW_ROWS)
    results = run_study(small_study(seeds=1, recipes=recipes, **problems), tmp_path)
    (X, Y), (x, y) = first("train", 40, Multiclass), first("test", 30, Multiclass)
    expected = costs[y, sp2rl.CPI(Multiclass()).fit(X, Y).predict(x)].mean()
    assert results.runs["test_loss"][0] == pytest.approx(expected) and expected > 0


def test_a_task_in_plain_python_is_studied(tmp_path, no_plots):
    study = small_study(seeds=1, recipes=["cpi"], **_problem("Parity", data=_NO_DEV))
    results = run_study(study, tmp_path, trust=[Parity])
    model = sp2rl.CPI(Parity()).fit(*Parity().sample_data("train"))
    assert list(results.runs["test_loss"]) == [-model.score(*Parity().sample_data("test"))]


def test_a_setting_that_changes_how_a_file_is_read_takes_effect(tmp_path, no_plots):
    data = {split: str(tmp_path / f"{split}.conllu") for split in ("train", "test")}
    for split, path in data.items():
        write_conllu(Path(path), first(split, 30, Parsing))
    choices = [["form"], ["form", "upos"]]
    study = small_study(seeds=1, recipes=["cpi"], grid={"task.columns": choices})
    results = run_study(study | _problem("parsing", data=data), tmp_path / "out")
    for columns, loss in zip(choices, results.runs["test_loss"], strict=True):
        train, test = map(Parsing(columns=columns).read, data.values())
        assert loss == -sp2rl.CPI(Parsing()).fit(*train).score(*test)
    assert results.runs["test_loss"].is_unique
    assert len(results.provenance["data"]) == 6


def test_a_stored_study_is_reported_elsewhere_without_a_run(tmp_path, no_plots):
    results = run_study(small_study(), tmp_path / "first")
    again = report_study(tmp_path / "first", tmp_path / "second")
    assert again.n_new == 0 and again.summary.equals(results.summary)
    pages = [(tmp_path / name / "report.html").read_bytes() for name in ("first", "second")]
    assert pages[0] == pages[1]


@pytest.mark.parametrize("dev", ["builtin:dev", ""])
def test_settings_are_chosen_without_the_test_data(tmp_path, no_plots, dev):
    study = small_study(folds=3, recipes={"cpi": {"tune": {"max_iter": [1, 3, 0]}}})
    data = {"train": "builtin:train", "dev": dev, "test": "builtin:test"}
    rows = {"train": [0, 40], "test": [0, 30]}
    study["problems"] = {"chunking": {"data": data, "rows": rows}}
    results = run_study(study, tmp_path)
    losses = results.tuning.groupby("settings")["dev_loss"].mean()
    assert len(results.tuning) == (3 if dev else 9)
    assert set(results.runs["settings"]) == {losses.idxmin()} == {"max_iter=3"}
    assert all("max_iter=0" in description for description in results.failures)
    rows["test"] = [30, 60]
    again = run_study(study, tmp_path)
    assert again.n_new == len(again.runs) + len(again.failures)
    assert again.tuning.equals(results.tuning)


def test_only_what_changed_is_run_again(tmp_path, no_plots):
    train, out, study = tmp_path / "train.txt", tmp_path / "out", small_study()
    write_columns(train, first("train", 40))
    study["problems"] = {"chunking": {"data": {"train": str(train), "test": "builtin:test"}}}
    assert [run_study(study, out).n_new for _ in range(2)] == [4, 0]
    study["recipes"]["renamed"] = study["recipes"].pop("cpi") | {"learner": "cpi"}
    assert run_study(study | {"seeds": 3}, out).n_new == 2
    study["recipes"]["renamed"]["settings"]["classifier.learning_rate"] = 0.1
    results = run_study(study, out)
    assert (results.n_new, len(results.runs)) == (2, 4)
    stored = out / "runs" / f"{results.runs['run'][0]}.json"
    stored.write_bytes(stored.read_bytes()[:100])
    assert run_study(study, out).n_new == 1
    train.write_text(train.read_text().replace(" NN ", " JJ ", 1))
    assert run_study(study, out).n_new == 4


def test_a_run_of_a_later_format_is_left_alone(tmp_path, no_plots):
    stored = tmp_path / "runs" / f"{run_study(small_study(), tmp_path).runs['run'][0]}.json"
    stored.write_text('{"format": 2}')
    with pytest.raises(InputError, match="has format 2"):
        run_study(small_study(), tmp_path)
    assert stored.read_text() == '{"format": 2}'


def test_a_failed_run_is_recorded_and_sets_the_exit_status(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('learner = "cpi"\n[settings]\nmax_iter = 1')
    file = tmp_path / "study.toml"
    file.write_text('problems = ["chunking"]\nrecipes = ["mine.toml"]\ngrid.alpha = [7, 1]')
    assert run(["study", str(file), "--out", str(tmp_path / "out"), "--quick", "-q"]) == 1
    (line,) = capsys.readouterr().err.splitlines()[-1:]
    assert "2 of the runs failed" in line and "alpha must be" in line
    with open(tmp_path / "out" / "summary.csv") as stream:
        counts = [(row["alpha"], row["seeds"], row["failed"]) for row in csv.DictReader(stream)]
    assert counts == [("7", "0", "2"), ("1", "2", "0")]
    assert "alpha must be" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_study_whose_every_run_fails_still_reports(tmp_path):
    results = run_study(small_study(recipes={"cpi": {"tune": {"alpha": [7, 8]}}}), tmp_path)
    assert len(results.failures) == 2 and results.runs.empty
    assert "Failed runs" in (tmp_path / "results.md").read_text("utf-8")


def test_factors_cross_and_pair_up(tmp_path, no_plots):
    study = small_study(
        seeds=1,
        variants={"markov": {"off": {"task.history": 0}, "on": {}}},
        exclude=[{"markov": "off", "max_iter": 2}],
        recipes={
            "classifier": {},
            "cpi": {"grid": {"max_iter": [1, 2]}},
            "plain": {"learner": "cpi", "vary": []},
        },
        compare={"recipe": "classifier"},
    )
    results = run_study(study, tmp_path)
    assert len(results.summary) == 6
    pairs = results.comparisons[["markov", "max_iter"]].to_numpy().tolist()
    assert pairs == [["off", "1"], ["on", "1"], ["on", "2"]]
    baselines = results.summary["mean"][[0, 1, 1]]
    assert list(results.comparisons["baseline_mean"]) == list(baselines)


def test_objects_as_settings_are_not_shared_between_cells():
    recipe = {"settings": {"classifier": LogisticRegression()}, "grid": {"classifier.C": [1, 2]}}
    cells = read_study(small_study(recipes={"cpi": recipe})).cells
    assert [cell.candidates[""].classifier.C for cell in cells] == [1, 2]


def test_a_diagnosis_is_recorded_for_each_run(tmp_path):
    runs = run_study(small_study(diagnose=True), tmp_path).runs
    assert list(runs["diagnosis_task_loss"]) == pytest.approx(list(runs["test_loss"]))
    assert (runs["diagnosis_regret"] <= runs["diagnosis_bound"]).all()
    assert (tmp_path / "plots" / "bound.png").exists()


class _Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_users_names_stay_text(tmp_path):
    markup, formula, maths = '"><script>x</script> | {{ 1 }}', "=SUM(A1)", r"$\nothing^$"
    variants = {"@factor": {maths: {}, "-2": {"task.history": 1}}}
    recipes = {name: {"learner": "classifier"} for name in (markup, formula)}
    run_study(small_study(title=markup, recipes=recipes, variants=variants), tmp_path)
    page = _Page((tmp_path / "report.html").read_text("utf-8"))
    assert "script" not in page.tags and "img" in page.tags
    assert {markup, formula, maths} <= set(page.texts)
    assert all(link.startswith(("#", "data:image/png")) for link in page.links)
    assert not re.search(r"(?<!\\)<", (tmp_path / "results.md").read_text("utf-8"))
    with open(tmp_path / "summary.csv") as stream:
        rows = list(csv.DictReader(stream))
    assert {row["recipe"] for row in rows} == {markup, f"'{formula}"}
    assert {row["'@factor"] for row in rows} == {maths, "-2"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 3}, "did you mean 'seeds'"),
        ({"quick": {"recipe": {}}}, "quick: .* did you mean 'recipes'"),
        ({"recipes": ["cpy"]}, "did you mean 'cpi'"),
        ({"recipes": {"cpi": {"setings": {}}}}, "recipes.cpi: .* did you mean 'settings'"),
        ({"recipes": {"cpi": {"tune": {"max_itr": [1]}}}}, "did you mean 'max_iter'"),
        ({"recipes": {"cpi": {"published": {"chunkin": 1}}}}, "did you mean 'chunking'"),
        ({"recipes": {"x": {"learner": "os:system"}}}, "imports nothing"),
        ({"grid": {"task.histry": [0]}}, "did you mean 'history'"),
        ({"grid": {"classifier": ["winow"]}}, "did you mean 'winnow'"),
        ({"grid": {"task.keep": [["NP"]]}}, "a problem of its own"),
        ({"grid": {"weighted": True}}, "grid.weighted must be a list"),
        ({"grid": {"random_state": [1]}}, "use seeds"),
        ({"grid": {f"k{n}": [0, 1] for n in range(60)}}, "limit of 100,000"),
        ({"variants": {"seed": {"a": {}}}}, "a column of the results"),
        ({"exclude": [{"recipe": "classifer"}]}, "did you mean 'classifier'"),
        ({"exclude": [{"problem": "chunking"}]}, "left to run"),
        ({"compare": {"recipy": "cpi"}}, "did you mean 'recipe'"),
        ({"seeds": [1, 1]}, "different seeds"),
        (_problem(metric="recal"), "did you mean 'recall'"),
        (_problem(settings={"loss": "haming"}), "did you mean 'hamming'"),
        (_problem(rows={"train": [0, 10**6]}), "has 2,000 examples"),
        (_problem(rows={"train": [5, 2]}), r"rows.train must be \[start, stop\]"),
        (_problem(data={"train": "builtin:train"}), "data needs test"),
        (_problem(data={"train": "builtin:dev", "test": "builtin:dev"}), "train and test apart"),
        (_problem(data={"train": "absent.txt", "test": "builtin:test"}), "absent.txt: No such"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run_study(small_study(**changes), tmp_path)
    assert not list(tmp_path.rglob("*.*"))


_KEYS = """seeds problems recipes grid variants exclude compare quick tune vary settings data rows
    train task learner published cpi chunking recipe max_iter classifier name"""
_WORDS = st.sampled_from(_KEYS.split())
_VALUES = st.recursive(
    _WORDS | st.integers(-1, 3) | st.booleans() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from(["", "problems.chunking", "recipes.cpi"]), _WORDS, _VALUES, st.booleans())
def test_any_table_is_a_study_or_a_clear_error(path, key, value, quick):
    study = table = small_study()
    for name in filter(None, path.split(".")):
        table = table[name]
    table[key] = value
    try:
        assert read_study(study, quick).cells
    except InputError as error:
        assert "\n" not in str(error)


def test_a_folder_with_someone_elses_files_is_refused(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="choose another folder"):
        run_study(small_study(), tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "mine"


@pytest.mark.parametrize(("module", "extra"), [("jinja2", "study"), ("distributed", "dask")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, extra):
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == module else name)
    with pytest.raises(InputError, match=f"needs {module}: install sp2rl's {extra} extra"):
        run_study(small_study(), tmp_path, scheduler="unused")
