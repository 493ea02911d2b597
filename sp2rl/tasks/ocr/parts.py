"""Tags and migrations in model files: handwriting recognition."""

from sp2rl.stored import StoredClass

PARTS = [
    StoredClass("ocr", "sp2rl.tasks.ocr.task:OCR"),
]
