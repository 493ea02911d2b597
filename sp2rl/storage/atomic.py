"""Replace a file all at once, so that a failure or a kill leaves the old one whole."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sp2rl.errors import InputError

_MOST_LINKS = 40
_drafts: set[Path] = set()


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose contents replace `path` when the block ends without an error."""
    try:
        if (descriptor := _descriptor(path)) is not None:
            with io.BufferedWriter(_Unseekable(descriptor, "w", closefd=False)) as appended:
                yield appended
            return
        if _is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        target, draft = _target_and_draft(path)
        _drafts.add(draft)
        try:
            with open(draft, "xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
            _drafts.discard(draft)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _cannot_write(path, error.strerror or str(error)) from None


def remove_drafts() -> None:
    """Delete the temporary files of unfinished writes, in a process that is about to end abruptly."""
    for draft in list(_drafts):
        draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, rather than after long work, if `atomic_write` would."""
    if _descriptor(path) is None and not _is_stream(path):
        try:
            draft = _target_and_draft(path)[1]
            draft.touch(exist_ok=False)
            draft.unlink()
        except OSError as error:
            raise _cannot_write(path, error.strerror or str(error)) from None


class _Unseekable(io.FileIO):
    """A file that says it cannot seek, since one that is open to append would ignore a zip file's seeks."""

    def seekable(self) -> bool:
        return False


def _descriptor(path: str | os.PathLike[str]) -> int | None:
    """The file descriptor that a path such as /dev/stdout stands for, or None.

    Opening such a path anew would empty the file behind it.
    """
    link = Path(path).absolute()
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a device or a pipe. Those are written in place, as replacing destroys them."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _target_and_draft(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The file to replace, and a name beside it for the temporary file."""
    target = Path(os.path.realpath(path))  # A link keeps pointing at the new contents.
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise _cannot_write(path, "it is a folder")
    if target.exists() and not os.access(target, os.W_OK):
        raise _cannot_write(path, "it is read-only")
    return target, target.with_name(f".{target.name[:200]}.{secrets.token_hex(4)}.tmp")


def _cannot_write(path: str | os.PathLike[str], cause: str) -> InputError:
    return InputError(f"cannot write {os.fspath(path)}: {cause}")
