"""Multiclass and multilabel classification."""

from sp2rl.storage.part import Part

PARTS = [
    Part("multiclass", "sp2rl.tasks.multiclass:Multiclass"),
    Part("multilabel", "sp2rl.tasks.multilabel:Multilabel"),
]
