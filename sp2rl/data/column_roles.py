"""Which column of a training file is what. What the options and the cells leave open is asked for."""

from dataclasses import replace

from sp2rl.data.first_rows import (
    ID_NAME,
    ROWS_THAT_TELL,
    SENTENCE_NAME,
    TAG_NAME,
    WORD_NAME,
    FirstRows,
)
from sp2rl.data.layouts import Column, Request, TokenLayout, place_of
from sp2rl.errors import InputError

_NOUN_PHRASES = {"NP", "NC"}
_WORD, _COUNTER, _ID, _UNUSED, _FEATURE = range(5)


def infer(rows: FirstRows, request: Request, tagged: bool = True) -> TokenLayout:
    """tagged: whether one of the columns is the tag."""

    def place(option: str, column: Column | None) -> int | None:
        return None if column is None else place_of(option, column, rows.header, rows.width)

    word, sentence = place("word_column", request.word), place("sentence_column", request.sentence)
    tag = place("tag_column", request.tag) if tagged else None
    features = [
        place_of("feature_columns", c, rows.header, rows.width) for c in request.features or ()
    ]
    free = _free_columns(rows, [p for p in (word, sentence, tag, *features) if p is not None])
    if word is None:
        named = [p for p in rows.named(WORD_NAME) if p in free]
        word = min(named, key=lambda p: rows.header[p].lower() == "text", default=None)
        free = [p for p in free if p != word]
    if len(free) < (word is None) + (tagged and tag is None):
        raise InputError(
            "no column is left for the word or the tag: check the task's column options"
            if request.chosen and rows.width > 1
            else "only one column; a token and its label must be separated by a tab or spaces"
        )

    spans = _span_columns(rows, free, request)
    if word is None and spans == free:
        spans = spans[1:]  # A word may be "I" or "O".
    if tagged and tag is None:
        spans = [p for p in spans if not _holds_given_chunks(rows, p, spans[-1], request)]
        tag = _tag_column(rows, free, spans, word is not None, request)
    roles = _roles(rows, [p for p in free if p != tag and p not in spans], word, sentence)
    if request.features is None:
        features = roles[_FEATURE]
    others = [p for p in range(rows.width) if p not in (tag, *roles[_WORD])]
    layout = TokenLayout(
        width=rows.width,
        header=rows.header,
        inputs=[*roles[_WORD], *features],
        tag=tag,
        other_tags=_span_columns(rows, others, replace(request, spans=False)),
        counters=roles[_COUNTER],
        ids=roles[_ID],
    )
    if tag is not None and request.tag is None and request.model is None:
        _check_guessed_tag(rows, layout.inputs[0], tag, is_spans=tag in spans)
    return layout


def _free_columns(rows: FirstRows, chosen: list[int]) -> list[int]:
    if len(set(chosen)) < len(chosen):
        raise InputError(
            f"the task's options name column {max(chosen, key=chosen.count) + 1} twice"
        )
    return [
        place for place in range(rows.width) if place not in chosen and any(rows.columns[place])
    ]


def _span_columns(rows: FirstRows, places: list[int], request: Request) -> list[int]:
    """The columns that spell spans. Bare letters beside those are a feature, such as U or L for case."""

    def has_letter(cell: str) -> bool:
        return request.span_type(cell) is not None

    lettered = [place for place in places if rows.share(place, has_letter) > 0.8]
    typed = [place for place in lettered if rows.share(place, request.span_type)]
    outside = [place for place in places if rows.share(place, "O".__eq__) > 0.5]
    return sorted({*typed, *outside}) or (lettered if request.spans else [])


def _holds_given_chunks(rows: FirstRows, place: int, last: int, request: Request) -> bool:
    """CoNLL-2003 gives a chunker's phrases as an input, and after them the entities to find."""
    phrases, entities = ({*map(request.span_type, rows.columns[p])} - {""} for p in (place, last))
    return last == rows.width - 1 and bool(phrases & _NOUN_PHRASES) and not phrases & entities


def _tag_column(
    rows: FirstRows, free: list[int], spans: list[int], has_word: bool, request: Request
) -> int:
    ids = rows.named(SENTENCE_NAME) + rows.named(ID_NAME)
    if not spans and {*free} <= {*ids}:
        raise InputError("no column holds tags: name one with task.tag_column")
    named, last = (
        [place for place in rows.named(TAG_NAME) if place in free],
        max({*free} - {*ids} or free),
    )
    if not spans:
        found = named if named and last not in named else [last]
    elif request.spans or len(free) + has_word == 2 or named == spans:
        found = spans
    else:
        found = sorted({*spans, last})  # For tagging, the last column needs no span tags.
    if len(found) > 1:
        names = [repr(rows.header[place]) if rows.header else str(place + 1) for place in found]
        raise InputError(
            f"columns {', '.join(names[:-1])} and {names[-1]} may each hold the tags: "
            "name the one to learn with task.tag_column"
        )
    return found[0]


def _roles(
    rows: FirstRows, free: list[int], word: int | None, sentence: int | None
) -> dict[int, list[int]]:
    """The columns of each role. Unless it is known, the word is the first that holds no ids."""
    roles = {_WORD: [word], _ID: [sentence], _COUNTER: [], _UNUSED: [], _FEATURE: []}
    found = {
        role: [place for place in places if place is not None] for role, places in roles.items()
    }
    for place in free:
        is_named = place in rows.named(SENTENCE_NAME) + rows.named(ID_NAME)
        leads = place < found[_WORD][0] if found[_WORD] else place != free[-1]
        # With no blank lines, a column of ids is needed, wherever it is.
        is_needed = len(rows.runs) == 1 and found[_WORD] and _numbers_runs(rows.columns[place])
        if (
            (leads or is_named)
            and rows.counts_tokens(place)
            and place not in rows.named(SENTENCE_NAME)
        ):
            role = _COUNTER
        elif place in rows.named(SENTENCE_NAME) or (
            (leads or is_named or is_needed) and rows.names_sentences(place)
        ):
            role = _ID if sentence is None else _UNUSED
        elif is_named or _is_padding(rows, place):
            role = _UNUSED
        else:
            role = _FEATURE if found[_WORD] else _WORD
        found[role].append(place)
    if not found[_WORD]:
        raise InputError("no column holds words: name one with task.word_column")
    return found


def _numbers_runs(cells: tuple[str, ...]) -> bool:
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 19 else -1 for cell in cells]
    return numbers == sorted(numbers) and numbers[0] >= 0 and len(set(numbers)) > 2


def _is_padding(rows: FirstRows, place: int) -> bool:
    """Label Studio fills the columns of parts of speech and chunks with `-X- _`."""
    values = [set(column) for column in rows.columns[1:3]]
    return place in (1, 2) and values == [{"-X-"}, {"_"}]


def _check_guessed_tag(rows: FirstRows, word: int, tag: int, is_spans: bool) -> None:
    words, tags = rows.columns[word], rows.columns[tag]
    lists = sum(0 < a.count(" ") == b.count(" ") for a, b in zip(words, tags, strict=True))
    if 2 * lists > len(tags):
        raise InputError(
            "each row holds a whole sentence: write a row for each token, or JSON lines"
        )
    n_words, n_tags = len(set(words)), len(set(tags))
    if not is_spans and not rows.header and n_tags > max(2 * n_words, 15):
        raise InputError(
            f"column {tag + 1} has {n_tags:,} different values and column {word + 1} only "
            f"{n_words:,}, so which is the tag? Name it with task.tag_column"
        )
    stands_out = all(column.count(column[0]) == 1 for column in rows.columns)
    if (
        rows.splitter.quoted
        and not rows.header
        and stands_out
        and len(tags) > ROWS_THAT_TELL * n_tags
    ):
        raise InputError(
            f"is this a header? If so set task.tag_column={tags[0]}, and if not task.tag_column={tag + 1}"
        )
