"""Images and their masks as the arrays of an .npz file."""

import io
import lzma
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, repeat, zip_longest
from tokenize import TokenError

import numpy as np

from sp2rl.arrays import Array
from sp2rl.clashes import check_source
from sp2rl.data.downloads import locate
from sp2rl.data.formats.binary import MAX_BYTES, item_blocks
from sp2rl.data.formats.images.pictures import Labelled
from sp2rl.data.text import open_binary
from sp2rl.errors import InputError, blamed_on, check_choice

_ARRAY_NAME = re.compile(
    r"(?:(?P<image>images?|x)|masks?|labels?|y)(?:_(?P<split>[^\W\d_]+))?(?:_(?P<number>\d+))?",
    re.IGNORECASE,
)
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    TokenError,
    ValueError,
    OSError,
    EOFError,
    RuntimeError,
)
_STACK = -1

Keys = dict[str, dict[int, str]]
"""The arrays' names, by split and then by the number in the name, or `_STACK`."""


def read(name: str, splits: str, with_masks: bool) -> Iterator[Labelled]:
    """Read the images of some `splits`. An array with a number in its name is one; any other is a
    stack.
    """
    source = _seekable(name)
    with blamed_on(name):
        try:
            with zipfile.ZipFile(source) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
                yield from _pick(archive, splits, with_masks)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"not a readable .npz file of numeric arrays ({error})") from None


def _seekable(name: str) -> str | io.BytesIO:
    """The file's path, or its bytes if it comes compressed or piped: a zip's index is at its end."""
    path = locate(name).path
    if os.path.isfile(path) and zipfile.is_zipfile(path):
        check_source(path)
        return path
    with open_binary(name) as stream:
        return io.BytesIO(stream.read())


def _pick(archive: zipfile.ZipFile, splits: str, with_masks: bool) -> Iterator[Labelled]:
    images, masks = _keys(archive)
    if not splits and len(images) > 1:
        raise InputError(f"add the split to the name, as in {' or '.join(f'#{s}' for s in images)}")
    chosen = list(dict.fromkeys(splits.lower().split(",")) if splits else images)
    for split in chosen:
        check_choice("split", split, images)
    for split in chosen:
        for number, key in sorted(images[split].items()):
            if with_masks and number not in masks[split]:
                raise InputError(f"the array {key} has no masks beside it")
            stack = _items(archive, key, number)
            pairs = (
                zip_longest(stack, _items(archive, masks[split][number], number))
                if with_masks
                else zip(stack, repeat(None))
            )
            for place, (image, mask) in enumerate(pairs):
                if image is None or (with_masks and mask is None):
                    raise InputError(f"{key} and {masks[split][number]} differ in length")
                yield Labelled(f"{key}_{place}" if number == _STACK else key, image, mask)


def _keys(archive: zipfile.ZipFile) -> tuple[Keys, Keys]:
    """The names of the arrays of images, and of those of masks."""
    images: Keys = defaultdict(dict)
    masks: Keys = defaultdict(dict)
    keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    for key in keys:
        if match := _ARRAY_NAME.fullmatch(key):
            table = (images if match["image"] else masks)[(match["split"] or "").lower()]
            if (first := table.setdefault(int(match["number"] or _STACK), key)) != key:
                raise InputError(f"the arrays {first} and {key} play the same part")
    if not images:
        raise InputError(f"no array is named images, images_SPLIT or X_SPLIT_N: {keys[:9]}")
    return images, masks


def _items(archive: zipfile.ZipFile, key: str, number: int) -> Iterator[Array]:
    """The images or masks in one array. A stack in C order is read a block at a time."""
    with archive.open(f"{key}.npy") as stream, blamed_on(key):
        np.lib.format.read_magic(stream)
        shape, fortran_order, kind = np.lib.format.read_array_header_1_0(stream)
        if kind.hasobject:
            raise ValueError("it holds Python objects")
        if number == _STACK and len(shape) < 3:
            raise InputError(f"it must be a stack (images, height, width, ...), not {shape}")
        if number == _STACK and not fortran_order:
            yield from chain.from_iterable(item_blocks(stream, shape, kind) if shape[0] else ())
            return
        (block,) = item_blocks(stream, (1, *(shape[::-1] if fortran_order else shape)), kind)
        array = block[0].T if fortran_order else block[0]
        yield from array if number == _STACK else [array]
