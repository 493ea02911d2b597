"""A study's `runs` folder: a JSON file per run, and the ledger. Each is written atomically."""

import json
from pathlib import Path
from typing import Any

from sp2rl.errors import InputError
from sp2rl.storage.atomic import atomic_write, check_writable
from sp2rl.study.ledger import Ledger, Outcome

FORMAT = 1
_LEDGER = "ledger"
_PARTS = {"scores": dict, "losses": list, "history": list, "seconds": dict, "versions": dict}


class Store:
    """Reads and writes the outcomes and the ledger of the study in a folder."""

    def __init__(self, study_folder: Path) -> None:
        self._folder = study_folder / "runs"

    def create(self) -> None:
        make_folder(self._folder)
        check_writable(self._path(_LEDGER))

    def finished(self, key: str) -> Outcome | None:
        """A run's outcome, or None if it is missing, damaged or failed: it is then run again."""
        outcome = self._read(key)
        whole = all(isinstance(outcome.get(name), kind) for name, kind in _PARTS.items())
        return outcome if whole else None

    def put(self, key: str, description: str, outcome: Outcome) -> None:
        self._write(key, {"run": description, **outcome})

    def put_ledger(self, ledger: Ledger) -> None:
        self._write(_LEDGER, ledger.to_json())

    def ledger(self) -> Ledger:
        """The ledger of the last study to end here, with the outcomes of all its trials."""
        try:
            ledger = Ledger.from_json(self._read(_LEDGER))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError):
            raise self._lacks(_LEDGER) from None
        for trial in ledger.trials:
            trial.outcome = self.finished(trial.key) or self._failure(trial.key)
        return ledger

    def _failure(self, key: str) -> Outcome:
        outcome = self._read(key)
        if "error" not in outcome:
            raise self._lacks(key)
        return outcome

    def _lacks(self, name: str) -> InputError:
        return InputError(f"{self._path(name)} is missing or damaged: run the study to its end")

    def _read(self, name: str) -> dict[str, Any]:
        """A file's content, which is empty if the file is missing or damaged."""
        try:
            content = json.loads(self._path(name).read_bytes())
            stored_format = int(content["format"])
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
            return {}
        if stored_format > FORMAT:
            raise InputError(
                f"{self._path(name)} has format {stored_format}, and this sp2rl reads {FORMAT}: "
                "upgrade it, or choose another folder"
            )
        return content

    def _write(self, name: str, content: dict[str, Any]) -> None:
        with atomic_write(self._path(name)) as stream:
            stream.write(json.dumps({"format": FORMAT, **content}).encode())

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
