"""The optional dependencies that pyproject.toml groups into extras."""

from importlib.util import find_spec

from sp2rl.errors import InputError


def require(extra: str, *modules: str) -> None:
    """Refuse before any work, naming the extra that brings the missing modules."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise InputError(
            f"this needs {', '.join(missing)}: install sp2rl's {extra} extra, "
            f'as with pip install ".[{extra}]" in its folder'
        )
