"""Save and load models. docs/model-files.md describes the format."""

import json
import logging
import zipfile
from collections.abc import Iterable
from importlib.metadata import version
from os import PathLike, fspath
from typing import Any

from sp2rl import extras
from sp2rl.component import Component
from sp2rl.errors import InputError
from sp2rl.storage import format1
from sp2rl.storage.archive import Members, write_member
from sp2rl.storage.atomic import atomic_write
from sp2rl.storage.estimators import StoredEstimator, dictionaries
from sp2rl.storage.rehearsal import rehearse
from sp2rl.storage.tags import BY_TAG
from sp2rl.storage.tree import Reader, Writer
from sp2rl.storage.trust import Trust
from sp2rl.version import __version__

logger = logging.getLogger("sp2rl")

_UPGRADES = (format1.upgrade,)
"""Each changes the manifest and the estimators of one format into those of the next."""
FORMAT_VERSION = 1 + len(_UPGRADES)
MANIFEST = "model.json"


def save(model: Component, path: str | PathLike[str]) -> None:
    """Write a model file, all at once."""
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        writer = Writer(archive)
        tree = writer.write(model)
        heading = {"format_version": FORMAT_VERSION, "sp2rl": __version__}
        manifest = {**heading, "versions": writer.versions, "model": tree}
        write_member(archive, MANIFEST, json.dumps(manifest))


def load(path: str | PathLike[str], trusted: Iterable[Any] = ()) -> Any:
    """Read a model file, running no code from it.

    Parameters
    ----------
    path : str or path
        A file that a model's `save` wrote, in this release or an earlier one.
    trusted : iterable, default=()
        Your own classes and functions that the model uses, or their `module:name`. For a PyTorch
        module that takes arguments, give an instance that is built as the trained one was.

    Returns
    -------
    Learner
        The fitted model.

    Raises
    ------
    InputError
        If the file is damaged, is from a later release, or needs code that is not in `trusted`.
    """
    trust, mismatch = Trust(trusted), ""
    try:
        with zipfile.ZipFile(path) as archive:
            members = Members(archive)
            manifest = json.loads(members.take(MANIFEST))
            names = (name for name in archive.namelist() if name.endswith(".skops"))
            estimators = {name: StoredEstimator(members.take(name)) for name in names}
            _upgrade(manifest, estimators)
            if any(name.endswith(".safetensors") for name in archive.namelist()):
                extras.require("nn", "torch", "safetensors")
            mismatch = _version_mismatch(estimators.values())
            types = (name for stored in estimators.values() for name in stored.unknown_types)
            trust.check(_users_classes(manifest["model"]), types)
            model = Reader(members, estimators, trust, manifest["versions"]).read(manifest["model"])
        if not model.__sklearn_is_fitted__():
            raise ValueError("it holds no trained model")
        rehearse(model)
    except (InputError, FileNotFoundError, IsADirectoryError, PermissionError) as error:
        causes = filter(None, [mismatch, str(getattr(error, "strerror", error))])
        raise InputError(f"{fspath(path)}: {'; '.join(causes)}") from None
    except Exception as error:  # Damage can show in any of zipfile, json, NumPy and skops.
        cause = f"{mismatch}: install that, or train again" if mismatch else _DAMAGED
        raise InputError(f"{fspath(path)}: {cause} ({error})") from None
    if mismatch:
        logger.warning("%s: %s, which does not promise the same results", fspath(path), mismatch)
    return model


_DAMAGED = "damaged, or not an sp2rl model"


def _upgrade(manifest: dict[str, Any], estimators: dict[str, StoredEstimator]) -> None:
    """Bring a file to today's format. One from a later release is refused."""
    for upgrade in _UPGRADES[manifest["format_version"] - 1 :]:
        upgrade(manifest, estimators)
    if manifest["format_version"] > FORMAT_VERSION or any(
        tag not in BY_TAG or number > BY_TAG[tag].version
        for tag, number in manifest["versions"].items()
    ):
        raise InputError(f"it was written by sp2rl {manifest['sp2rl']}: upgrade to open it")


def _users_classes(tree: Any) -> list[str]:
    """The `module:name` of each class in a model's tree that is not sp2rl's own."""
    kinds = ("component", "record", "module")
    parts = (node.get(kind) for node in dictionaries(tree) for kind in kinds)
    return [part["class"] for part in parts if isinstance(part, dict) and "class" in part]


def _version_mismatch(estimators: Iterable[StoredEstimator]) -> str:
    """Empty unless another scikit-learn than the installed one fitted an estimator."""
    used = {number for stored in estimators for number in stored.fitted_with()}
    if not used or used == {installed := version("scikit-learn")}:
        return ""
    return (
        f"its classifier was fitted with scikit-learn {min(used - {installed})}, "
        f"but {installed} is installed"
    )
