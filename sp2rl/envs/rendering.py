"""An episode as text or as a picture. It is given no gold output."""

import textwrap
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sp2rl.arrays import Array, Ints
from sp2rl.search.task import SearchTask

WIDTH, HEIGHT = 640, 368
"""All frames have one size, as video recorders need."""

_MARGIN, _HEADER = 16, 36
_LARGE, _SMALL = 15, 10
_PAPER, _INK, _BAR, _MARK = "#ffffff", "#1f2933", "#243b53", "#ffe08a"
_FONTS = ("DejaVuSansMono.ttf", "Menlo.ttc", "consola.ttf", "LiberationMono-Regular.ttf")


@dataclass(frozen=True)
class Scene:
    task: SearchTask
    x: Any
    example: int
    actions: Ints
    loss: float | None

    def title(self) -> str:
        ending = "" if self.loss is None else f", loss {self.loss:.4g}"
        return (
            f"{type(self.task).__name__}: example {self.example}, step {len(self.actions)}{ending}"
        )

    def text(self) -> str:
        return f"{self.title()}\n{self.task.describe(self.x, self.actions)}"

    def picture(self) -> Array:
        """The task's own drawing under a title; failing that its text, with the last change marked."""
        frame = Image.new("RGB", (WIDTH, HEIGHT), _PAPER)
        pen = ImageDraw.Draw(frame)
        pen.rectangle((0, 0, WIDTH, _HEADER), _BAR)
        pen.text((_MARGIN, (_HEADER - _LARGE) // 2 - 1), self.title(), _PAPER, _font(_LARGE))
        drawing = self.task.draw(self.x, self.actions)
        if drawing is None:
            before, now = (self.task.describe(self.x, a) for a in (self.actions[:-1], self.actions))
            _write(pen, now, _changed(before, now))
        elif drawing.size:
            _paste(frame, Image.fromarray(drawing))
        return np.array(frame)


def _paste(frame: Image.Image, drawing: Image.Image) -> None:
    scale = min(
        (WIDTH - 2 * _MARGIN) / drawing.width, (HEIGHT - _HEADER - 2 * _MARGIN) / drawing.height
    )
    method = Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.BOX
    width, height = (max(1, int(side * scale)) for side in drawing.size)
    corner = (WIDTH - width) // 2, (HEIGHT + _HEADER - height) // 2
    frame.paste(drawing.resize((width, height), method), corner)


def _changed(before: str, now: str) -> range:
    """The places in `now` between what it shares with `before` at either end, in whole words."""
    if before == now:
        return range(0)
    first = _shared_start(before, now)
    last = len(now) - _shared_start(before[first:][::-1], now[first:][::-1])
    while first and not now[first - 1].isspace():
        first -= 1
    while last < len(now) and not now[last].isspace():
        last += 1
    return range(first, last)


def _shared_start(one: str, other: str) -> int:
    size = min(len(one), len(other))
    return next((place for place in range(size) if one[place] != other[place]), size)


def _write(pen: ImageDraw.ImageDraw, text: str, marked: range) -> None:
    """Text that does not fit is scrolled to the mark."""
    font = _font(_SMALL if _is_wide_table(text) else _LARGE)
    pitch = font.size * 3 // 2
    lines, room = _wrap(text, _columns(font)), (HEIGHT - _HEADER - _MARGIN) // pitch
    focus = sum(start <= marked.start for start, _ in lines)
    first = max(0, min(focus - room // 2, len(lines) - room))
    for row, (start, line) in enumerate(lines[first : first + room]):
        top = _HEADER + _MARGIN - 4 + row * pitch
        left, right = (
            font.getlength(line[: max(0, at - start)]) for at in (marked.start, marked.stop)
        )
        if left < right:
            pen.rectangle((_MARGIN + left, top - 1, _MARGIN + right, top + pitch - 3), _MARK)
        pen.text((_MARGIN, top), line, _INK, font)


def _is_wide_table(text: str) -> bool:
    """Prose wraps well, but a table's rows do not."""
    return sum(len(line) > _columns(_font(_LARGE)) for line in text.split("\n")) > 2


def _columns(font: Any) -> int:
    return int((WIDTH - 2 * _MARGIN) / font.getlength("0"))


def _wrap(text: str, columns: int) -> list[tuple[int, str]]:
    """Each line with its place in the text."""
    wrapper = textwrap.TextWrapper(columns, expand_tabs=False, break_on_hyphens=False)
    lines, start = [], 0
    for paragraph in text.replace("\t", " ").split("\n"):
        place = 0
        for line in wrapper.wrap(paragraph) or [""]:
            place = max(place, paragraph.find(line, place))
            lines.append((start + place, line))
            place += len(line)
        start += len(paragraph) + 1
    return lines


@cache
def _font(size: int) -> Any:
    """A fixed-width font with many scripts if the machine has one, else Pillow's own."""
    plots = find_spec("matplotlib")
    bundled = (
        [Path(plots.origin).parent / "mpl-data/fonts/ttf" / _FONTS[0]]
        if plots and plots.origin
        else []
    )
    for name in (*map(str, bundled), *_FONTS):
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
