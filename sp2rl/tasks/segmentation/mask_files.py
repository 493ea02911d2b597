"""Write predicted masks as arrays or as pictures."""

import os
import zipfile
from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.downloads import locate
from sp2rl.data.formats.images import pictures
from sp2rl.errors import InputError
from sp2rl.storage.atomic import atomic_write


def holds_masks(target: str) -> bool:
    """Whether `write_masks` takes this path."""
    return target.lower().endswith((".npz", "/", os.sep)) or os.path.isdir(target)


def check_target(target: str, source: str | PathLike[str]) -> None:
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
