"""Chunking and tagging."""

from sp2rl.storage.part import Part

PARTS = [
    Part("chunking", "sp2rl.tasks.chunking:Chunking"),
    Part("tagging", "sp2rl.tasks.tagging:Tagging"),
]
