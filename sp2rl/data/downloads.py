"""Public data sets by name, such as `conll2000:train`: downloaded once, and checked by SHA-256."""

import hashlib
import os
import re
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from xopen import xopen

from sp2rl.errors import InputError, check_choice

_NAME = re.compile(r"[\w-]{2,}:[\w-]+(#[\w,-]+)?")
_RETRIES = 2


class Location(NamedTuple):
    """A file on this machine, with its encoding if it is a data set's that has one."""

    path: str
    encoding: str | None = None


@cache
def datasets() -> dict[str, Any]:
    """Each data set's entry by name: `task`, `credit`, `base_url`, `splits` and perhaps `encoding`."""
    return tomllib.loads(files("sp2rl.data").joinpath("datasets.toml").read_text("utf-8"))


def is_dataset_name(source: str) -> bool:
    """Whether a source is written NAME:SPLIT. A path that exists, or has a drive letter, is not."""
    return _NAME.fullmatch(source) is not None and not os.path.exists(source)


def locate(source: str) -> Location:
    """Where a source is on this machine, after downloading it if need be."""
    if not is_dataset_name(source):
        return Location(source)
    name, _, split = source.partition(":")
    if name == "builtin":
        raise InputError(f"{source} is made in memory: this needs a file")
    check_choice("file or data set", name, datasets())
    dataset = datasets()[name]
    check_choice(f"split of {name}", split, dataset["splits"])
    paths = [_fetch(name, file, digest) for file, digest in dataset["splits"][split].items()]
    return Location(paths[0], dataset.get("encoding"))


def _fetch(name: str, file: str, digest: str) -> str:
    """The path of a data set's file, which is downloaded unless a good copy is there.

    `SP2RL_DATA` moves the data folder, and `SP2RL_MIRROR` replaces the public servers.
    """
    dataset = datasets()[name]
    folder = Path(os.environ.get("SP2RL_DATA") or _cache_folder(), dataset.get("folder", name))
    for copy in (folder / file, folder / f"{file}.gz"):
        if copy.exists() and (not digest or _digest_of(copy) == digest):
            return str(copy)
    if not digest:
        raise InputError(f"{name} has no public download: put {file} in {folder}")
    mirror = os.environ.get("SP2RL_MIRROR")
    remote = dataset.get("remote_names", {}).get(file, file)
    url = f"{mirror.rstrip('/')}/{name}/{file}" if mirror else dataset["base_url"] + remote
    if (folder / file).exists():
        raise InputError(f"{folder / file} differs from the published file: move it away")
    return _download(url, digest, folder / file)


def _download(url: str, digest: str, target: Path) -> str:
    import pooch
    from pooch.downloaders import choose_downloader

    def download(url: str, draft: str, owner: Any) -> None:
        os.remove(draft)  # pooch's draft is private. A new file has the mode that the umask gives.
        with open(draft, "xb") as stream:
            fetch(url, stream, owner)

    try:
        fetch = choose_downloader(url)
    except ValueError:
        raise InputError(f"cannot download {url}: SP2RL_MIRROR must start with http") from None
    registry, urls = {target.name: f"sha256:{digest}"}, {target.name: url}
    store = pooch.Pooch(target.parent, "", registry, urls, retry_if_failed=_RETRIES)
    try:
        return store.fetch(target.name, downloader=download)
    except OSError as error:
        fix = f"put the file in {target.parent}, or set SP2RL_DATA to another folder"
        raise InputError(f"cannot download {url} ({_cause(error)}): {fix}") from None
    except ValueError:
        raise InputError(f"{url} does not have the expected SHA-256, so it was not kept") from None


def _cause(error: OSError) -> str:
    """Why a download failed: the server's answer, if there was one."""
    response = getattr(error, "response", None)
    if response is not None:
        return f"HTTP {response.status_code} {response.reason}"
    return error.strerror if isinstance(error.strerror, str) else type(error).__name__


def _cache_folder() -> Path:
    import pooch

    return pooch.os_cache("sp2rl")


def _digest_of(path: Path) -> str:
    with xopen(path, "rb", threads=0) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
