"""The built-in tasks. Each is imported when first used."""

from typing import TYPE_CHECKING, Any

from sp2rl.catalog import TASKS

if TYPE_CHECKING:
    from sp2rl.tasks.chunking.task import Chunking as Chunking
    from sp2rl.tasks.multiclass.task import Multiclass as Multiclass
    from sp2rl.tasks.multilabel.task import Multilabel as Multilabel
    from sp2rl.tasks.ocr.task import OCR as OCR
    from sp2rl.tasks.ordering.task import WordOrdering as WordOrdering
    from sp2rl.tasks.parsing.task import Parsing as Parsing
    from sp2rl.tasks.ranking.task import Ranking as Ranking
    from sp2rl.tasks.segmentation.task import Segmentation as Segmentation
    from sp2rl.tasks.tagging.task import Tagging as Tagging
    from sp2rl.tasks.transduction.task import Transduction as Transduction
    from sp2rl.tasks.vowel.task import VowelDuration as VowelDuration

_ENTRIES = {entry.class_name: entry for entry in TASKS.values()}
__all__ = list(_ENTRIES)


def __getattr__(name: str) -> Any:
    if name not in _ENTRIES:
        raise AttributeError(f"module 'sp2rl.tasks' has no attribute {name!r}")
    return _ENTRIES[name].load()


def __dir__() -> list[str]:
    return __all__
