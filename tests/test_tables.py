"""Tables in files: no row is lost, what is ambiguous is asked for, and cells are the numbers they show."""

import calendar
import copy
import csv
import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sp2rl
from sp2rl.cli.main import run
from sp2rl.errors import InputError
from sp2rl.scorers.linear.weights import grown_weights
from sp2rl.tasks import Multiclass, Multilabel, Ranking

FEBRUARY_13 = calendar.timegm((2024, 2, 13, 0, 0, 0))
DAY = 86400


def table(rows, separator=",", **options):
    csv.writer(stream := io.StringIO(), delimiter=separator, **options).writerows(rows)
    return stream.getvalue()


def column(write, cells, separator=",", **options):
    text = table([["x", "label"], *([cell, "a"] for cell in cells)], separator)
    return [x[0] for x in Multiclass(**options).read(write(text))[0]]


def annotated(model, path, **options):
    return "".join(model.task_.annotate(path, model.predict, **options)).splitlines()


def trained(task, path):
    return sp2rl.CPI(task).fit(*task.read(path))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1700000001.25", "1e100"], [1700000001.25, 1e100]),
        (["12%", "0", "-2.5 %"], [0.12, 0, -0.025]),
        (["$110.70", "-$3", "$(1,200.50)", "7"], [110.7, -3, -1200.5, 7]),
        (["110,70 €", "1.234,50 €", "1,234 €"], [110.7, 1234.5, 1.234]),
        (["1,234.5", "1,234", "12,34,567", "1'000"], [1234.5, 1234, 1234567, 1000]),
        (["1\u202f234,5", "-0,5", "2"], [1234.5, -0.5, 2]),
        (["(12)", "12-", "−12", "12"], [-12, -12, -12, 12]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["1 day", "2 days"], [1, 2]),
        (["12:30", "0:00:01.5", "12:10 AM", "1:00 pm"], [45000, 1.5, 600, 46800]),
        (["2024-02-13", "2024-02-13T01:00:07+01:00"], [FEBRUARY_13, FEBRUARY_13 + 7]),
        (["2024/2/13 0:01", "13 Feb 2024", "Feb 13, 2024"], [FEBRUARY_13 + 60, *[FEBRUARY_13] * 2]),
        (["13/02/2024", "12/02/2024"], [FEBRUARY_13, FEBRUARY_13 - DAY]),
        (["2/13/2024", "2/12/2024 12:00 AM"], [FEBRUARY_13, FEBRUARY_13 - DAY]),
        (["12.02.2024"], [FEBRUARY_13 - DAY]),
        (["01/02/2024"] * 700 + ["13/02/2024"], [FEBRUARY_13 - 12 * DAY] * 700 + [FEBRUARY_13]),
        (["02/01/2024"] * 700 + ["02/13/2024"], [FEBRUARY_13 - 12 * DAY] * 700 + [FEBRUARY_13]),
        (
            [
                "Tue Feb 13 01:00:00 +0100 2024",
                "Mon Feb 12 19:00:00 EST 2024",
                "Tue Feb 13 00:00:00 2024",
                "Tue, 13 Feb 2024 00:00:00 GMT",
                "Tue Feb 13 2024 01:00:00 GMT+0100 (Central European Standard Time)",
                "[12/Feb/2024:17:00:00 -0700]",
                "2024-02-13 01:00:00 CET",
            ],
            [FEBRUARY_13] * 7,
        ),
        (["Sat Feb  3 00:00:00 2024"], [FEBRUARY_13 - 10 * DAY]),
        (["1.273,92", "1.800", "5"] * 9, [1273.92, 1800, 5] * 9),
        (["0,5", "-2", "1,25"] * 9, [0.5, -2, 1.25] * 9),
        (["1", "2.5", "1e-3", "9" * 20], [1, 2.5, 0.001, 1e20]),
        (["1A", "1B", "2A", "2B"],) * 2,
        ([f"{row}{seat}" for row in range(1, 31) for seat in "ABC"],) * 2,
        (["480p"] * 700 + ["720p", "4K"],) * 2,
        (["480p", "720p", "HD"] * 2,) * 2,
        (["500 g", "1 kg", "2.5 kg"] * 2,) * 2,
        (["1st", "2nd", "crew"], ["1st", "2nd", "crew"]),
        ([f"user{n}" for n in range(30)],) * 2,
        ([f"555-01{n:02}" for n in range(30)],) * 2,
        (["10-19", "<=50K", "A11"], ["10-19", "<=50K", "A11"]),
    ],
)
def test_a_cell_is_the_number_that_it_shows(write, cells, values, separator):
    assert column(write, cells, separator) == values


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "line 2.*the day cannot be told"),
        (["13/02/2024", "02/13/2024"], "line 2.*the day cannot be told"),
        (["13/02/2024"] * 200 + ["02/13/2024"], "line 202.*the day cannot be told"),
        (["13/02/24"], "line 2.*century"),
        (["2024-02-30"], "line 2.*day"),
        (["2024-02-13", "20240214"], "line 3.*same unit"),
        (["12 kg", "3 kg", "300 g"], "line 4.*same unit"),
        (["900", "1.2k"], "line 2.*same unit"),
        (["12%", "12"], "line 3.*same unit"),
        (["12"] * 200 + ["12%"], "line 202.*same unit"),
        (["1,234", "2,345"], "line 2.*ambiguous"),
        (["1.200"] * 200 + ["1,5"], "line 202.*ambiguous"),
        ([f"1h {n}m" for n in range(30)], "line 2.*expected a number"),
        ([f"ISK {n}.50" for n in range(30)], "line 2.*expected a number"),
        ([f"2024年3月{n}日" for n in range(1, 30)], "line 2.*expected a number"),
        ([f"the {n}th of March, 2024" for n in range(4, 30)], "line 2.*expected a number"),
        (["Tue Feb 13 01:00:00 IST 2024"], "line 2.*time zone"),
        ([f"{n}k" for n in range(30)] + ["1M"], "line 32.*same unit"),
        (["1"] * 30 + ["nan"], "line 32.*NaN"),
        (["1", "inf"], "line 3.*infinite"),
        (["2", "3", "5more"], "line 2.*same unit"),
    ],
)
def test_an_unclear_cell_is_refused_by_column(write, cells, cause):
    with pytest.raises(InputError, match=f"{cause}.*column 'x'.*task.text_columns='x'"):
        column(write, cells, "\t")
    assert column(write, cells, "\t", text_columns="x") == cells


def test_an_unclear_comma_is_read_as_the_separator_suggests(write):
    assert column(write, ["1,234"], ",") == [1234] and column(write, ["1,234"], ";") == [1.234]


@pytest.mark.parametrize(
    "cell", [lambda v: f"{1.7e9 + v * 60:.0f}", "{:.1%}".format, lambda v: f"12:{int(v * 60):02}"]
)
def test_a_threshold_is_learned_in_any_notation(write, cell):
    rows = [[cell(v), "hi" if v > 0.5 else "lo"] for v in np.random.default_rng(0).random(300)]
    X, Y = Multiclass().read(write(table([["x", "y"], *rows])))
    assert (
        sp2rl.CPI(Multiclass()).fit(X[:200], Y[:200]).evaluate(X[200:], Y[200:])["accuracy"] > 0.9
    )


def later_value(model, write, cell, separator=";"):
    rows = [["y", "n", "X"], ["a", 1, cell]]
    return model.task_.read(write(table(rows, separator)))[0][0][0]


def model_of(write, cells, separator=";"):
    rows = [[cell, n, "ab"[n % 2]] for n, cell in enumerate(cells * 5)]
    X, Y = Multiclass().read(write(table([["x", "n", "y"], *rows], separator)))
    return sp2rl.SSVM(Multiclass(), max_iter=1).fit(*pickle.loads(pickle.dumps((X, Y))))


@pytest.mark.parametrize(
    ("cells", "later", "value"),
    [
        (["1.273,92", "12,50"], "1.800", 1800),
        (["1.273,92", "12,50"], "1,800", 1.8),
        (["1.273,92", "12,50"], "1,800.5", 1800.5),
        (["1.273,92", "12,50"], "1.8", 1.8),
        (["1,273.92", "12.50"], "1,800", 1800),
        (["1,273.92", "12.50"], "1,8", 1.8),
        (["13/02/2024", "01/02/2024"], "12/02/2024", FEBRUARY_13 - DAY),
        (["02/13/2024", "02/01/2024"], "02/12/2024", FEBRUARY_13 - DAY),
        (["02/13/2024", "02/01/2024"], "13/02/2024", FEBRUARY_13),
        (["13/02/2024", "01/02/2024"], "2024-02-13", FEBRUARY_13),
        (["$5", "$7"], "6", 6),
        (["5%", "7%"], "0", 0),
        (["480p", "4K"], "480p", "480p"),
    ],
)
def test_a_model_reads_a_later_file_in_its_own_notation(write, tmp_path, cells, later, value):
    model_of(write, cells).save(tmp_path / "m")
    assert later_value(sp2rl.load(tmp_path / "m"), write, later) == value


@pytest.mark.parametrize(
    ("cells", "later", "cause"),
    [
        (["63.7%", "5%"], "12", "expected values in '%'"),
        (["63.7", "5"], "12%", "expected plain numbers"),
        (["2 kg", "5 kg"], "900 g", "expected values in 'kg'"),
        (["2024-02-13", "2024-02-14"], "45294", "expected dates"),
        (["2024-02-13", "2024-02-14"], "03/11/2024", "the day cannot be told"),
        (["63.7", "5"], "1,800", "ambiguous"),
        (["63,7", "5"], "1.800", "ambiguous"),
    ],
)
def test_a_model_refuses_another_unit(write, cells, later, cause):
    with pytest.raises(InputError, match=f"line 2.*{cause}.*column 'X'"):
        later_value(model_of(write, cells), write, later)


def test_rows_that_another_task_read_must_have_the_model_s_units(write):
    model = model_of(write, ["2 kg", "5 kg"])
    X, Y = Multiclass().read(write("n,x,y\n" + "1,900 g,a\n2,800 g,b\n" * 5))
    same = Multiclass().read(write("n,x,y\n" + "1,9 kg,a\n2,8 kg,b\n" * 5))
    for attempt in (
        lambda: model.predict(X),
        lambda: sp2rl.SSVM(Multiclass(), init=model).fit(X, Y),
        lambda: sp2rl.SSVM(Multiclass()).fit(same[0] + X, same[1] + Y),
    ):
        with pytest.raises(InputError, match=r"column 'x' holds values in 'g'.*'kg'"):
            attempt()
    more = sp2rl.SSVM(Multiclass(), init=model).fit([[1, 2], [2, 1]] * 5, ["a", "b"] * 5)
    with pytest.raises(InputError, match="expected values in 'kg'"):
        later_value(more, write, "900 g")


def test_every_task_keeps_the_units_of_a_table_without_a_header(write):
    write("2\n" * 5, "ranked.csv.query")
    write("1\n", "later.csv.query")
    for task, rows, later in [
        (Multiclass(), write("5%,1,0\n7%,0,1\n" * 5), write("12,1,0", "later")),
        (Multilabel(n_labels=2), write("5%,1,0\n7%,0,1\n" * 5), write("12,1,0", "later")),
        (Ranking(), write("0,5%\n1,7%\n" * 5, "ranked.csv"), write("0,12", "later.csv")),
    ]:
        with pytest.raises(InputError, match="expected values in '%'"):
            annotated(trained(task, rows), later)


def test_development_data_is_read_in_the_notation_of_the_training_data(write, tmp_path, capsys):
    rows = write("at,w,y\n" + "13/02/2024,1 kg,a\n14/02/2024,2 kg,b\n" * 5, "train")
    train = ["train", "multiclass", str(rows), "--model", str(tmp_path / "m"), "--dev"]
    assert not run([*train, str(write("at,w,y\n03/11/2024,1 kg,a\n"))])
    assert run([*train, str(write("at,w,y\n13/11/2024,900 g,a\n"))])
    assert "line 2: expected values in 'kg'" in capsys.readouterr().err


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("gap", ["", " "])
@pytest.mark.parametrize("n_rows", [3, 300])
def test_numbers_and_text_are_the_same_however_they_are_quoted(write, quoting, gap, n_rows):
    rows = [[n, f'a,"{n % 3}"', n / 4, "ab"[n % 2]] for n in range(n_rows)]
    text = table([["n", "note", "part", "kind"], *rows], "\t", quoting=quoting)
    X, Y = Multiclass().read(write(text.replace("\t", f",{gap}")))
    assert [[*x, y] for x, y in zip(X, Y, strict=True)] == rows


@pytest.mark.parametrize("rows", ["1,5%,red,a", "1,5;5%;red;a"])
def test_a_few_rows_are_read_without_importing_pandas(write, rows):
    code = "import sys, sp2rl.tasks as t; t.Multiclass(header=False).read(sys.argv[1]); "
    code += "sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, write(rows)], check=True)


def test_svmlight_and_sparse_arff_keep_the_seconds_of_a_time(write):
    arff = "@relation r\n@attribute t real\n@attribute c {a,b}\n@data\n"
    for text in ("a 1:1700000001\nb 2:1e100", arff + "{0 1700000001}\n{0 1e100, 1 b}"):
        assert [x.values[0].item() for x in Multiclass().read(write(text))[0]] == [
            1700000001,
            1e100,
        ]


def test_a_time_is_not_taken_for_svmlight(write):
    rows = "1,12:30\n2,9:05\n"
    with pytest.raises(InputError, match=r"12:30 may be a cell.*--format csv"):
        Multiclass().read(write(rows))
    for task, text in (Multiclass(), "label,at\n" + rows), (Multiclass(label_column=0), rows):
        X, Y = task.read(write(text))
        assert np.array_equal(X, [[45000], [32700]]) and Y == [1, 2]
    assert Multiclass().read(write("12:30,a\n9:05,b\n"))[1] == ["a", "b"]
    assert Multiclass().read(write("shape,label\n16:9,a\n4:3,b\n"))[1] == ["a", "b"]
    assert Multiclass().read(write("a 1:10 2:20\nb 1:15 2:30\n"))[1] == ["a", "b"]
    X, Y = Multiclass().read(write(rows), format="svmlight")
    assert [x.indices.tolist() for x in X] == [[12], [9]]
    assert annotated(sp2rl.CPI(Multiclass()).fit(X * 5, Y * 5), write(rows)) == ["1", "2"]


@pytest.mark.parametrize("task", [Multiclass(), Multilabel()])
def test_an_unknown_format_is_refused(write, task):
    with pytest.raises(InputError, match="unknown format 'cvs'; did you mean 'csv'"):
        task.read(write("1,0\n"), format="cvs")


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("red,big,a\n", "blue,small,b\ngreen,tiny,c\n"),
        ("0,1,a\n", "0.5,2,b\n1.5,3,c\n"),
        ("0,1,2,3\n", "4,4,4,0\n5,5,5,1\n"),
        ("2019,2020,kind\n", "5,3,a\n4,2,b\n" * 5),
        ("400.5,401.0,variety\n", "5,3,a\n4,2,b\n" * 5),
        ("400,5;401,0;variety\n", "5;3;a\n4;2;b\n" * 5),
        ("id,4000.5,3998.6,variety\n", "".join(f"s{n},5,3,{'ab'[n % 2]}\n" for n in range(10))),
    ],
)
def test_a_line_that_may_be_a_header_is_asked_about(write, first, rest):
    path, n_rows = write(first + rest), rest.count("\n")
    with pytest.raises(InputError, match=r"line 1: .*task\.header"):
        Multiclass().read(path)
    assert [len(Multiclass(header=h).read(path)[1]) for h in (True, False)] == [n_rows, n_rows + 1]


@pytest.mark.parametrize("classes", ["ab", [0, 1]])
def test_many_wavelengths_are_a_header(write, classes):
    spectra = np.random.default_rng(0).random((12, 10)).round(3)
    header = [*np.arange(400.5, 405.5, 0.5), "variety"]
    rows = [[*spectrum, classes[n % 2]] for n, spectrum in enumerate(spectra)]
    assert np.array_equal(Multiclass().read(write(table([header, *rows])))[0], spectra)
    rising = [[*np.arange(10) + n, classes[n % 2]] for n in range(12)]
    with pytest.raises(InputError, match=r"task\.header"):
        Multiclass().read(write(table([header, *rising])))


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "c d", "0", "1", "2.5"]), min_size=3, max_size=3)),
    st.sampled_from(",;\t"),
)
def test_a_table_under_a_title_keeps_all_its_rows_or_is_refused(write, rows, separator):
    rows = [["0.5", "1", "a"], *rows]
    try:
        Y = Multiclass().read(write(table([["My data"], [], *rows], separator)))[1]
    except InputError:
        return
    assert list(map(str, Y)) == [row[-1] for row in rows]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("red\nblue,x,a\nblue,y,b\n", "line 1: 1 column"),
        ("w;label\n950;a\n1.200;b\n3.446;a\n", "line 3: 1.200 is ambiguous"),
        ("1 1:0,5 2:1,5\n2 1:2,5 2:0,5\n", "--format csv or --format svmlight"),
        ("w,kind\n", "a header but no examples"),
        ("oops,a\n1,a\n2,b\n", "line 1: this may be a header"),
        ("label,w,c\na,1,x\nb,2\n", "line 3: 2 column"),
        ('w,c,label\n1,"x,a\n2,"y",b\n', "line 2: a quote is not closed"),
        ('w,c,label\n1,"x\n\ny",a\n\n,,\noops,z,b\n', "line 7: expected a number"),
        ("".join(f"{n % 2},id{n}\n" for n in range(60)), "'id0' are not classes"),
    ],
)
def test_a_broken_row_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        Multiclass().read(write(text))


def test_rows_are_the_same_across_blocks(write, monkeypatch):
    rows = [[n, f'a "{n % 3}",\nb', f"c{n % 2}"] for n in range(300)]
    path = write(table([["n", "note", "kind"], *rows[:250], ["n", "note", "kind"], *rows[250:]]))
    monkeypatch.setattr("sp2rl.data.formats.vectors.delimited._BLOCK_CHARACTERS", 200)
    monkeypatch.setattr("sp2rl.data.formats.vectors.delimited._FEWEST_ROWS", 1)
    X, Y = Multiclass().read(path)
    expected = [[n, note.replace("\n", ""), kind] for n, note, kind in rows]
    assert [[*x, y] for x, y in zip(X, Y, strict=True)] == expected


def test_a_table_of_text_has_a_header_above_pandas_index(write):
    X, Y = Multiclass().read(write(",colour,kind\n0,red,a\n1,blue,b\n"))
    assert [x.tolist() for x in X] == [["red"], ["blue"]] and Y == ["a", "b"]


def test_a_released_model_reads_its_columns_as_it_was_trained_to(write):
    """It took percentages for categories, and left out ARFF's dates."""
    model = sp2rl.load(Path(__file__).with_name("released") / "v1-percent-categories.sp2rl")
    kinds = ["at date", "share {5%,90%}", "low {0,1}", "high {0,1}"]
    arff = "".join(f"@attribute {kind}\n" for kind in kinds).replace("5%,90%", "'5%','90%'")
    arff += "@data\n2024-01-01,'5%',1,0\n?,'90%',0,1\n"
    for text in ("share\n5%\n90%\n", arff):
        assert annotated(model, write(text)) == ["1,0", "0,1"]
    assert model.evaluate(*model.task_.read(write(arff)))["example_f1"] == 1


def test_rows_that_look_like_a_header_or_a_comment_are_kept(write):
    assert Multiclass(header=True).read(write("0,1,2\n0,1,2\n5,5,1\n"))[1] == [2, 1]
    model = trained(Multiclass(), write("# colours\n" + "#f00,1,a\n#00f,9,b\n" * 5))
    assert annotated(model, write("#f00,1,\n#00f,9,b\n#00f,9,b\n")) == ["a", "b", "b"]


def test_a_model_of_one_column_does_not_split_its_cells(write):
    model = trained(Multiclass(), write("w;label\n" + "0,9;a\n8,1;b\n" * 5))
    assert annotated(model, write("w\n0,9\n8,1\n")) == ["a", "b"]


def test_a_model_refuses_to_score_against_a_column_of_notes(write):
    model = trained(Multiclass(), write("w,kind\n" + "1,a\n9,b\n" * 5))
    assert model.task_.read(write("id,w,kind\n7,1,a\n"))[1] == ["a"]
    with pytest.raises(InputError, match="'seen' are not classes"):
        model.task_.read(write("w,kind,note\n1,a,seen\n"))


def test_train_says_what_it_read(write, tmp_path):
    path = write("Prices\n\n;cost;town;kind\n" + "0;1,5 €;x;a\n1;9 €;y;b\n" * 5)
    command = [
        sys.executable,
        "-m",
        "sp2rl",
        "train",
        "multiclass",
        path,
        "--model",
        tmp_path / "m",
    ]
    said = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    assert (
        "read 10 examples; CSV with semicolons; the header is line 3; "
        "the title above line 3 is skipped; the label is column 'kind'; "
        "column 0 (from 0) is not used; features: 1 of numbers, 1 of text; "
        "column 'cost' is read as numbers (€); 2 labels: a, b"
    ) in said


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_arff_with_a_string_id_predicts_unknown_classes(write, order):
    def arff(rows):
        kinds = ["id string", "w numeric", "kind {a,b}"]
        head = "".join(f"@attribute {kinds[place]}\n" for place in order)
        return write(f"@relation r\n{head}@data\n" + table([[r[p] for p in order] for r in rows]))

    model = trained(Multiclass(), arff([[f"n{n}", 9 * (n % 2), "ab"[n % 2]] for n in range(10)]))
    assert annotated(model, arff([["x", 9, "?"], ["y", 0, "?"]])) == ["b", "a"]


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ("", "2024-02-13T00:00:07"),
        ("\"yyyy-MM-dd'T'HH:mm:ss\"", "2024-02-13T00:00:07"),
        ("'d MMM yyyy HH.mm.ss Z'", "'13 Feb 2024 01.00.07 +0100'"),
        ("'EEE MMM dd HH:mm:ss zzz yyyy'", "'Tue Feb 13 01:00:07 CET 2024'"),
        ("'EEE MMM dd HH:mm:ss zzz yyyy'", "'Mon Feb 12 21:00:07 GMT-03:00 2024'"),
    ],
)
def test_an_arff_date_is_seconds(write, pattern, cell):
    head = f"@relation r\n@attribute at date {pattern}\n@attribute c {{a,b}}\n@data\n"
    assert Multiclass().read(write(f"{head}{cell},a"))[0][0].tolist() == [FEBRUARY_13 + 7]
    with pytest.raises(InputError, match="line 5: attribute 'at' takes a date"):
        Multiclass().read(write(f"{head}soon,a"))


def flag_arff(relation):
    attributes = "".join(f"@attribute {name} {{0,1}}\n" for name in ("u", "v", "w", "tag"))
    return f"@relation '{relation}'\n{attributes}@data\n" + "0,1,1,1\n1,0,0,0\n" * 4


def test_options_and_mulan_s_file_beat_meka_s_count(write):
    def labels(path, **options):
        task = Multilabel(**options)
        return list(task.metrics(*[task.read(path)[1]] * 2)["by_label"])

    assert labels(write(flag_arff("r: -C 1"))) == ["u"]
    assert labels(write(flag_arff("r: -C 1")), n_labels=1) == ["tag"]
    stale = flag_arff("r: -C 1 -weka.filters.unsupervised.attribute.Remove-R1")
    with pytest.raises(InputError, match=r"Weka has moved.*task\.n_labels"):
        labels(write(stale))
    write('<labels xmlns="m"><!-- <label name="u"/> --><label name="w"/></labels>', "old.xml")
    path = write(stale, "old.arff")
    assert labels(path) == labels(path, n_labels=1) == ["w"]
    assert labels(path, n_labels=2) == ["w", "tag"] and labels(path, label_columns="v") == ["v"]


def test_a_csv_of_label_columns_trains_evaluates_and_predicts(write):
    rows = "9,1,1,0\n1,9,0,1\n9,9,1,1\n" * 5
    with pytest.raises(InputError, match=r"task\.n_labels"):
        Multilabel().read(write("w,h,wide,tall\n" + rows))
    X, Y = pickle.loads(pickle.dumps(Multilabel(n_labels=2).read(write("w,h,wide,tall\n" + rows))))
    model = sp2rl.CPI(Multilabel(n_labels=2)).fit(X, Y)
    moved = "tall,id,h,wide,w\nno,x,1,yes,9\n"
    for text in ("w,h\n9,1", "9,1", "9,1,?,?", "w,h,wide,tall\n9,1,,", moved):
        assert annotated(model, write(text)) == ["1,0"]
    for text, task in [
        (moved, model.task_),
        ("9,1,1,-1", model.task_),
        ("w,h,tall,wide\n9,1,0,1", Multilabel(n_labels=2)),
    ]:
        scores = model.evaluate(*task.read(write(text)))
        assert scores["example_f1"] == 1 and list(scores["by_label"]) == ["wide", "tall"]
    with pytest.raises(InputError, match="no columns of labels"):
        model.task_.read(write("w,h\n9,1"))
    with pytest.raises(InputError, match="line 2: labels must be 0 and 1, or -1 and 1"):
        model.task_.read(write("9,1,1,0\n9,1,1,-1"))


def test_flags_of_minus_one_come_back_as_they_were(tmp_path):
    X = np.array([[0, 9, 9], [9, 0, 9], [9, 9, 0], [0, 0, 9]] * 5)
    Y = np.where(X, 1, -1)
    sp2rl.CPI(Multilabel()).fit(X, Y).save(tmp_path / "m")
    model = sp2rl.load(tmp_path / "m")
    assert model.predict(X) == Y.tolist() and model.evaluate(X, Y)["hamming_loss"] == 0
    for wrong in (Y + 2, np.where(np.eye(20, 3), 0, Y)):
        with pytest.raises(InputError, match="flags must be 0 and 1, or -1 and 1"):
            sp2rl.CPI(Multilabel()).fit(X, wrong)


def test_gold_outputs_may_have_another_form_than_the_predictions():
    X, rows, sets = [[0], [9]] * 5, [[1, 0, 1], [0, 1, 0]] * 5, [{0, 2}, {1}] * 5
    for ours, theirs in (rows, sets), (sets, rows):
        assert sp2rl.CPI(Multilabel()).fit(X, ours).evaluate(X, theirs)["example_f1"] == 1


@pytest.mark.parametrize(("task", "y"), [(Multiclass(), 1), (Multilabel(), [0, 1])])
def test_metrics_refuse_unequal_lengths(task, y):
    with pytest.raises(InputError, match="2 gold outputs but 1 predictions"):
        task.metrics([y, y], [y])


OLD_X = [{"w": 1.0, "soil": "clay"}, {"w": 5.0, "soil": "sand"}] * 10
NEW_X = [{"w": 3.0, "soil": "peat", "wet": 1.0}] * 10


@pytest.mark.parametrize(
    ("task", "old", "new"),
    [
        (Multiclass(), ["m", "z"], "a"),
        (Multiclass(costs={"m": {"z": 3}}), ["m", "z"], "a"),
        (Multiclass(classes=["z", "a", "m"], costs=1 - np.eye(3)), ["m", "z"], "a"),
        (Multilabel(), [{"m"}, {"m", "z"}], {"a"}),
        (Multilabel(chain=False), [["m"], ["m", "z"]], ["a"]),
    ],
)
def test_going_on_learns_new_labels_and_keys(task, old, new):
    first = sp2rl.SSVM(task).fit(OLD_X, old * 10)
    before = copy.deepcopy(first.task_.labels_)
    model = sp2rl.SSVM(task, init=first).fit(OLD_X + NEW_X, old * 10 + [new] * 10)
    assert model.predict([*OLD_X[:2], NEW_X[0]]) == [*old, new]
    assert first.task_.labels_ == before and first.predict(OLD_X[:2]) == old


@pytest.mark.parametrize(
    ("task", "old", "new"),
    [(Multiclass(), ["m", "z"], "a"), (Multilabel(), [[1, 0], [1, 1]], [0, 0, 1])],
)
def test_a_grown_model_scores_as_the_old_one_did(task, old, new):
    first = sp2rl.CRF(task).fit(OLD_X, old * 10)
    grown = copy.copy(first)
    grown.task_ = copy.copy(first.task_)
    inputs, growth = grown.task_.extend(NEW_X, [new] * 10)
    grown.policy_ = copy.copy(first.policy_)
    grown.policy_.weights = grown_weights(first.policy_.weights, growth, inputs.layout)
    for ours, theirs in zip(*(m.predict_n_best(OLD_X[:2], 9) for m in (grown, first)), strict=True):
        scores = {str(each.output).replace(", 0]", "]"): each.score for each in ours}
        assert [scores[str(e.output)] for e in theirs] == pytest.approx([e.score for e in theirs])


def test_a_new_class_must_fit_the_listed_classes_and_costs():
    for task, cause in [
        (Multiclass(classes=["m", "z"]), "the label 'a', but classes does not"),
        (Multiclass(costs=1 - np.eye(2)), "there are 3 classes"),
    ]:
        first = sp2rl.SSVM(task).fit(OLD_X, ["m", "z"] * 10)
        with pytest.raises(InputError, match=cause):
            sp2rl.SSVM(task, init=first).fit(NEW_X, ["a"] * 10)


def test_labels_that_are_learned_later_are_written_in_their_place(write):
    first = sp2rl.SSVM(Multilabel()).fit(*Multilabel().read(write("0 1:1\n2 2:1\n" * 5)))
    path = write("0 1:1\n2 2:1\n1 3:1\n" * 5)
    model = sp2rl.SSVM(Multilabel(), init=first).fit(*Multilabel().read(path))
    assert annotated(model, path)[:3] == ["1,0,0", "0,0,1", "0,1,0"]
