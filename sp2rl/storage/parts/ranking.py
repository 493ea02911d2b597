"""Ranking."""

from sp2rl.storage.part import Part

PARTS = [
    Part("ranking", "sp2rl.tasks.ranking.task:Ranking"),
]
