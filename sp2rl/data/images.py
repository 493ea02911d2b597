"""Images and their masks, as arrays in an .npz file or as picture files in a folder."""

import io
import os
import re
import zipfile
import zlib
from collections import defaultdict
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data import pictures
from sp2rl.data.datasets import locate
from sp2rl.data.text import open_binary
from sp2rl.errors import InputError, check_choice

MAX_PIXELS = 4_000_000
MAX_BYTES = 4 << 30

_ARRAY_NAME = re.compile(
    r"(?:(?P<image>images?|x)|masks?|labels?|y)(?:_(?P<split>[^\W\d_]+))?(?:_(?P<number>\d+))?",
    re.IGNORECASE,
)


class Images(NamedTuple):
    """`masks` is empty where they were not asked for."""

    names: list[str]
    images: list[Array]
    masks: list[Array]


def as_image(value: Any, where: str) -> Array:
    """A checked array (height, width, channels)."""
    image = _numbers(value, f"{where}: an image")
    if image.ndim not in (2, 3) or not image.size:
        raise InputError(
            f"{where}: an image has the shape (height, width) or (height, width, channels), "
            f"not {image.shape}"
        )
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"{where} has more than the limit of {MAX_PIXELS:,} pixels")
    if image.dtype.kind == "f" and not float(abs(image).max()) < 1e30:
        raise InputError(f"{where}: the image holds NaN or infinity")
    return np.atleast_3d(image)


def as_mask(value: Any, size: tuple[int, ...], where: str) -> Array:
    """A checked array of integers with the shape `size`."""
    mask = _numbers(value, f"{where}: a mask")
    if mask.shape not in (size, (*size, 1)):
        raise InputError(
            f"{where}: the image is {size} pixels, but its mask has shape {mask.shape}"
        )
    with np.errstate(invalid="ignore"):
        whole = mask.astype(np.int64)
    if (whole != mask).any():
        raise InputError(f"{where}: a mask holds whole numbers, not {mask[whole != mask][0]}")
    return whole.reshape(size)


def _numbers(value: Any, what: str) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{what} needs rows of equal length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} is an array of numbers, not {value!r:.60}")
    return array


def read(source: str | PathLike[str], with_masks: bool) -> Images:
    """From a folder, a picture, or an .npz file. `FILE.npz#train,val` picks splits of the file."""
    name, splits = fspath(source), ""
    if "#" in name and not os.path.exists(name):
        name, _, splits = name.rpartition("#")
    path = Path(locate(name).path)
    if path.is_dir() or pictures.is_picture(path):
        found = Images(*pictures.read(path / splits, with_masks, MAX_PIXELS))
    else:
        found = _read_arrays(name, splits, with_masks)
    for index, image in enumerate(found.images):
        where = f"{name}, image {found.names[index]}"
        size = as_image(image, where).shape[:2]
        if with_masks:
            as_mask(found.masks[index], size, where)
    return found


def _read_arrays(name: str, splits: str, with_masks: bool) -> Images:
    with open_binary(name) as stream:
        content = stream.read(MAX_BYTES)
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return _pick(arrays, splits, with_masks)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except _DAMAGE as error:
        raise InputError(f"{name}: not a readable .npz file of numeric arrays ({error})") from None


_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, OSError, EOFError, MemoryError, RuntimeError)


def _pick(arrays: Any, splits: str, with_masks: bool) -> Images:
    """An array with a number in its name is one image; any other is a stack of them."""
    images: dict[str, dict[int, str]] = defaultdict(dict)
    masks: dict[str, dict[int, str]] = defaultdict(dict)
    for key in arrays.files:
        if match := _ARRAY_NAME.fullmatch(key):
            table = (images if match["image"] else masks)[(match["split"] or "").lower()]
            if (first := table.setdefault(int(match["number"] or -1), key)) != key:
                raise InputError(f"the arrays {first} and {key} play the same part")
    if not images:
        raise InputError(f"no array is named images, images_SPLIT or X_SPLIT_N: {arrays.files[:9]}")
    if not splits and len(images) > 1:
        raise InputError(f"add the split to the name, as in {' or '.join(f'#{s}' for s in images)}")
    found = Images([], [], [])
    for split in dict.fromkeys(splits.lower().split(",")) if splits else list(images):
        check_choice("split", split, images)
        for number, key in sorted(images[split].items()):
            stack = _stack(arrays, key, number)
            found.names.extend([key] if number >= 0 else (f"{key}_{i}" for i in range(len(stack))))
            found.images.extend(stack)
            if with_masks:
                if number not in masks[split]:
                    raise InputError(f"the array {key} has no masks beside it")
                found.masks.extend(_stack(arrays, masks[split][number], number))
                if len(found.masks) != len(found.images):
                    raise InputError(f"{key} and {masks[split][number]} differ in length")
    return found


def _stack(arrays: Any, key: str, number: int) -> Array:
    array = np.asarray(arrays[key])
    if number < 0 and array.ndim < 3:
        raise InputError(f"{key} must be a stack (images, height, width, ...), not {array.shape}")
    return array if number < 0 else array[None]
