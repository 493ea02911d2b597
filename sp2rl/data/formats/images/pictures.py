"""A folder of picture files: `images/NAME.jpg` with `masks/NAME.png`."""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array
from sp2rl.clashes import check_source
from sp2rl.errors import InputError

MAX_PIXELS = 4_000_000
COLOURED = 1 << 24
"""A mask's grey pixel has its grey value as its label; a coloured one, this plus 0xRRGGBB."""

_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_IMAGE_FOLDERS = ("images", "image", "imgs", "img")
_MASK_FOLDERS = ("masks", "mask", "labels", "annotations")
_MASK_ENDING = re.compile(r"[_-](mask|label|gt)$")


class Labelled(NamedTuple):
    """An image with its name and its mask, which is None where it was not asked for."""

    name: str
    image: Array
    mask: Array | None


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def read(path: Path, with_masks: bool) -> Iterator[Labelled]:
    """Read a folder's images. Without masks, `path` may also be the images' own folder, or one
    picture.
    """
    folder = _subfolder(path, _IMAGE_FOLDERS)
    masks = _subfolder(path, _MASK_FOLDERS) if with_masks else None
    if with_masks and not (folder and masks):
        raise InputError(f"{path}: expected a folder that holds the folders images and masks")
    files = _by_name(folder or path) if path.is_dir() else {path.stem: path}
    if not files:
        raise InputError(f"{folder or path}: there are no pictures in it")
    for file, partner in zip_longest(files.values(), _partners(files, masks) if masks else ()):
        mask = _load(partner, _mask_array) if partner else None
        yield Labelled(file.stem, _load(file, _image_array), mask)


def mask_picture(mask: Array) -> Any:
    """The picture that `read` takes for this mask."""
    from PIL import Image

    coloured = mask >> 24 == 1
    if mask.min() >= 0 and mask.max() < 1 << 16:
        return Image.fromarray(mask.astype(np.uint8 if mask.max() < 256 else np.uint16))
    if not (coloured | (mask >> 8 == 0)).all():
        raise InputError("a PNG file cannot hold these labels: write an .npz file")
    channels = [np.where(coloured, mask >> shift & 255, mask) for shift in (16, 8, 0)]
    return Image.fromarray(np.stack(channels, axis=2).astype(np.uint8))


def _subfolder(path: Path, names: tuple[str, ...]) -> Path | None:
    inside = {item.name.lower(): item for item in path.glob("*") if item.is_dir()}
    return next((inside[name] for name in names if name in inside), None)


def _by_name(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in sorted(filter(is_picture, folder.iterdir()), key=lambda file: file.name.lower()):
        if (first := files.setdefault(file.stem.lower(), file)) != file:
            raise InputError(f"{folder}: {first.name} and {file.name} have the same name")
    return files


def _partners(images: dict[str, Path], folder: Path) -> list[Path]:
    """The file in `folder` that is each image's mask."""
    exact = _by_name(folder)
    masks = {_MASK_ENDING.sub("", name): file for name, file in exact.items()} | exact
    for name, file in images.items():
        if name not in masks:
            raise InputError(f"{file} has no mask of the same name in {folder}")
        if masks[name].suffix.lower() in (".jpg", ".jpeg"):
            raise InputError(f"{masks[name]}: JPEG blurs a mask's labels; save masks as PNG")
    return [masks[name] for name in images]


def _load(file: Path, convert: Callable[[Any], Array]) -> Array:
    from PIL import Image, ImageOps

    check_source(str(file))
    try:
        with Image.open(file) as picture:
            if picture.width * picture.height <= MAX_PIXELS:
                return convert(ImageOps.exif_transpose(picture))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or f"not a readable picture ({error})"
        raise InputError(f"{file}: {cause}") from None
    raise InputError(f"{file} has more than the limit of {MAX_PIXELS:,} pixels")


def _is_deep(picture: Any) -> bool:
    """Whether a picture has integers or floats of more than 8 bits."""
    return bool(picture.mode.startswith(("I", "F")))


def _image_array(picture: Any) -> Array:
    return np.array(picture if _is_deep(picture) else picture.convert("RGB"))


def _mask_array(picture: Any) -> Array:
    """A picture's labels. Those of a palette picture are its indices, and a transparent pixel is 0."""
    if picture.mode in ("L", "P") or _is_deep(picture):
        return np.array(picture)
    red, green, blue, alpha = np.moveaxis(np.array(picture.convert("RGBA"), np.int32), 2, 0)
    labels = np.where((red == green) & (red == blue), red, COLOURED | red << 16 | green << 8 | blue)
    return np.where(alpha == 0, 0, labels)
