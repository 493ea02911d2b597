"""What pronunciation lexicons write beside the sounds of their words."""

import re
from collections import defaultdict
from typing import Any

from sp2rl.data import findings
from sp2rl.data.formats.pairs.pair_layouts import NUMBER, Trained, mostly

_VARIANT = re.compile(r"(.+)\(\d{1,2}\)")
_NOISE = re.compile(r"<\w+>|\[\w+\]|!SIL|!sil")
_COMMENT = re.compile(r" #(?= |$)|(?<= )#(?=[^\W\d])")
_BETWEEN_VARIANTS = re.compile(r"(?<=[/\]]) ?[,;~] ?(?=[/\[])")
_MOST_REPEATED = 0.05


def headword(text: str) -> str:
    """A word without the number of its variant: `read(2)` is CMUdict's second entry for `read`."""
    numbered = text[-1:] == ")" and _VARIANT.fullmatch(text)
    return numbered[1] if numbered else text


def is_noise(text: str, output: str) -> bool:
    """Whether this is an entry such as Kaldi's `<unk> SPN`, whose letters are not spoken."""
    return " " not in output and _NOISE.fullmatch(text) is not None and text not in output


def without_comments(outputs: list[str], trained: Trained | None) -> list[str]:
    """Remove what follows a `#` in the outputs, unless it is a mark between words that phones follow."""
    parts = [_COMMENT.split(output, 1) if "#" in output else [output] for output in outputs]
    remarks = [token for part in parts if part[1:] for token in part[1].split()]
    if not remarks or (trained and "#" in trained.tokens):
        return outputs
    phones = {token for part in parts for token in part[0].split()}
    if not trained and mostly(phones.__contains__, remarks):
        return outputs
    findings.tell("# begins a comment")
    return [part[0].rstrip(" ") for part in parts]


def without_probabilities(outputs: list[str]) -> list[str]:
    """Remove the one or four probabilities that Kaldi's `lexiconp.txt` has before the phones."""
    firsts = [output.partition(" ")[0] for output in outputs]
    if not (all(map(NUMBER.fullmatch, firsts)) and any("." in first for first in firsts)):
        return outputs
    if not all(" " in output for output in outputs) or max(map(float, firsts)) > 1:
        return outputs
    findings.tell("probabilities are left out")
    return [re.sub(f"^({NUMBER.pattern} +)+", "", output) for output in outputs]


def variants(output: str) -> list[str]:
    """Split the pronunciations of a word, which ipa-dict lists on one line: `/a/, /b/`."""
    return _BETWEEN_VARIANTS.split(output) if output[:1] in "/[" else [output]


def brackets_of(output: Any) -> str:
    """The slashes or square brackets around a transcription, if it has them."""
    ends = output[:1] + output[1:][-1:] if isinstance(output, str) else ""
    return ends if ends in ("//", "[]") else ""


def grouped(keys: list[Any], outputs: list[Any]) -> list[tuple[int, Any]]:
    """Join the pairs that share an input into one example, whose output is the set of theirs.

    Returns the place of each example's first pair, with its output. If many pairs repeat, the file
    is running text, and every line stays an example.
    """
    places: dict[Any, list[int]] = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    frozen = [output if isinstance(output, str) else tuple(output) for output in outputs]
    references = {key: {frozen[place] for place in own} for key, own in places.items() if own[1:]}
    n_repeated = sum(len(places[key]) - len(distinct) for key, distinct in references.items())
    several = {key: distinct for key, distinct in references.items() if len(distinct) > 1}
    if not several or n_repeated > _MOST_REPEATED * len(keys) + 1:
        return list(enumerate(outputs))
    findings.tell(f"{len(several):,} of the inputs with several right outputs")
    return [
        (place, several.get(key, outputs[place]))
        for place, key in enumerate(keys)
        if key not in several or place == places[key][0]
    ]
