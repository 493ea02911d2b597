"""Find the layout of a file that a trained model reads. The file may be short, or lack the tags."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from sp2rl.data.formats.tokens.column_roles import infer
from sp2rl.data.formats.tokens.first_rows import FirstRows
from sp2rl.data.formats.tokens.headers import (
    ROWS_THAT_TELL,
    SENTENCE_NAME,
    WORD_NAME,
    has_digit,
    has_letter,
)
from sp2rl.data.formats.tokens.layouts import ModelExpectation, ReadRequest, TokenLayout
from sp2rl.errors import InputError


def match(
    rows: FirstRows, request: ReadRequest, model: ModelExpectation, tagged: bool
) -> TokenLayout:
    """The first layout that the file's cells do not contradict, trying the training file's first.

    `tagged` says whether the file must have tags. If no layout fits, the error gives the reason.
    """
    width, n_columns = rows.width, model.n_columns
    cause = f"{width} column(s), but the model takes {n_columns}, "
    cause += "then a gold label" if tagged else "then perhaps a gold label"
    for candidate in _candidates(rows, request, model):
        layout = _with_named_sentences(candidate, rows, request)
        if (layout.width, len(layout.inputs)) == (width, n_columns):
            objection = _objection(layout, rows, request, model)
            if not objection and not tagged and _is_prose(layout, rows, request):
                objection = "the line holds several words: write a token on each line"
            if not objection and (layout.tag is not None or not tagged):
                return replace(layout, header=rows.header)
            cause = objection or cause
    if model.layout and model.layout.inputs and model.layout != _plain(n_columns, model.layout):
        cause += f" (in training, {model.layout.summary()})"
    raise InputError(cause)


def _with_named_sentences(
    layout: TokenLayout, rows: FirstRows, request: ReadRequest
) -> TokenLayout:
    """Take a column with a header such as `sentence_id` for ids, even if training had no such column."""
    known = [name.lower() for name in request.trained.header] if request.trained else []
    new = [p for p in rows.named(SENTENCE_NAME) if rows.header[p].lower() not in known]
    if not new or layout.ids:
        return layout
    inputs = [place for place in layout.inputs if place not in new]
    return replace(layout, ids=new, inputs=inputs, tag=None if layout.tag in new else layout.tag)


def _is_prose(layout: TokenLayout, rows: FirstRows, request: ReadRequest) -> bool:
    """Whether the supposed tags are only the second words of lines of running text.

    Unless spaces separated the training columns, what follows a space must look like a gold tag.
    """
    has_new_spaces = request.trained and request.trained.separator != rows.splitter.separator == " "
    if layout.tag is None or not has_new_spaces or rows.is_steady(layout.tag):
        return False
    return rows.share(layout.tag, has_letter) > 0.5 > rows.share(layout.tag, request.is_tag)


def _plain(n_columns: int, like: TokenLayout) -> TokenLayout:
    """The simplest layout for tokens of `n_columns` columns: those, and then the tag."""
    return replace(like, width=n_columns + 1, inputs=[*range(n_columns)], tag=n_columns)


def _candidates(
    rows: FirstRows, request: ReadRequest, model: ModelExpectation
) -> Iterator[TokenLayout]:
    """The layouts that the file may have, the likeliest first."""
    trained, plain = model.layout, _plain(model.n_columns, TokenLayout())
    if trained and trained.inputs and _follows_options(trained, request):
        if trained.header and rows.header:
            yield from _by_header(trained, rows.header)
        if not rows.header or not trained.header:
            extra = {*trained.other_tags} - {*trained.inputs}
            unused = {*range(trained.width)} - {*trained.inputs, *trained.counters, *trained.ids}
            for absent in ((), {trained.tag}, {trained.tag, *extra}, unused):
                yield _without(trained, absent)
    elif request.chosen:
        yield from _inferred(rows, request)
    unchosen = request.without_options()
    if rows.header:
        yield from _inferred(rows, unchosen)
    yield from (plain, _without(plain, {plain.tag}))
    yield from _inferred(rows, request)
    yield from _inferred(rows, unchosen)


def _follows_options(trained: TokenLayout, request: ReadRequest) -> bool:
    """Whether the training layout agrees with the options, which may have been changed since."""
    names = [name.lower() for name in trained.header] or [""] * trained.width
    options = ((request.word, trained.inputs[0]), (request.tag, trained.tag or 0))
    return all(
        column in (None, place + 1) or str(column).lower() == names[place]
        for column, place in options
    )


def _inferred(rows: FirstRows, request: ReadRequest) -> Iterator[TokenLayout]:
    """The layouts that the file would have as a training file, with tags and without."""
    for tagged in (True, False):
        with suppress(InputError):
            yield infer(rows, request, tagged)


def _by_header(trained: TokenLayout, header: list[str]) -> Iterator[TokenLayout]:
    """The training layout with each column moved to where this header has its name, if it has the ids."""
    places = {name.lower(): place for place, name in enumerate(header)}
    moves = {old: places[n.lower()] for old, n in enumerate(trained.header) if n.lower() in places}
    if {*trained.ids} <= moves.keys():
        yield _moved(trained, moves, len(header))


def _without(layout: TokenLayout, absent: Collection[int | None]) -> TokenLayout:
    """The layout of the same file with the `absent` columns cut out."""
    kept = [place for place in range(layout.width) if place not in absent]
    return _moved(layout, {old: new for new, old in enumerate(kept)}, len(kept))


def _moved(layout: TokenLayout, moves: dict[int, int], width: int) -> TokenLayout:
    """The layout in which each column `old` has moved to `moves[old]`, and the others are gone."""

    def moved(places: list[int]) -> list[int]:
        return [moves[place] for place in places if place in moves]

    return TokenLayout(
        width=width,
        inputs=moved(layout.inputs),
        tag=None if layout.tag is None else moves.get(layout.tag),
        other_tags=moved(layout.other_tags),
        counters=moved(layout.counters),
        ids=moved(layout.ids),
    )


def _objection(
    layout: TokenLayout, rows: FirstRows, request: ReadRequest, model: ModelExpectation
) -> str | None:
    """Why the file's cells do not fit a layout, if they do not."""
    if layout.width == 1:
        return None
    word, named = layout.inputs[0], rows.named(WORD_NAME)
    if named and word not in named and request.word is None:
        return f"the header puts the word in column {named[0] + 1}, not in column {word + 1}"
    # One row shows no run of ids, so its other cells must vouch for the layout.
    is_vouched = bool(layout.counters) or (model.layout and model.layout.width == rows.width)
    for place in (*layout.counters, *layout.ids):
        cells = {*rows.columns[place]} - {""}
        is_constant = len(cells) == 1 and (is_vouched or len(rows.columns[place]) > 1)
        repeats = place in layout.ids and (
            is_constant or rows.is_steady(place) or rows.names_sentences(place)
        )
        if not (rows.header or repeats or all(map(has_digit, cells))):
            return f"column {place + 1} held ids in training, and here it does not"
    takes = (
        f"the model takes {model.n_columns} column{'s' * (model.n_columns > 1)} before the label"
    )
    has_tags = layout.tag is not None and rows.share(layout.tag, request.is_tag) >= 0.5
    if not has_tags:
        for place in {*layout.inputs} - {*layout.other_tags}:
            cells = {*rows.columns[place]}
            if len(cells) > (layout.tag is None) and all(map(model.is_label, cells)):
                return f"{takes}, but column {place + 1} holds labels"
    if model.layout and model.layout.numbered_words and rows.width <= model.layout.width:
        return None
    # A model without a layout may have been trained on numbers in place of words.
    tells = model.layout and len(rows.columns[0]) >= ROWS_THAT_TELL
    doubted = request.word is None and (tells or (layout.tag is not None and not has_tags))
    if doubted and (rows.counts_tokens(word) or (tells and rows.names_sentences(word))):
        return f"{takes}, the word first, but column {word + 1} holds ids"
    return None
