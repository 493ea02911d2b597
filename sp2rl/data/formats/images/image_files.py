"""Images and their masks, as arrays in an .npz file or as picture files in a folder."""

import os
from collections.abc import Iterator
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data import findings
from sp2rl.data.downloads import locate
from sp2rl.data.formats.images import npz, pictures
from sp2rl.data.formats.images.pictures import MAX_PIXELS, Labelled
from sp2rl.errors import InputError
from sp2rl.features.table_cells import LARGEST_CELL

FORMATS = ("npz", "pictures")


def as_image(value: Any, where: str) -> Array:
    """Check an image, and return it as an array (height, width, channels). `where` is for errors."""
    image = _numbers(value, f"{where}: an image")
    if image.ndim not in (2, 3) or not image.size:
        raise InputError(
            f"{where}: an image has the shape (height, width) or (height, width, channels), "
            f"not {image.shape}"
        )
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"{where} has more than the limit of {MAX_PIXELS:,} pixels")
    if image.dtype.kind == "f" and not float(abs(image).max()) <= LARGEST_CELL:
        raise InputError(f"{where}: the image holds NaN or infinity")
    return np.atleast_3d(image)


def as_mask(value: Any, size: tuple[int, ...], where: str) -> Array:
    """Check a mask, and return it as an array of integers with the shape `size`."""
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


def read(
    source: str | PathLike[str], with_masks: bool, format: str | None = None
) -> Iterator[Labelled]:
    """Read images from a folder, a picture, or an .npz file. `FILE.npz#train,val` picks its splits."""
    name, splits = fspath(source), ""
    if "#" in name and not os.path.exists(name):
        name, _, splits = name.rpartition("#")
    path = Path(locate(name).path)
    format = format or ("pictures" if path.is_dir() or pictures.is_picture(path) else "npz")
    findings.tell("arrays in an .npz file" if format == "npz" else "a folder of pictures")
    for each in (
        npz.read(name, splits, with_masks)
        if format == "npz"
        else pictures.read(path / splits, with_masks)
    ):
        where = f"{name}, image {each.name}"
        size = as_image(each.image, where).shape[:2]
        if with_masks:
            as_mask(each.mask, size, where)
        yield each
