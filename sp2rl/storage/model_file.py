"""Save and load models. docs/model-files.md describes the format."""

import json
import zipfile
from collections.abc import Iterable
from os import PathLike, fspath
from typing import Any

from sp2rl.component import Component
from sp2rl.errors import InputError
from sp2rl.storage import format1
from sp2rl.storage.atomic import atomic_write
from sp2rl.storage.parts import BY_TAG
from sp2rl.storage.soundness import rehearse
from sp2rl.storage.tree import Reader, Writer, check_size, write_member
from sp2rl.storage.trust import Trust
from sp2rl.version import __version__

_UPGRADES = (format1.upgrade,)
"""Each turns the manifest of one format into that of the next."""
FORMAT_VERSION = 1 + len(_UPGRADES)
_MANIFEST = "model.json"


def save(model: Component, path: str | PathLike[str]) -> None:
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        writer = Writer(archive)
        tree = writer.write(model)
        heading = {"format_version": FORMAT_VERSION, "sp2rl": __version__}
        manifest = {**heading, "versions": writer.versions, "model": tree}
        write_member(archive, _MANIFEST, json.dumps(manifest))


def load(path: str | PathLike[str], trusted: Iterable[Any] = ()) -> Any:
    """Read a model file, running no code from it.

    `trusted` lists your own classes and functions that the model uses, or their `module:name`.
    """
    trust = Trust(trusted)
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(archive)
            manifest = _upgraded(json.loads(archive.read(_MANIFEST)))
            reader = Reader(archive, trust, manifest["versions"])
            model = reader.read(manifest["model"])
        if not model.__sklearn_is_fitted__():
            raise ValueError("it holds no trained model")
        if reader.met_estimator:
            rehearse(model)
    except (InputError, FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{fspath(path)}: {getattr(error, 'strerror', error)}") from None
    except Exception as error:  # Damage can show in any of zipfile, json, NumPy and skops.
        raise InputError(f"{fspath(path)}: damaged, or not an sp2rl model ({error})") from None
    return model


def _upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest in today's format. One from a later release is refused."""
    for upgrade in _UPGRADES[manifest["format_version"] - 1 :]:
        manifest = upgrade(manifest)
    if manifest["format_version"] > FORMAT_VERSION or any(
        tag not in BY_TAG or version > BY_TAG[tag].version
        for tag, version in manifest["versions"].items()
    ):
        raise InputError(f"it was written by sp2rl {manifest['sp2rl']}: upgrade to open it")
    return manifest
