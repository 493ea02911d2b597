"""The IDX files of MNIST: a file of images, with one of labels beside it."""

import os
import re
from collections.abc import Iterator
from os import PathLike, fspath

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.downloads import locate
from sp2rl.data.formats.binary import item_blocks
from sp2rl.data.text import open_binary
from sp2rl.errors import InputError, blamed_on

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def is_idx(source: str | PathLike[str]) -> bool:
    """Whether a file starts as IDX does. A pipe never counts, since a look would use its start up."""
    if not os.path.isfile(locate(fspath(source)).path):
        return False
    with open_binary(source) as stream:
        return _is_magic(stream.read(4))


def image_blocks(source: str | PathLike[str]) -> Iterator[Array]:
    """Read the images a block at a time, each as a flat row."""
    for images in _blocks(source):
        if images.ndim < 2:
            raise InputError(
                f"{fspath(source)}: this IDX file holds labels; name the file of images"
            )
        yield images.reshape(len(images), -1)


def label_paths(source: str | PathLike[str]) -> list[str]:
    """Where the labels may be: in a file named with `labels` for `images`, and `idx1` for `idx3`."""
    folder, name = os.path.split(locate(fspath(source)).path)
    twin = re.sub(r"idx\d", "idx1", name.replace("images", "labels"))
    bare = twin.removesuffix(".gz")
    return [os.path.join(folder, each) for each in (twin, bare, f"{bare}.gz") if twin != name]


def read_labels(source: str | PathLike[str], n_images: int) -> list[int]:
    paths = label_paths(source)
    path = next(filter(os.path.exists, paths), None)
    if path is None:
        example = (
            os.path.basename(paths[0]) if paths else "x-labels-idx1-ubyte for x-images-idx3-ubyte"
        )
        raise InputError(f"{fspath(source)}: found no file of labels beside it, such as {example}")
    labels = np.concatenate(list(_blocks(path)))
    if labels.shape != (n_images,):
        raise InputError(f"{path}: expected {n_images:,} labels, but found shape {labels.shape}")
    return labels.tolist()


def _blocks(source: str | PathLike[str]) -> Iterator[Array]:
    with open_binary(source) as stream, blamed_on(fspath(source)):
        magic = stream.read(4)
        if not _is_magic(magic) or len(sizes := stream.read(4 * magic[3])) != 4 * magic[3]:
            raise InputError("not an IDX file")
        shape = np.frombuffer(sizes, ">u4").tolist()
        yield from item_blocks(stream, shape, np.dtype(_TYPES[magic[2]]))


def _is_magic(start: bytes) -> bool:
    return len(start) == 4 and start[:2] == b"\0\0" and start[2] in _TYPES and 0 < start[3] <= 8
