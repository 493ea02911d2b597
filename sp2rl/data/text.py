"""Open what users name: a path, compressed or not, standard input, or a data set."""

import codecs
import gc
import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, compress, count
from operator import not_
from os import PathLike, fspath
from typing import Any, BinaryIO, TypeVar

from xopen import xopen

from sp2rl.clashes import check_source
from sp2rl.data.downloads import locate
from sp2rl.errors import InputError

Item = TypeVar("Item")

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE = 1 << 26
_READ_SIZE = 1 << 20


@contextmanager
def open_binary(source: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Open a source as decompressed bytes. Any failure becomes an `InputError` that names it."""
    path = locate(fspath(source)).path
    check_source(path)
    with _failures_of(source):
        opened = xopen(path, "rb", threads=0)
    with opened, io.BufferedReader(_Guarded(opened, source), _READ_SIZE) as stream:
        yield stream


@contextmanager
def _failures_of(source: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each of xopen's decompressors has error classes of its own.
        cause = getattr(error, "strerror", None) or f"the file is damaged ({error})"
        raise InputError(f"{fspath(source)}: {cause}") from None


class _Guarded(io.RawIOBase):
    """A stream whose errors in reading name its source."""

    def __init__(self, stream: BinaryIO, source: str | PathLike[str]) -> None:
        self._stream, self._source = stream, source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _failures_of(self._source):
            return self._stream.readinto(buffer)  # type: ignore[attr-defined]


class TextFile:
    """The lines of a source without their ends. They are read lazily, and only once.

    `head` holds the first lines, from which a reader can guess the format before it starts.
    """

    def __init__(self, source: str | PathLike[str], encoding: str = "utf-8") -> None:
        self.name = "standard input" if fspath(source) == "-" else fspath(source)
        self._path, own_encoding = locate(fspath(source))
        self._source, self._encoding = source, own_encoding or encoding
        self._blocks = self._read(source, self._encoding)
        # Two blocks, as a last line without an end comes in one of its own.
        self.head: list[str] = [*next(self._blocks, []), *next(self._blocks, [])]

    @classmethod
    def of(cls, source: "str | PathLike[str] | TextFile", encoding: str = "utf-8") -> "TextFile":
        return source if isinstance(source, TextFile) else cls(source, encoding)

    def __iter__(self) -> Iterator[str]:
        return chain(self.head, chain.from_iterable(self._blocks))

    def __fspath__(self) -> str:
        return self.name

    @contextmanager
    def twice(self) -> Iterator[Iterator["TextFile"]]:
        """Give two readings of the file, to take one after the other. A pipe is first copied to disk."""
        if self._path != "-" and os.path.isfile(self._path):
            yield (TextFile(self._source, self._encoding) if again else self for again in range(2))
            return
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "lines")
            with open(path, "w", encoding="utf-8", errors="replace") as copy:
                copy.writelines(f"{line}\n" for line in self)
            yield (TextFile(path).named(self.name) for _ in range(2))

    def named(self, name: str) -> "TextFile":
        self.name = name
        return self

    def paragraphs(self) -> Iterator[tuple[int, list[str]]]:
        """Each run of lines between blank ones, with the number of its first line."""
        first, lines = 1, list[str]()
        for block in chain([self.head], self._blocks, [[""]]):
            begin = 0
            for blank in compress(count(), map(not_, map(str.strip, block))):  # No step per line.
                if lines := lines + block[begin:blank]:
                    yield first, lines
                first, lines, begin = first + len(lines) + 1, [], blank + 1
            lines += block[begin:]

    def error(self, line: int | None, cause: str) -> InputError:
        """An error that names this file and, if given, a line of it."""
        return InputError(
            f"{self.name}: {cause}" if line is None else f"{self.name}, line {line}: {cause}"
        )

    def _read(self, source: str | PathLike[str], encoding: str) -> Iterator[list[str]]:
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            "".encode(codec)
        except LookupError:
            raise InputError(f"unknown text encoding {encoding!r}") from None
        wrong_encoding = (
            f"not {encoding} text; name its encoding with --encoding (such as latin-1 or utf-16)"
        )
        with open_binary(source) as stream:
            text, rest, n_lines = io.TextIOWrapper(stream, codec), "", 0
            try:
                while block := text.read(_READ_SIZE):
                    if "\0" in block:
                        line = n_lines + block.count("\n", 0, block.index("\0")) + 1
                        raise self.error(line, f"a NUL character, so this is {wrong_encoding}")
                    *lines, rest = (rest + block).split("\n")
                    if len(rest) > MAX_LINE:
                        raise self.error(
                            n_lines + 1, f"longer than the limit of {MAX_LINE:,} characters"
                        )
                    n_lines += len(lines)
                    if lines:
                        yield lines
            except UnicodeError as error:
                before = (
                    error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                )
                raise self.error(n_lines + before.count(b"\n") + 1, wrong_encoding) from None
        if rest:
            yield [rest]


def in_blocks(items: Iterable[tuple[int, Item]], size: int = 50_000) -> Iterator[list[Item]]:
    """Group (weight, item) pairs into lists of about `size` weight, to predict on a stream."""
    block, filled = [], 0
    for weight, item in items:
        block.append(item)
        filled += weight
        if filled >= size:
            yield block
            block, filled = [], 0
    if block:
        yield block


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn the cycle collector off, which would take half the time of making a million tuples."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
