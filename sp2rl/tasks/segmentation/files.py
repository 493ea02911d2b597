"""Predict the masks of the images in a file, and write them as JSON, as arrays or as pictures."""

import json
import math
import os
import zipfile
from collections.abc import Iterable, Iterator
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.downloads import locate
from sp2rl.data.formats.images import image_files, pictures
from sp2rl.data.text import in_blocks
from sp2rl.errors import InputError, blamed_on
from sp2rl.search.files import Predictor, Source
from sp2rl.storage.atomic import atomic_write


def json_lines(source: Source, predict: Predictor, format: str | None) -> Iterator[str]:
    """A line for each image, with its name and its predicted mask."""
    for name, mask in _predicted(source, predict, format):
        yield json.dumps({"name": name, "mask": mask.tolist()}, separators=(",", ":")) + "\n"


def export(source: Source, predict: Predictor, target: str, format: str | None) -> bool:
    """Write the predicted masks if `target` is an .npz file or a folder, and return whether it is."""
    if not _holds_masks(target):
        if pictures.is_picture(Path(target)):
            raise InputError(f"{target} names one picture: write masks to a folder or an .npz file")
        return False
    _check_target(target, source)
    write_masks(target, _predicted(source, predict, format))
    return True


def _predicted(
    source: Source, predict: Predictor, format: str | None
) -> Iterator[tuple[str, Array]]:
    """Each image's name and predicted mask, a block of images at a time."""
    found = image_files.read(source, with_masks=False, format=format)
    for block in in_blocks((math.prod(each.image.shape[:2]), each) for each in found):
        with blamed_on(fspath(source)):
            masks = predict([each.image for each in block])
        yield from zip((each.name for each in block), masks, strict=True)


def _holds_masks(target: str) -> bool:
    """Whether `write_masks` takes this path."""
    return target.lower().endswith((".npz", "/", os.sep)) or os.path.isdir(target)


def _check_target(target: str, source: str | PathLike[str]) -> None:
    """Predicted masks must not replace the pictures or the gold masks, which share their names."""
    if os.path.isdir(target) and any(map(pictures.is_picture, Path(target).iterdir())):
        raise InputError(f"{target} already holds pictures: choose a new or empty folder")
    for name in (fspath(source), fspath(source).rpartition("#")[0]):
        path = locate(name).path if name and "#" not in name else name
        if os.path.isfile(path) and os.path.isfile(target) and os.path.samefile(path, target):
            raise InputError(f"{target} is also an input: choose another name for the output")


def write_masks(target: str | PathLike[str], masks: Iterable[tuple[str, Array]]) -> None:
    """To an .npz file with an array per name, or else to a folder with a PNG file per name."""
    if fspath(target).lower().endswith(".npz"):
        with (
            atomic_write(target) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as out,
        ):
            for name, mask in masks:
                with out.open(f"{name}.npy", "w") as member:
                    np.save(member, mask)
        return
    Path(target).mkdir(parents=True, exist_ok=True)
    for name, mask in masks:
        with atomic_write(Path(target, f"{name}.png")) as stream:
            pictures.mask_picture(mask).save(stream, "PNG")
