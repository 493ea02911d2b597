"""Tags and migrations in model files: ranking."""

from sp2rl.stored import StoredClass

PARTS = [
    StoredClass("ranking", "sp2rl.tasks.ranking.task:Ranking"),
]
