"""Public data sets by name, such as `conll2000:train`: downloaded once, and checked by SHA-256."""

import os
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from sp2rl.errors import InputError, check_choice


class Location(NamedTuple):
    path: str
    encoding: str | None = None


@cache
def datasets() -> dict[str, Any]:
    """By name: its `task`, `credit`, `base_url`, perhaps `encoding`, and the files of its `splits`."""
    return tomllib.loads(files("sp2rl.data").joinpath("datasets.toml").read_text("utf-8"))


def locate(source: str) -> Location:
    """Where a source is on this machine. A path that exists is never taken for a name."""
    name, colon, split = source.partition(":")
    if (
        not colon
        or os.path.exists(source)
        or not name.replace("-", "_").isidentifier()
        or len(name) == 1
    ):
        return Location(source)
    check_choice("file or data set", name, datasets())
    dataset = datasets()[name]
    check_choice(f"split of {name}", split, dataset["splits"])
    paths = [_fetch(name, file, digest) for file, digest in dataset["splits"][split].items()]
    return Location(paths[0], dataset.get("encoding"))


def _fetch(name: str, file: str, digest: str) -> str:
    """`SP2RL_DATA` moves the download folder, and `SP2RL_MIRROR` replaces the public servers."""
    import pooch

    mirror = os.environ.get("SP2RL_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}/{file}" if mirror else datasets()[name]["base_url"] + file
    folder = os.path.join(os.environ.get("SP2RL_DATA") or pooch.os_cache("sp2rl"), name)
    try:
        return str(pooch.retrieve(url, f"sha256:{digest}", fname=file, path=folder))
    except ValueError:
        raise InputError(f"{url} does not have the expected SHA-256, so it was not kept") from None
    except OSError as error:
        raise InputError(
            f"cannot download {url} to {folder} ({type(error).__name__}): fetch it and pass its path"
        ) from None
