"""Finished runs on disk: one JSON file each, written atomically."""

import json
from pathlib import Path

from sp2rl.errors import InputError
from sp2rl.storage.atomic import atomic_write, check_writable
from sp2rl.study.runs import Outcome

FORMAT = 1
_PARTS = {"scores": dict, "losses": list, "history": list, "seconds": dict, "versions": dict}


class Store:
    def __init__(self, out: Path, outputs: list[str]) -> None:
        """`outputs` are the names that the study will write in `out`."""
        self._folder = out / "runs"
        if not (self._folder.is_dir() or (out / "provenance.json").is_file()):
            for name in outputs:
                if (out / name).exists():
                    raise InputError(f"{out / name} is not a study's: choose another folder")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {out}: {error.strerror}") from None
        check_writable(self._path("run"))

    def finished(self, key: str) -> Outcome | None:
        """None if the run is missing, damaged or failed: it is then run again."""
        try:
            outcome = json.loads(self._path(key).read_bytes())
            stored_format = int(outcome["format"])
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None
        if stored_format > FORMAT:
            raise InputError(
                f"{self._path(key)} has format {stored_format}, and this sp2rl reads {FORMAT}: "
                "upgrade it, or choose another folder"
            )
        whole = all(isinstance(outcome.get(name), kind) for name, kind in _PARTS.items())
        return outcome if whole else None

    def put(self, key: str, description: str, outcome: Outcome) -> None:
        with atomic_write(self._path(key)) as stream:
            stream.write(json.dumps({"format": FORMAT, "run": description, **outcome}).encode())

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"
