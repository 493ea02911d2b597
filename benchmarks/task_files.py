"""Write examples of each task in its file format, for timing the command line."""

import numpy as np


def numbers(vector):
    return " ".join(f"{index}:{value:.5g}" for index, value in enumerate(vector, 1) if value)


def columns(_, x, y):
    return "".join(f"{' '.join(token)} {tag}\n" for token, tag in zip(x, y, strict=True)) + "\n"


def letters(number, x, y):
    rows = (
        [1, letter, -1 if place == len(y) else 2, number, place, 0, *pixels]
        for place, (pixels, letter) in enumerate(zip(x, y, strict=True), 1)
    )
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def conllu(_, x, y):
    rows = (
        f"{place}\t{word}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for place, ((word, tag), (head, relation)) in enumerate(zip(x, y, strict=True), 1)
    )
    return "".join(rows) + "\n"


def letor(number, x, y):
    rows = zip(x, y, strict=True)
    return "".join(f"{grade} qid:{number} {numbers(vector)}\n" for vector, grade in rows)


TEXTS = {
    "chunking": columns,
    "tagging": columns,
    "ocr": letters,
    "multiclass": lambda _, x, y: f"{y} {numbers(x)}\n",
    "multilabel": lambda _, x, y: f"{','.join(map(str, np.flatnonzero(y)))} {numbers(x)}\n",
    "parsing": conllu,
    "transduction": lambda _, x, y: f"{x}\t{' '.join(y)}\n",
    "ordering": lambda _, x, y: " ".join(y) + "\n",
    "ranking": letor,
}


def write_examples(task_name, X, Y, folder):
    """Returns the file to name on the command line."""
    folder.mkdir(exist_ok=True)
    if task_name == "segmentation":
        np.savez(folder / "examples.npz", X=X, Y=Y)
        return folder / "examples.npz"

    def utterance(number, frames, vowel):
        np.savetxt(folder / f"{number}.data", frames, "%.5g")
        (folder / f"{number}.labels").write_text(f"1 2\n{vowel[0]} {vowel[1]}\n")
        return f"{number}.data {number}.labels\n"

    text = utterance if task_name == "vowel" else TEXTS[task_name]
    (folder / "examples.txt").write_text("".join(map(text, range(len(X)), X, Y)), "utf-8")
    return folder / "examples.txt"
