"""CRFsuite and Vowpal Wabbit on sp2rl's token templates. It imports no sp2rl, so as to time alone.

As a command, it trains on one column file or tags another:

    python peers.py train SPEC.json TRAIN MODEL
    python peers.py predict SPEC.json DATA MODEL
"""

import gzip
import json
import re
import sys
from functools import cache
from itertools import chain, groupby
from pathlib import Path

_ATOM = re.compile(r"(\w+)\[(-?\d+)\]")
_REACH = 4


def token_templates(model) -> list[str]:
    """A fitted model's templates without those of earlier tags, for which peers have their own."""
    return [t for t in model.task_.features_.templates_ if "tag[" not in t and "span" not in t]


@cache
def _attribute(name: str, word: str) -> str:
    if name == "case":
        kinds = (
            "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word
        )
        return "".join(kind for kind, _ in groupby(kinds))
    if name in ("word", "lower", "stem"):
        return {"word": word, "lower": word.lower(), "stem": word.lower()[:5]}[name]
    length = int(name[-1])
    return word.lower()[:length] if name.startswith("prefix") else word.lower()[-length:]


def string_features(X: list, templates: list[str]) -> list[list[tuple[str, ...]]]:
    """Each token's features as text, built a template at a time, which is quickest in Python."""
    _attribute.cache_clear()
    atoms = [[(name, int(offset)) for name, offset in _ATOM.findall(text)] for text in templates]
    names, edge, corpus = {name for name, _ in chain(*atoms)}, [""] * _REACH, []
    for tokens in X:
        size, padded, columns = len(tokens), {}, []
        for name in names:
            values = [t[1] if name == "pos" else _attribute(name, t[0]) for t in tokens]
            padded[name] = edge + values + edge
        for number, template in enumerate(atoms):
            parts = [padded[name][_REACH + offset :] for name, offset in template]
            columns.append(map("/".join, zip([str(number)] * size, *parts, strict=False)))
        corpus.append(list(zip(*columns, strict=True)))
    return corpus


class CRFsuite:
    """`load` takes ready features in, `learn` trains and writes `path`, `tag` reads it."""

    def __init__(self, path: Path, algorithm: str = "pa", **params: object) -> None:
        self.path, self.algorithm, self.params = str(path), algorithm, params

    def load(self, features: list, Y: list) -> "CRFsuite":
        import pycrfsuite

        self._trainer = pycrfsuite.Trainer(self.algorithm, self.params, verbose=False)
        for sequence, labels in zip(features, Y, strict=True):
            self._trainer.append(sequence, labels)
        return self

    def configure(self, algorithm: str = "pa", **params: object) -> None:
        """Other settings for the data that is loaded."""
        self._trainer.select(algorithm)
        self._trainer.set_params(params)

    def learn(self) -> "CRFsuite":
        self._trainer.train(self.path)
        return self

    def ready(self, features: list) -> list:
        """The form that it tags quickest."""
        import pycrfsuite

        return [pycrfsuite.ItemSequence(sequence) for sequence in features]

    def tag(self, ready: list) -> list[list[str]]:
        import pycrfsuite

        tagger = pycrfsuite.Tagger()
        tagger.open(self.path)
        return [tagger.tag(sequence) for sequence in ready]


class VowpalWabbit:
    """Its `sequence` search task, with the methods of `CRFsuite`. `options` add to its flags."""

    def __init__(
        self,
        path: Path,
        passes: int = 5,
        options: str = "--search_rollin learn --search_rollout none",
    ) -> None:
        self.path, self.passes, self.options = Path(path), passes, options

    def load(self, features: list, Y: list) -> "VowpalWabbit":
        labels = sorted(set(chain.from_iterable(Y)))
        self._file("labels").write_text(json.dumps(labels))
        numbers = {label: str(number) for number, label in enumerate(labels, 1)}
        self._write("train", features, [[numbers[label] for label in y] for y in Y])
        self._file("cache").unlink(missing_ok=True)
        return self

    def configure(self, passes: int) -> None:
        self.passes = passes

    def learn(self) -> "VowpalWabbit":
        """The first call parses the text and caches it; later ones start from the cache."""
        self._run(
            f"-d {self._file('train')} --cache_file {self._file('cache')} "
            f"--passes {self.passes} --holdout_off -b 24 "
            f"--search {len(self._labels())} --search_task sequence --search_history_length 2 "
            f"{self.options} -f {self.path}"
        )
        return self

    def ready(self, features: list) -> Path:
        return self._write("test", features, [[""] * len(sequence) for sequence in features])

    def tag(self, ready: Path) -> list[list[str]]:
        self._run(f"-t -i {self.path} -d {ready} -p {self._file('out')}")
        labels, lines = self._labels(), self._file("out").read_text().splitlines()
        return [
            [labels[int(number) - 1] for number in line.split()] for line in lines if line.strip()
        ]

    def _file(self, suffix: str) -> Path:
        return self.path.with_suffix(f".{suffix}")

    def _labels(self) -> list[str]:
        return json.loads(self._file("labels").read_text())

    def _write(self, suffix: str, features: list, labels: list) -> Path:
        with self._file(suffix).open("w", encoding="utf-8") as file:
            for sequence, numbers in zip(features, labels, strict=True):
                text = "".join(
                    f"{n} \0w {' '.join(token)}\n"
                    for n, token in zip(numbers, sequence, strict=True)
                )
                file.write(text.replace(":", "<c>").replace("|", "<p>").replace("\0", "|") + "\n")
        return self._file(suffix)

    def _run(self, arguments: str) -> None:
        from vowpalwabbit import Workspace

        Workspace(f"{arguments} --quiet").finish()


def _main(command: str, spec_path: str, data: str, model: str) -> None:
    spec = json.loads(Path(spec_path).read_text())
    peer = {"CRFsuite": CRFsuite, "VowpalWabbit": VowpalWabbit}[spec["peer"]](
        Path(model), **spec["params"]
    )
    with gzip.open(data, "rt", encoding="utf-8") as file:
        blocks = [
            [line.split() for line in block.splitlines()]
            for block in file.read().strip().split("\n\n")
        ]
    features = string_features(blocks, spec["templates"])
    if command == "train":
        peer.load(features, [[row[-1] for row in rows] for rows in blocks]).learn()
        return
    for rows, tags in zip(blocks, peer.tag(peer.ready(features)), strict=True):
        print("".join(f"{' '.join(row)} {tag}\n" for row, tag in zip(rows, tags, strict=True)))


if __name__ == "__main__":
    _main(*sys.argv[1:])
