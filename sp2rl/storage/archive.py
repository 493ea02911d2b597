"""The members of a zip file, read without trusting the sizes that they claim."""

import io
import math
import zipfile

import numpy as np

from sp2rl.arrays import Array

MAX_BYTES = 8 << 30
"""The most that a model file may hold once decompressed."""


def write_member(archive: zipfile.ZipFile, name: str, content: bytes | memoryview | str) -> str:
    """Add a member to the archive, and return its name."""
    archive.writestr(zipfile.ZipInfo(name), content)  # No time stamp: equal models, equal bytes.
    return name


class Members:
    """Reads the members of a zip file. Each can be taken only once, so `MAX_BYTES` bounds the memory."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        self._archive, self._untaken = archive, set(archive.namelist())

    def take(self, name: str) -> bytes:
        self._untaken.remove(name)
        return self._archive.read(name)

    def take_array(self, name: str) -> Array:
        stream = io.BytesIO(self.take(name))
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if math.prod(shape) * dtype.itemsize > len(stream.getvalue()):
            raise ValueError("an array is shorter than it claims")
        stream.seek(0)
        return np.load(stream, allow_pickle=False)
