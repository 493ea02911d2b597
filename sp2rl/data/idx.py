"""The IDX files of MNIST: a file of images, with one of labels beside it."""

import math
import os
import re
from os import PathLike, fspath

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.datasets import locate
from sp2rl.data.text import open_binary
from sp2rl.errors import InputError

MAX_BYTES = 1 << 32
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_READ_SIZE = 1 << 24


def is_idx(source: str | PathLike[str]) -> bool:
    """False for a pipe, which a look at its start would use up."""
    if not os.path.isfile(locate(fspath(source)).path):
        return False
    with open_binary(source) as stream:
        return _is_magic(stream.read(4))


def read_images(source: str | PathLike[str]) -> Array:
    """A flat row for each image."""
    images = read_array(source)
    if images.ndim < 2:
        raise InputError(f"{fspath(source)}: this IDX file holds labels; name the file of images")
    return images.reshape(len(images), -1)


def read_labels(source: str | PathLike[str], n_images: int) -> list[int]:
    """The labels of a file of images: `labels` stands for `images` in their name, `idx1` for `idx3`."""
    folder, name = os.path.split(locate(fspath(source)).path)
    twin = re.sub(r"idx\d", "idx1", name.replace("images", "labels"))
    bare = twin.removesuffix(".gz")
    paths = [os.path.join(folder, each) for each in (twin, bare, f"{bare}.gz") if twin != name]
    path = next(filter(os.path.exists, paths), None)
    if path is None:
        example = twin if twin != name else "x-labels-idx1-ubyte for x-images-idx3-ubyte"
        raise InputError(f"{fspath(source)}: found no file of labels beside it, such as {example}")
    labels = read_array(path)
    if labels.shape != (n_images,):
        raise InputError(f"{path}: expected {n_images:,} labels, but found shape {labels.shape}")
    return labels.tolist()


def read_array(source: str | PathLike[str]) -> Array:
    name = fspath(source)
    with open_binary(source) as stream:
        magic = stream.read(4)
        if not _is_magic(magic) or len(sizes := stream.read(4 * magic[3])) != 4 * magic[3]:
            raise InputError(f"{name}: not an IDX file")
        shape, kind = np.frombuffer(sizes, ">u4").tolist(), np.dtype(_TYPES[magic[2]])
        size = math.prod(shape) * kind.itemsize
        if not 0 < size <= MAX_BYTES:
            raise InputError(f"{name}: its header declares {size:,} bytes, not 1 to {MAX_BYTES:,}")
        data = bytearray()
        while len(data) <= size and (piece := stream.read(_READ_SIZE)):
            data += piece
    if len(data) != size:
        amount = "fewer" if len(data) < size else "more"
        raise InputError(f"{name}: its header declares {size:,} bytes, but it holds {amount}")
    return np.frombuffer(data, kind).reshape(shape).astype(kind.newbyteorder("="), copy=False)


def _is_magic(start: bytes) -> bool:
    return len(start) == 4 and start[:2] == b"\0\0" and start[2] in _TYPES and 0 < start[3] <= 8
