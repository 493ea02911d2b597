"""JSON lines: one example a line, as {"x": input, "y": gold output}."""

import json
from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any

from sp2rl.data.text import TextFile, in_blocks

_EXAMPLES_AT_ONCE = 1000


def read(source: str | PathLike[str], encoding: str = "utf-8") -> tuple[list[Any], list[Any]]:
    """The inputs and the gold outputs of a file."""
    records = list(_records(TextFile(source, encoding), ("x", "y")))
    return [record["x"] for record in records], [record["y"] for record in records]


def annotate(
    source: str | PathLike[str], predict: Callable[[list[Any]], list[Any]], encoding: str = "utf-8"
) -> Iterator[str]:
    """Yield each line's object again, with the predicted output under `prediction`."""
    records = _records(TextFile(source, encoding), ("x",))
    for block in in_blocks(((1, record) for record in records), _EXAMPLES_AT_ONCE):
        for record, output in zip(block, predict([record["x"] for record in block]), strict=True):
            yield json_line(record | {"prediction": output})


def json_line(value: Any) -> str:
    """A value as one line of JSON. Arrays, sets and data classes become plain lists and objects."""
    line = json.dumps(value, ensure_ascii=False, default=_plain)
    return line.encode(errors="backslashreplace").decode() + "\n"  # Lone surrogates.


def _records(file: TextFile, needed: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise file.error(number, f"not a whole JSON object on one line ({cause})") from None
        for key in needed:
            if not isinstance(record, dict) or key not in record:
                raise file.error(number, f'no "{key}": expected {{"x": input, "y": gold output}}')
        yield record


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return vars(value) if hasattr(value, "__dataclass_fields__") else str(value)
