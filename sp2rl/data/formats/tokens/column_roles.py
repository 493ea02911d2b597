"""Work out the role of each column of a training file. Where that is in doubt, ask for an option."""

from collections import defaultdict

from sp2rl.data.formats.tokens.first_rows import FirstRows
from sp2rl.data.formats.tokens.headers import (
    DOCUMENT_NAME,
    ID_NAME,
    ROWS_THAT_TELL,
    SENTENCE_NAME,
    TAG_NAME,
    WORD_NAME,
)
from sp2rl.data.formats.tokens.layouts import ColumnOption, ReadRequest, TokenLayout, place_of
from sp2rl.data.formats.tokens.span_tags import span_type
from sp2rl.errors import InputError

_NOUN_PHRASES = {"NP", "NC"}
_EMPTY = {"", "_", "-"}
_WORD, _COUNTER, _ID, _UNUSED, _FEATURE = range(5)


def infer(rows: FirstRows, request: ReadRequest, tagged: bool) -> TokenLayout:
    """The layout of a file, from the task's options and, for the rest, from its first rows.

    `tagged` says whether one of the columns holds the tags.
    """

    def place(option: str, column: ColumnOption | None) -> int | None:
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

    spans = _span_columns(rows, sorted(free if tag is None else [*free, tag]), request.spans)
    if word is None and {*free} <= {*spans}:
        spans.remove(free[0])  # A word may be "I" or "O".
    if tagged and tag is None:
        spans = [p for p in spans if not _holds_given_chunks(rows, p, spans[-1])]
        tag = _tag_column(rows, free, spans, word is not None, request)
    free = [p for p in free if p != tag and p not in spans]
    gold = [] if tag is None or request.model else [p for p in free if _gives_away(rows, p, tag)]
    roles = _roles(rows, free, gold, word, sentence)
    if request.features is None:
        # What follows the tag is more annotation, as a rule, which new text does not have.
        features = [p for p in roles[_FEATURE] if tag is None or p < tag]
    others = [p for p in range(rows.width) if p not in (tag, *roles[_WORD])]
    layout = TokenLayout(
        width=rows.width,
        header=rows.header,
        inputs=[*roles[_WORD], *features],
        tag=tag,
        other_tags=_span_columns(rows, others, bare_letters=False),
        counters=roles[_COUNTER],
        ids=roles[_ID],
        numbered_words=rows.is_numbered(roles[_WORD][0]),
    )
    if word is None and request.model is None:
        _check_guessed_word(rows, layout.inputs[0], free)
    if tag is not None and request.tag is None and request.model is None:
        _check_guessed_tag(rows, layout.inputs[0], tag, is_spans=tag in spans)
    return layout


def _free_columns(rows: FirstRows, chosen: list[int]) -> list[int]:
    """The columns that hold something and that no option has `chosen`."""
    if len(set(chosen)) < len(chosen):
        raise InputError(
            f"the task's options name column {max(chosen, key=chosen.count) + 1} twice"
        )
    return [
        place for place in range(rows.width) if place not in chosen and any(rows.columns[place])
    ]


def _span_columns(rows: FirstRows, places: list[int], bare_letters: bool) -> list[int]:
    """Those of these columns that hold span tags.

    With `bare_letters`, tags without types count too, if there are no others. Beside tags with
    types, bare letters are a feature, such as U or L for case. So are labels such as CAP or O in an
    earlier column, unless they name the same types.
    """

    def is_lettered(place: int) -> bool:
        filled = rows.share(place, lambda cell: cell not in _EMPTY)
        return rows.share(place, lambda cell: span_type(cell) is not None) > 0.8 * filled

    def is_flag(place: int) -> bool:
        labels = {*rows.columns[place]} - {"O"}
        types = {span_type(cell) for p in typed if p > place for cell in rows.columns[p]}
        return bool(labels and types) and labels.isdisjoint(types)

    lettered = list(filter(is_lettered, places))
    typed = [place for place in lettered if rows.share(place, span_type)]
    outside = [p for p in places if rows.share(p, "O".__eq__) > 0.5 and not is_flag(p)]
    return sorted({*typed, *outside}) or (lettered if bare_letters else [])


def _gives_away(rows: FirstRows, place: int, tag: int) -> bool:
    """Whether a column gives the tags away: it renames them, or is filled only inside spans."""
    cells, tags = rows.columns[place], rows.columns[tag]
    pairs = list(zip(cells, tags, strict=True))
    if 1 < len(set(pairs)) == len(set(cells)) == len(set(tags)) <= len(pairs) - ROWS_THAT_TELL:
        return True
    outside = {cell for cell, label in pairs if label == "O"}
    filled = [cell not in outside for cell, label in pairs if label != "O"]
    tells = min(len(filled), tags.count("O")) >= ROWS_THAT_TELL
    return tells and len(outside) == 1 and 2 * sum(filled) > len(filled)


def _holds_given_chunks(rows: FirstRows, place: int, last: int) -> bool:
    """Whether a column of chunks is an input, as in CoNLL-2003, where the `last` has the entities."""
    phrases, entities = ({*map(span_type, rows.columns[p])} - {""} for p in (place, last))
    return last == rows.width - 1 and bool(phrases & _NOUN_PHRASES) and not phrases & entities


def _tag_column(
    rows: FirstRows, free: list[int], spans: list[int], has_word: bool, request: ReadRequest
) -> int:
    """Choose the tags among the `free` columns, of which `spans` hold span tags. A tie is refused."""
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
            "name the one to learn with task.tag_column, and any that is an input with "
            "task.feature_columns"
        )
    return found[0]


def _roles(
    rows: FirstRows, free: list[int], gold: list[int], word: int | None, sentence: int | None
) -> dict[int, list[int]]:
    """Sort the `free` columns by role. Unless it is known, the word is the first that holds no ids.

    `gold` lists the columns that give the tag away, which must not become features.
    """
    found: dict[int, list[int]] = defaultdict(list)
    found[_WORD] = [] if word is None else [word]
    found[_ID] = [] if sentence is None else [sentence]
    sentences, has_blanks = rows.named(SENTENCE_NAME), len(rows.runs) > 1
    for place in free:
        is_named = place in rows.named(ID_NAME)
        leads = place < found[_WORD][0] if found[_WORD] else place != free[-1]
        before_text = leads and (word is not None or _text_after(rows, place, free) is not None)
        is_no_word = word is None and before_text and rows.is_steady(place)  # A language, say.
        is_counter = is_named or before_text or (leads and rows.counts_by_one(place))
        # With no blank lines, a column of ids is needed, wherever it is.
        is_needed = not has_blanks and (
            is_named or (found[_WORD] and _numbers_runs(rows.columns[place]))
        )
        if place in sentences or (sentences and place in rows.named(DOCUMENT_NAME)):
            role = _ID if sentence is None else _UNUSED
        elif place in gold and (found[_WORD] or is_named or before_text):
            role = _UNUSED
        elif is_counter and rows.counts_tokens(place):
            role = _COUNTER
        elif ((leads or is_needed) and rows.names_sentences(place)) or (
            is_no_word and rows.is_steady(place, share=1)
        ):
            role = _ID if sentence is None and not sentences else _UNUSED
        elif is_named or is_no_word or _is_padding(rows, place):
            role = _UNUSED
        else:
            role = _FEATURE if found[_WORD] else _WORD
        found[role].append(place)
    if not found[_WORD]:
        raise InputError("no column holds words: name one with task.word_column")
    return found


def _text_after(rows: FirstRows, place: int, free: list[int]) -> int | None:
    """The first free column after `place` that looks like words."""
    return next((later for later in free if later > place and rows.holds_text(later)), None)


def _numbers_runs(cells: tuple[str, ...]) -> bool:
    """Whether the cells are numbers that never fall, as the ids of sentences are."""
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 19 else -1 for cell in cells]
    return numbers == sorted(numbers) and numbers[0] >= 0 and len(set(numbers)) > 2


def _is_padding(rows: FirstRows, place: int) -> bool:
    """Whether a column is the `-X-` or `_` that Label Studio writes for parts of speech and chunks."""
    values = [set(column) for column in rows.columns[1:3]]
    return place in (1, 2) and values == [{"-X-"}, {"_"}]


def _check_guessed_word(rows: FirstRows, word: int, free: list[int]) -> None:
    """Refuse to guess if the supposed words look like ids and a later column looks like words."""
    tells = len(rows.columns[word]) > 2 * ROWS_THAT_TELL
    if tells and rows.is_numbered(word) and (text := _text_after(rows, word, free)):
        raise InputError(
            f"column {word + 1} has a digit in nearly every cell and column {text + 1} holds text, "
            "so which is the word? Name it with task.word_column"
        )


def _check_guessed_tag(rows: FirstRows, word: int, tag: int, is_spans: bool) -> None:
    """Refuse to guess if the supposed tags look like lists or words, or the first row like a header."""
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
