"""The speed of a user's task in plain Python and on arrays, beside a built-in one. It reads no data."""

import sys
from pathlib import Path

from harness import Page, data_folder, timed

import sp2rl
from sp2rl.tasks import Tagging

# This script has the name of one of the examples, which must come first.
sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from own_array_task import FastSpacing
from own_task import Spacing, spans

N_SMALL = 1000


class OwnRollOuts(Spacing):
    find_reference = False


class WithOracle(Spacing):
    def oracle(self, text, words, gold):
        place = len("".join(words))
        rest = [text[begin:end] for begin, end in sorted(spans(gold)) if begin >= place]
        last = words[-1] + text[place : len(text) - len("".join(rest))]
        return self.loss(gold, [*words[:-1], last, *rest])


def as_tags(X, Y):
    return list(map(list, X)), [["I" if i else "B" for w in y for i in range(len(w))] for y in Y]


def row(name, task, size, convert=lambda *data: data):
    splits = map(FastSpacing().sample_data, ("train", "test"))
    train, test = (convert(X[:size], Y[:size]) for X, Y in splits)
    model = sp2rl.CPI(task)
    model.fit(train[0][:100], train[1][:100]).predict(
        test[0][:1]
    )  # So that compiling is not timed.
    fit, predict = timed(lambda: model.fit(*train)), timed(lambda: model.predict(test[0]))
    quality = {} if isinstance(task, Tagging) else {"word F1": 1 + model.score(*test)}
    rate = sum(map(len, test[0])) / predict.seconds
    return {"task": name, "texts": size, "fit, s": fit.seconds, "letters/s": rate, **quality}


def main():
    data_folder()
    Page("A user's own task").table(
        "Putting the spaces back into synthetic texts",
        "CPI with default settings on the tasks of `examples/own_task.py` and "
        "`examples/own_array_task.py`, scored on as many other texts. Letters a second are for "
        "`predict`, from strings to lists of words. The built-in tagger labels the same letters, "
        "with its own, larger set of features.",
        [
            row("Task, required parts only", Spacing(), N_SMALL),
            row("Task, find_reference = False", OwnRollOuts(), N_SMALL),
            row("Task with an oracle", WithOracle(), N_SMALL),
            row("ArrayTask", FastSpacing(), N_SMALL),
            row("ArrayTask", FastSpacing(), 20_000),
            row("built-in tagging", Tagging(), 20_000, as_tags),
        ],
    )


if __name__ == "__main__":
    main()
